import hashlib
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from orchestrator.audit.keys import read_public_key
from orchestrator.audit.log import chained
from orchestrator.audit.verification import Verifier, verify
from orchestrator.errors import SetupError
from tests.support.records import FakeRun, archive_in, command


def finished_run(archive):
    run = FakeRun(archive)
    run.read("https://portal.example.com/")
    run.write("https://portal.example.com/orders")
    (run.folder / "last-page.png").write_bytes(b"picture")
    (run.folder / "transcript.jsonl").write_text("{}\n")
    return run.seal()


def faults(archive, *names, key=None, anchors=()):
    return [each for each in verify(archive, names, key, anchors) if each.state not in ("intact", "pruned")]


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    archive = archive_in(tmp_path_factory.mktemp("home"))
    return archive, [finished_run(archive) for _ in range(3)]


@contextmanager
def replaced(path, content):
    original = path.read_bytes()
    assume(content != original)
    path.write_bytes(content)
    try:
        yield
    finally:
        path.write_bytes(original)


@st.composite
def tampered(draw, original):
    lines = original.splitlines(keepends=True)
    at, other = (draw(st.integers(0, len(original) - 1)) for _ in "ab")
    line, second = at % len(lines), other % len(lines)
    moved = lines[:line] + lines[line + 1 :]
    moved.insert(second, lines[line])
    return draw(
        st.sampled_from(
            [
                original[:at] + bytes([draw(st.integers(0, 255))]) + original[at + 1 :],
                original[:at] + original[at : at + 1].swapcase() + original[at + 1 :],
                original[: min(at, other)] + original[max(at, other) :],
                original[:at],
                original + original[:at],
                b"".join(lines[:line]),
                b"".join(lines[:line] + lines[line + 1 :]),
                b"".join([*lines[:second], lines[line], *lines[second:]]),
                b"".join(moved),
            ]
        )
    )


def test_an_untouched_record_verifies_and_its_result_holds_the_seal(three):
    archive, runs = three
    findings = list(verify(archive, (), None, [run.outcome.seal for run in runs]))
    results = [json.loads((run.folder / "result.json").read_text()) for run in runs]
    assert {(each.run_id, each.state, each.seal) for each in findings} == {
        (result["run_id"], "intact", result["seal"]) for result in results
    }
    assert results[0]["seal"] == hashlib.sha256((runs[0].folder / "seal.json").read_bytes()).hexdigest()
    assert not any(path.stat().st_mode & 0o077 for path in [archive.runs, *archive.runs.glob("*/*.json")])


@settings(max_examples=300)
@given(
    st.data(),
    st.integers(0, 2),
    st.sampled_from(["audit.jsonl"] * 4 + ["result.json", "seal.json", "last-page.png"]),
)
def test_any_change_to_a_runs_files_names_that_run_and_file(three, data, index, name):
    archive, runs = three
    path = runs[index].folder / name
    with replaced(path, data.draw(tampered(path.read_bytes()))):
        (fault,) = faults(archive)
        assert faults(archive, runs[index].id) == [fault]
    assert (fault.run_id, fault.state) == (runs[index].id, "altered")
    assert name in fault.detail


@settings(max_examples=200)
@given(st.data(), st.sampled_from(["seals.jsonl", "seals.jsonl", "seals.head"]))
def test_any_change_to_the_chain_shows(three, data, name):
    archive, _ = three
    original = (archive.home / name).read_bytes()
    changed = data.draw(tampered(original))
    # Half an entry after the last one is what a crash leaves, and says nothing.
    assume(name == "seals.head" or not changed.startswith(original) or b"\n" in changed[len(original) :])
    with replaced(archive.home / name, changed):
        assert "altered" in [fault.state for fault in faults(archive)]


def test_the_changed_line_is_named(archive):
    log = finished_run(archive).log.path
    log.write_bytes(log.read_bytes().replace(b"X-42", b"X-43"))
    assert faults(archive)[0].detail.startswith("audit.jsonl:5 was changed")


def test_a_log_rewritten_with_new_hashes_does_not_fit_its_seal(archive):
    run = finished_run(archive)
    head, lines = run.id, []
    for old in run.log.path.read_bytes().splitlines():
        line, head = chained(head, old.partition(b',"hash":')[0].replace(b"ada", b"bob"))
        lines.append(line)
    run.log.path.write_bytes(b"".join(lines))
    assert "rewritten" in faults(archive)[0].detail


@pytest.mark.parametrize("with_its_seals", [False, True])
@pytest.mark.parametrize("is_sealed", [False, True])
@pytest.mark.parametrize("index", range(3))
def test_a_deleted_run_shows_also_after_later_runs(archive, index, is_sealed, with_its_seals):
    runs = [FakeRun(archive) if n == index and not is_sealed else finished_run(archive) for n in range(3)]
    runs[index].log.close()
    shutil.rmtree(runs[index].folder)
    if with_its_seals:
        chain = archive.home / "seals.jsonl"
        chain.write_text("".join(x for x in chain.read_text().splitlines(True) if runs[index].id not in x))
    else:
        assert "was deleted" in faults(archive, runs[index].id)[0].detail
    assert [fault.state for fault in faults(archive)] == ["altered"]
    finished_run(archive)
    assert [fault.state for fault in faults(archive)] == ["altered"]


def test_removing_the_head_is_not_healed_by_the_next_run(archive):
    finished_run(archive)
    (archive.home / "seals.head").unlink()
    finished_run(archive)
    assert "does not follow" in faults(archive)[0].detail


def test_a_rollback_of_everything_shows_against_a_seal_kept_elsewhere(archive, tmp_path):
    finished_run(archive)
    earlier = archive_in(shutil.copytree(archive.home, tmp_path / "earlier"))
    kept = finished_run(archive).outcome.seal
    assert not faults(earlier)
    assert kept in faults(earlier, anchors=[kept])[0].detail


def test_a_crash_while_signing_harms_nothing(archive):
    finished_run(archive)
    head = (archive.home / "seals.head").read_bytes()
    finished_run(archive)
    (archive.home / "seals.head").write_bytes(head)
    with (archive.home / "seals.jsonl").open("ab") as chain:
        chain.write(b'{"format":1,"ki')
    assert not faults(archive)
    finished_run(archive)
    assert not faults(archive)


def test_a_run_is_unsealed_while_it_goes_and_after_a_crash(archive):
    run = FakeRun(archive)
    run.read("https://portal.example.com/")
    assert "still running" in faults(archive)[0].detail
    run.log.close()
    done = command(archive.home, "audit", "verify")
    assert (done.exit_code, "killed or crashed" in done.output) == (3, True)
    run.log.path.write_bytes(run.log.path.read_bytes().replace(b"portal", b"pOrtal"))
    assert command(archive.home, "audit", "verify", "last").exit_code == 1


def test_a_planted_run_or_screenshot_shows(archive, tmp_path):
    (finished_run(archive).folder / "planted.png").touch()
    foreign = finished_run(archive_in(tmp_path / "other"))
    shutil.copytree(foreign.folder, archive.runs / foreign.id)
    assert [fault.state for fault in faults(archive)] == ["altered"] * 2


def test_a_copy_verifies_anywhere_with_the_public_key_alone(archive, tmp_path):
    copy = shutil.copytree(finished_run(archive).folder, tmp_path / "evidence")
    finished_run(stranger := archive_in(tmp_path / "stranger"))
    arguments = (tmp_path / "no-home", "audit", "verify", copy, "--key")
    assert command(*arguments, archive.home / "audit.pub").exit_code == 0
    assert command(*arguments, stranger.home / "audit.pub").exit_code == 1
    assert "not an Ed25519 public key" in command(*arguments, archive.home / "audit.key").output
    assert not (tmp_path / "no-home").exists()


def test_pruning_and_trimming_keep_the_chain_verifiable(archive):
    old = FakeRun(archive, run_id="20200101-000000-00000000").seal()
    os.utime(old.folder, (0, 0))
    kept = finished_run(archive)
    assert command(archive.home, "runs", "prune", "--older-than", "30d").exit_code == 0
    assert archive.trim(datetime.now(UTC) - timedelta(days=1)) == 0
    assert archive.trim(datetime.now(UTC) + timedelta(days=1)) == 1
    assert sorted(path.name for path in archive.runs.glob("*/*")) == [
        "audit.jsonl",
        "result.json",
        "seal.json",
        "trimmed.json",
    ]
    done = command(archive.home, "audit", "verify")
    assert (done.exit_code, done.output) == (0, "1 pruned, 1 intact.\n")
    (kept.folder / "result.json").unlink()
    assert faults(archive)[0].detail == "result.json was deleted"


def test_a_log_put_in_a_pruned_runs_place_is_verified(archive, tmp_path):
    run = finished_run(archive)
    kept = shutil.copytree(run.folder, tmp_path / "kept")
    archive.prune(run.folder)
    shutil.copytree(kept, run.folder)
    assert not faults(archive)
    run.log.path.write_bytes(run.log.path.read_bytes().replace(b"ada", b"bob"))
    assert [fault.state for fault in faults(archive)] == ["altered"]


def test_what_is_sealed_trimmed_or_pruned_while_verifying_is_not_altered(archive):
    pruned, _, going = finished_run(archive), finished_run(archive), FakeRun(archive)
    verifier = Verifier(archive, read_public_key(archive.home / "audit.pub"))
    archive.prune(pruned.folder)
    going.seal()
    archive.trim(datetime.now(UTC) + timedelta(days=1))
    assert sorted(finding.state for finding in verifier.everything()) == ["intact", "intact", "pruned"]


def test_a_copy_of_a_trimmed_run_verifies_by_its_own_trim_alone(archive, tmp_path):
    runs = finished_run(archive), finished_run(archive)
    archive.trim(datetime.now(UTC) + timedelta(days=1))
    copy = shutil.copytree(runs[0].folder, tmp_path / "evidence")
    assert not faults(archive, str(copy))
    shutil.copy(runs[1].folder / "trimmed.json", copy)
    assert "was deleted" in faults(archive, str(copy))[0].detail


def test_only_the_results_own_seal_may_differ_from_what_was_signed(archive):
    run = finished_run(archive)
    result = run.folder / "result.json"
    result.write_text(result.read_text().replace('"reason":null', f'"reason":"{run.outcome.seal}"'))
    assert faults(archive)[0].detail == "result.json was changed"


def test_a_crash_before_the_log_was_made_is_no_alteration(archive):
    finished_run(archive)
    (archive.runs / "20200101-000000-00000000").mkdir()
    assert [fault.state for fault in faults(archive)] == ["unsealed"]


def test_several_processes_share_one_chain(archive):
    script = (
        "import sys; from concurrent.futures import ThreadPoolExecutor; from tests.support.records import *\n"
        "list(ThreadPoolExecutor(4).map(lambda _: FakeRun(archive_in(sys.argv[1])).seal(), range(20)))"
    )
    workers = [subprocess.Popen([sys.executable, "-c", script, archive.home]) for _ in range(3)]
    while any(worker.poll() is None for worker in workers):
        if archive.folders():
            assert "altered" not in [fault.state for fault in faults(archive)]
    assert [each.state for each in verify(archive, (), None, ())] == ["intact"] * 60


def test_the_key_can_stay_off_the_disk_and_cannot_change(tmp_path):
    finished_run(archive_in(tmp_path, audit_key="ab" * 32))
    assert not (tmp_path / "audit.key").exists()
    assert not faults(archive_in(tmp_path))
    for key, message in ((None, "is missing"), ("cd" * 32, "not the key that signed")):
        with pytest.raises(SetupError, match=message):
            FakeRun(archive_in(tmp_path, audit_key=key))


def test_an_empty_home_is_not_called_intact(tmp_path):
    done = command(tmp_path, "audit", "verify")
    assert (done.exit_code, "no record" in done.output) == (2, True)
