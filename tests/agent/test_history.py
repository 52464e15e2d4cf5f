import base64
import io
import json

import pytest
from PIL import Image

from orchestrator.agent.history import History
from orchestrator.errors import RunEnded
from tests.support.stand_in import browser, finish


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ([(8, 8)] * 602, 600),
        ([(2001, 8)] + [(8, 8)] * 21, 20),
        ([(8, 8)] * 20 + [(2001, 8), (9, 9)], 21),
        ([(2577, 8), (2000, 2000), (2576, 8)], 1),
    ],
)
async def test_images_past_the_apis_limits_are_withheld_and_the_run_goes_on(bench, sizes, shown):
    results = []

    def script(model):
        for size in dict.fromkeys(sizes):
            bench.browser.size = size
            results.extend((yield [browser("screenshot")] * sizes.count(size)))
        yield finish()

    await bench.run(script, limits={"cost": 10})
    assert sum(len(result.images) for result in results) == shown
    assert all(result.images or "as text" in result for result in results)


def test_images_leave_room_for_text_and_text_stops_short_of_32_mb():
    png = io.BytesIO()
    Image.new("RGB", (1000, 1000)).save(png, "PNG", compress_level=0)
    image = {"type": "image", "source": {"data": base64.b64encode(png.getvalue()).decode()}}
    history = History()
    history.append("user", [image] * 7)
    assert [block["type"] for block in history.messages[0]["content"]] == ["image"] * 5 + ["text"] * 2
    history.append("user", [{"type": "text", "text": "é" * 5_000_000}])
    assert len(json.dumps(history.messages, ensure_ascii=False).encode()) < 32_000_000
    with pytest.raises(RunEnded, match="32 MB"):
        history.append("user", [{"type": "text", "text": "é" * 1_000_000}])
