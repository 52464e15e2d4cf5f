from itertools import cycle

import pytest

from tests.support.stand_in import browser, finish


@pytest.mark.parametrize("length", [1, 2, 4])
async def test_a_cycle_is_warned_about_once_and_then_stopped(bench, length):
    warned_after = []

    def script(model):
        for turn, page in enumerate(cycle(range(length)), 1):
            bench.browser.text = f'link "Next" [ref_{turn}]'
            yield [browser("navigate", url=f"https://portal.test/{page}"), browser("read_page")]
            if "repeating" in model.note:
                warned_after.append(turn)

    assert "repeating itself" in (await bench.fail(script)).reason
    assert warned_after == [3 * length]
    assert bench.usage.turns == 5 * length


async def test_paging_polling_and_heeding_the_warning_are_not_stopped(bench):
    def script(model):
        for page in range(6):
            bench.browser.text = f"Page {page}"
            yield browser("left_click", target={"type": "ref", "ref": "ref_2"})
            yield browser("read_page")
            assert not model.note
        for _ in range(6):
            yield [browser("wait", duration=10), browser("read_page")]
            assert not model.note
        for _ in range(4):
            yield browser("read_page")
        yield browser("screenshot")
        yield browser("read_page")
        yield finish()

    assert (await bench.run(script)).summary == "Done."
