import stat

from tests.support.stand_in import Turn, browser, finish, give_up, say


async def test_the_transcript_is_versioned_private_redacted_and_keeps_images_apart(bench):
    images = []

    def script(model):
        _, shot = yield [browser("read_page"), browser("screenshot")]
        images.extend(shot.images)
        yield Turn(say("Cut sh"), stop_reason="max_tokens")
        yield finish(summary="Saw correct-horse-battery.")

    bench.redactor.add_secret("correct-horse-battery")
    bench.browser.text = "Hello correct-horse-battery"
    await bench.run(script)
    head, *entries = bench.transcript()
    assert (head["format"], head["model"]) == (1, "claude-opus-5-5")
    assert [entry["role"][0] for entry in entries] == list("uauuaau")
    assert entries[4]["stop_reason"] == "max_tokens"
    screenshot = bench.run_dir / entries[3]["content"][0]["content"][0]["file"]
    assert [screenshot.read_bytes()] == images
    path = bench.run_dir / "transcript.jsonl"
    assert "Hello" in path.read_text()
    assert "correct-horse" not in path.read_text()
    assert {stat.S_IMODE(file.stat().st_mode) for file in (path, screenshot)} == {0o600}


async def test_results_are_kept_when_the_run_ends_in_mid_turn(bench):
    def script(model):
        yield [browser("read_page"), give_up("No.")]

    await bench.fail(script)
    assert "Parts" in bench.transcript()[-1]["content"][0]["content"][0]["text"]


async def test_an_unwritable_transcript_ends_the_run_before_it_costs_anything(bench):
    def script(model):
        yield finish()

    (bench.run_dir / "transcript.jsonl").mkdir()
    assert "could not be written" in (await bench.fail(script)).reason
    assert bench.api.requests == []
