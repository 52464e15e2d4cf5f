from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import SetupError
from orchestrator.job import Job
from orchestrator.settings import load_settings
from proxy_addons.policy import Cause, Request

JOB = """
task: Order.
inputs: {part: {type: string}, most: 100}
sites:
  erp.test: {access: read, addresses: [10.20.0.0/16], paths: [/docs/*]}
  portal.test:
    access: write
    block: POST /telemetry
    confirm: [GET /orders/*/cancel]
    reads: [{request: POST /ajax, fields: {call: suggest}, ignore: [q]}]
    graphql: [/graphql]
    sign_in: [POST /saml]
    websockets: [/live]
    allow:
      - request: POST /orders
        fields: {part: "{{ part }}", n: {min: 1, max: "{{ most }}"}, to: [A, B], note: "", at: {}}
        ignore: [csrf*]
        times: 2
      - {request: "POST /parts/{{ part }}", fields: any}
      - {request: POST /ping, fields: {}}
"""


def post(path, **fields):
    form = (("Content-Type", "application/x-www-form-urlencoded"),)
    return Request("POST", f"https://portal.test{path}", form, urlencode(fields).encode())


def order(**changes):
    return post("/orders", **{"part": "X", "n": 5, "to": "B", "note": "", "at": "z", "csrf_1": "t"} | changes)


def test_every_key_reaches_the_policy(plan_of):
    policy = plan_of(JOB, part="X").policy
    assert policy.decide(post("/telemetry")).cause is Cause.BLOCK_RULE
    assert policy.decide_navigation("https://portal.test/orders/1/cancel").cause is Cause.CONFIRM_RULE
    assert policy.decide(post("/ajax", call="suggest", q="a")).allowed
    assert not policy.decide(post("/ajax", call="save", q="a")).allowed
    assert policy.decide(post("/graphql", query="{ parts }")).allowed
    assert policy.decide(post("/saml"), signing_in=True).allowed
    assert policy.decide(Request("GET", "wss://portal.test/live", (("Upgrade", "websocket"),))).allowed
    assert policy.decide_address("erp.test", 443, "10.20.3.4").allowed
    assert policy.decide_navigation("https://erp.test/admin").cause is Cause.PATH
    [rule] = policy.standing_approvals(order())
    assert (rule.times, rule.source) == (2, "job.yaml:14")


@pytest.mark.parametrize(
    "change", [{"part": "Y"}, {"n": 0}, {"n": 101}, {"to": "C"}, {"note": "a"}, {"x": 1}]
)
def test_each_matcher_binds(plan_of, change):
    assert not plan_of(JOB, part="X").policy.standing_approvals(order(**change))


@given(st.lists(st.sampled_from(["*", "?", "a=b", " ", "{{ most }}", "any", "#", "é"])).map("".join))
def test_an_input_is_a_literal_in_a_rule(plan_of, ending):
    part = f"*{ending}*"
    approvals = plan_of(JOB, part=part).policy.standing_approvals
    assert approvals(order(part=part))
    assert not approvals(order(part=f"a{ending}b"))
    assert not approvals(post(f"/parts/a{quote(ending)}b"))


def test_an_input_fills_a_rules_path(plan_of):
    assert plan_of(JOB, part="X 1*").policy.standing_approvals(post("/parts/X%201*", any="thing"))


def test_without_its_inputs_a_policy_lacks_only_the_rules_that_need_them():
    job = Job.parse(JOB)
    assert [rule.where for rule in job.unfilled_rules()] == ["job.yaml:15", "job.yaml:19"]
    assert job.policy(load_settings()).standing_approvals(post("/ping"))
    assert not job.policy(load_settings()).standing_approvals(order())


@pytest.mark.parametrize(
    ("sites", "words"),
    [
        ("[a.test]", "such as {example.com: read}, not a list"),
        ("{}", "is empty"),
        ("{a.test}", "needs an access"),
        ("{a.test: raed}", "Did you mean 'read'?"),
        ("{a.test: {paths: [/a]}}", "`access` is missing"),
        ("{a.test: read, 'https://A.test./': write}", "is the same site as 'a.test'"),
        ("{'*.com': read}", "public suffix"),
        ("{'{{ x }}.test': read}", "can't hold a placeholder"),
        ("{a.test: {access: read, paths: ['/{{ x }}']}}", "can't hold a placeholder"),
        ("{a.test: {access: read, paths: []}}", "empty list"),
        ("{a.test: {access: read, addresses: [10.20.0.1/16]}}", "like 10.20.0.0/16"),
        ("{a.test: {access: read, block: [POTS /a]}}", "unknown method"),
        ("{a.test: {access: read, reads: [{request: POST /a, times: 2}]}}", "unknown key 'times'"),
        ("{a.test: {access: read, allow: [{request: POST /a, fields: any}]}}", "needs `access: write`"),
        ("{a.test: {access: write, allow: [POST /a]}}", "must give `fields`"),
        ("{a.test: {access: write, allow: [{request: POST /a, fields: {n: {mx: 1}}}]}}", "mean 'max'?"),
        ("{a.test: {access: write, allow: [{request: POST /a, fields: {n: {max: z}}}]}}", "plain number"),
        ("{a.test: {access: write, allow: [{request: POST /a, fields: {n: {min: 2, max: 1}}}]}}", "above"),
        ("{a.test: {access: write, allow: [{request: POST /a, fields: {'{{ x }}': 1}}]}}", "placeholder"),
        ("{a.test: {access: write, allow: [{request: POST /a, ignore: ['{{ x }}']}]}}", "placeholder"),
    ],
)
def test_bad_sites_are_refused_on_loading(sites, words):
    with pytest.raises(SetupError, match=r"^job\.yaml:3: ") as caught:
        Job.parse(f"task: a\ninputs: {{x: {{}}}}\nsites: {sites}")
    assert words in str(caught.value)


def test_a_bound_must_be_filled_with_a_number(problem_of):
    assert problem_of(JOB, part="X", most="lots").startswith("job.yaml:14: 'lots' is not a plain number")


def test_only_the_operator_opens_localhost():
    job = Job.parse("task: a\nsites: {'http://localhost:8000': read}")
    assert job.plan(load_settings(local="8000"), "r").start == "http://localhost:8000/"
    with pytest.raises(SetupError, match=r"job\.yaml:2: .*--local"):
        job.plan(load_settings(), "r")
