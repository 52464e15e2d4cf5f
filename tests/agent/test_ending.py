import pytest
from jsonschema import Draft202012Validator

from proxy_addons.masking import MASK
from tests.support.stand_in import finish, tool


@pytest.mark.parametrize(
    ("wrong", "words"), [({}, "order"), ({"order": 7}, "order"), ({"order": MASK}, MASK)]
)
async def test_a_bad_result_goes_back_before_the_page_is_checked(bench, wrong, words):
    def script(model):
        refusal = yield finish(wrong)
        assert refusal.is_error
        assert words in refusal
        assert bench.verified == 0
        yield finish({"order": "A-1"})

    assert (await bench.run(script, result={"order": "string"})).result == {"order": "A-1"}
    assert bench.verified == 1


async def test_the_hosts_checks_outrank_the_models_word(bench):
    def script(model):
        while True:
            refusal = yield finish(summary="All done, truly.")
            inside, outside = refusal.text.split("</page-")
            assert "Order received" in inside
            assert "Never repeat a write" in outside

    bench.problems = [["The page does not show 'Order received'."]] * 9
    assert "Order received" in (await bench.fail(script)).reason
    assert bench.verified == 3


async def test_without_a_contract_the_result_is_optional(bench):
    def script(model):
        yield tool("finish", summary="Downloaded.")

    assert (await bench.run(script)).result is None


async def test_references_in_the_contract_still_resolve_inside_the_tool(bench):
    def script(model):
        schema = Draft202012Validator(model.tools["finish"]["input_schema"])
        assert schema.is_valid({"result": [1], "summary": ""})
        assert not schema.is_valid({"result": ["1"], "summary": ""})
        yield finish([1])

    contract = {"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}
    assert (await bench.run(script, result=contract)).result == [1]


async def test_a_contract_in_an_older_draft_is_shown_and_enforced(bench):
    def script(model):
        assert "integer" in model.tools["finish"]["input_schema"]["properties"]["result"]["description"]
        assert (yield finish(["1"])).is_error
        yield finish([1])

    contract = {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "integer"}]}
    assert (await bench.run(script, result=contract)).result == [1]
