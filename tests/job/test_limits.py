"""Each limit of a job takes what is just below it, and refuses what is far above with a remedy."""

import pytest

from orchestrator.errors import ActionError
from orchestrator.job import matching
from orchestrator.routine.rows import captured


def sites(count):
    return "sites:\n" + "".join(f"  h{n}.test: read\n" for n in range(count))


def reading(pattern):
    return f"steps: [{{read: {{text: a}}, as: a, match: '{pattern}'}}]"


@pytest.mark.parametrize(
    ("job", "below", "above", "words"),
    [
        (lambda size: "#" * size, 249_900, 10**7, "at most 250 kB"),
        (lambda depth: f"result: {'[' * depth}string{']' * depth}", 38, 100_000, "more than 40 deep"),
        (sites, 1000, 3000, "over 1,000 entries. Use a wildcard"),
        (
            lambda count: f"inputs: {{a: b}}\ntask: '{'{{a}}' * count}'",
            1000,
            40_000,
            "over 1,000 placeholders",
        ),
        (lambda days: f"approval: {{valid: {days}d}}", 3650, 10**11, "at most 3650d"),
        (lambda count: reading(f"(?:a{{{count}}}){{{count}}}"), 100, 10**6, "over 10,000 repeats"),
    ],
)
def test_a_job_file(plan_of, problem_of, job, below, above, words):
    assert plan_of(job(below)).policy.sites
    assert words in problem_of(job(above))


def test_an_input(plan_of, problem_of):
    assert len(plan_of("inputs: {a: b}", a="x" * 100_000).inputs["a"]) == 100_000
    assert "over 100,000 characters" in problem_of("inputs: {a: b}", a="x" * 10**7)


def test_a_path_with_a_null_character(problem_of):
    assert "U+0000" in problem_of(r'downloads: {to: "a\0"}')


def test_a_pattern_that_backtracks_is_stopped(plan_of, monkeypatch):
    monkeypatch.setattr(matching, "MAX_SECONDS", 0.1)
    contract = plan_of("result: {type: string, pattern: '^(a|aa)+$'}").contract
    assert (captured("aaaa", "^(?:a|aa)+$"), contract.problems("aaaa")) == ("aaaa", [])
    assert "does not match" in contract.problems("b")[0]
    assert "took over" in contract.problems("a" * 80 + "b")[0]
    with pytest.raises(ActionError, match=r"took over.*no repeat inside a repeat"):
        captured("a" * 80 + "b", "^(?:a|aa)+$")


def test_references_that_multiply_are_stopped(plan_of):
    def contract(depth):
        halves = (f"d{n + 1}: {{allOf: [&r{n} {{$ref: '#/$defs/d{n}'}}, *r{n}]}}" for n in range(depth))
        return plan_of(
            f"result: {{$ref: '#/$defs/d{depth}', $defs: {{d0: {{}}, {', '.join(halves)}}}}}"
        ).contract

    assert contract(8).problems(1) == []
    assert "references multiply" in contract(60).problems(1)[0]
