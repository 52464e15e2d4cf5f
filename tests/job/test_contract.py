import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, FormatChecker

from orchestrator.errors import ActionError

SHORTHAND = "result: {days: integer, price: number, due: date, lines: [{sku: string, paid: boolean}]}"
GOOD = {"days": 3, "price": 1.5, "due": "2027-01-31", "lines": [{"sku": "a", "paid": True}]}


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        (GOOD | {"days": "3"}, "result.days: '3' is not of type 'integer'"),
        (GOOD | {"due": "soon"}, "result.due: 'soon' is not a 'date'"),
        (GOOD | {"lines": [{"sku": "a"}]}, "result.lines[0]: 'paid' is a required property"),
        (GOOD | {"more": 1}, "'more' was unexpected"),
        (None, "not of type 'object'"),
    ],
)
def test_shorthand(plan_of, value, problem):
    contract = plan_of(SHORTHAND).contract
    assert contract.problems(GOOD) == []
    [found] = contract.problems(value)
    assert problem in found


def test_a_full_schema_has_real_numbers_and_booleans(plan_of):
    contract = plan_of("""
        result:
          type: object
          additionalProperties: false
          required: [2027]
          properties:
            2027: {type: [integer, null], minimum: 1, enum: [1, 2, null]}
            code: {$ref: "#/$defs/code"}
          $defs:
            code: {type: string, enum: [0042, 1.10, true], maxLength: 4}
    """).contract
    assert contract.problems({"2027": 2, "code": "1.10"}) == []
    assert contract.problems({"2027": None, "code": "true"}) == []
    assert len(contract.problems({"2027": 3, "code": "42", "more": 1})) == 3


@pytest.mark.parametrize(
    ("result", "good", "bad"),
    [
        ("[integer]", [1], ["a"]),
        ("{type: string, id: integer}", {"type": "a", "id": 1}, "a"),
        ("{type: string, description: string}", {"type": "a", "description": "b"}, "a"),
        ("{n: {type: integer, minimum: 1}}", {"n": 1}, {"n": 0}),
        ("{day: {type: date}}", {"day": "2027-01-31"}, {"day": "soon"}),
        ("{properties: {n: {type: integer}}}", {"n": 1}, {"n": "a"}),
    ],
)
def test_shorthand_and_schema_are_told_apart(plan_of, result, good, bad):
    contract = plan_of(f"result: {result}").contract
    assert contract.problems(good) == []
    assert contract.problems(bad)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("{n: intger}", "Did you mean 'integer'?"),
        ("{n: {type: intger}}", "Did you mean 'integer'?"),
        ("{n: [string, integer]}", "one type"),
        ("{$ref: 'https://schemas.test/a.json'}", "nothing is fetched"),
        ("{$ref: '#/$defs/missing'}", "not in this schema"),
        ("{type: object, properties: {n: {minimum: few}}}", "result.properties.n.minimum is not valid"),
        ("{n: {type: string, pattern: '('}}", "not valid JSON Schema"),
    ],
)
def test_a_bad_contract(problem_of, result, words):
    assert words in problem_of(f"result: {result}")


def test_a_schema_that_loops_is_a_problem_not_a_crash(plan_of):
    assert "refers to itself" in plan_of("result: {$ref: '#'}").contract.problems({})[0]


def test_captured_text_takes_its_fields_type(plan_of):
    contract = plan_of(SHORTHAND).contract
    assert contract.convert("days", " 14 ") == 14
    assert contract.convert("price", "1.234,50") == 1234.5
    assert contract.convert("due", "31 Jan 2027") == "2027-01-31"
    with pytest.raises(ActionError, match="`days`: '1,234' is ambiguous"):
        contract.convert("days", "1,234")


def test_captured_text_follows_a_reference(plan_of):
    result = "result: {properties: {n: {$ref: '#/$defs/n'}}, $defs: {n: {type: integer}}}"
    assert plan_of(result).contract.convert("n", "14") == 14


def test_without_a_contract_anything_goes_and_text_stays_text(plan_of):
    contract = plan_of().contract
    assert (contract.problems([None]), contract.convert("n", "007")) == ([], "007")


LEAVES = st.sampled_from([None, True, 0, 1.0, 1.5, "", "2027-01-31", "20270131", "2027-02-30", "2027-W01-1"])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner)
)
SHAPES = ["string", "integer", "number", "boolean", "date", "{type: integer, minimum: 1}"]
SHAPES += [
    "{type: array, items: {type: string}, minItems: 1}",
    "{type: object, properties: {}, required: [a]}",
]


@pytest.mark.parametrize("around", ["%s", "[%s]", "{a: %s}"])
@settings(max_examples=60, derandomize=True, deadline=None)
@given(value=VALUES)
def test_a_result_passes_only_if_jsonschema_agrees(plan_of, around, value):
    for shape in SHAPES:
        contract = plan_of(f"result: {around % shape}").contract
        judge = Draft202012Validator(contract.schema, format_checker=FormatChecker(["date"]))
        assert (not contract.problems(value)) == judge.is_valid(value)


def test_a_plain_job_loads_no_library_that_it_does_not_need():
    job = "{sites: {a.test: read}, task: Look., downloads: {max_size: 5MB}, " + SHORTHAND + "}"
    script = (
        "import sys; from orchestrator.job import Job\n"
        f"assert not Job.parse({job!r}).result.problems({GOOD!r}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ruamel.yaml" in loaded
    assert not {"pydantic", "jsonschema", "graphql", "babel", "publicsuffixlist"} & set(loaded)
