from datetime import date
from decimal import Decimal

import pytest

from orchestrator.errors import SetupError
from orchestrator.job import Job
from orchestrator.settings import load_settings


def job_with(declaration):
    return f"inputs: {{x: {declaration}}}\ntask: '{{{{ x }}}}'"


@pytest.mark.parametrize(
    ("kind", "given", "value", "text"),
    [
        ("string", "0042", "0042", "0042"),
        ("string", 7, "7", "7"),
        ("integer", " 0042 ", 42, "42"),
        ("integer", 50.0, 50, "50"),
        ("number", "1.10", 1.1, "1.1"),
        ("number", "0.00000001", 1e-8, "0.00000001"),
        ("number", 1.234, 1.234, "1.234"),
        ("number", Decimal("1.234"), 1.234, "1.234"),
        ("boolean", "No", False, "false"),
        ("boolean", True, True, "true"),
        ("date", "31.1.2027", "2027-01-31", "2027-01-31"),
        ("date", date(2027, 1, 2), "2027-01-02", "2027-01-02"),
    ],
)
def test_a_typed_input_has_one_spelling(plan_of, kind, given, value, text):
    plan = plan_of(job_with(f"{{type: {kind}}}"), x=given)
    assert (plan.inputs, plan.task) == ({"x": value}, text)


@pytest.mark.parametrize(
    ("declaration", "value"),
    [("0042", "0042"), ("no", "no"), ("'date'", "date"), ("{type: integer, default: 0}", 0)],
)
def test_defaults(plan_of, declaration, value):
    assert plan_of(job_with(declaration)).inputs == {"x": value}


@pytest.mark.parametrize(
    ("declaration", "inputs", "words"),
    [
        ("{type: integer}", {}, "job.yaml:1: the input 'x' is missing. Give it as --input x=INTEGER."),
        ("", {}, "is missing"),
        ("a", {"x": " "}, "is empty"),
        ("a", {"x": None}, "is empty"),
        ("a", {"x": ["b"]}, "one value"),
        ("a", {"x": "\udcff"}, "not UTF-8"),
        ("a", {"xx": "b"}, "no input 'xx'. Did you mean 'x'?"),
        ("{type: integer}", {"x": "1.5"}, "not a whole number"),
        ("{type: integer}", {"x": "1.000"}, "ambiguous"),
        ("{type: number}", {"x": float("nan")}, "not a number"),
        ("{type: integer, default: many}", {}, "default: 'many' is not a number"),
        ("{type: intger}", {}, "Did you mean 'integer'?"),
        ("integer", {}, "Write {type: integer}"),
    ],
)
def test_bad_inputs(problem_of, declaration, inputs, words):
    assert words in problem_of(job_with(declaration), **inputs)


def test_a_job_loads_without_its_inputs_and_takes_them_later():
    job = Job.parse("inputs: {a: {}, b: {}}\ntask: '{{ a }}{{ b }}'\nsites: {a.test: read}")
    assert job.with_inputs({"a": "1"}).with_inputs({"b": "2"}).plan(load_settings(), "r").task == "12"
    with pytest.raises(SetupError, match=r"(?s)--input a=.*--input b="):
        job.plan(load_settings(), "r")
