import hashlib
import json
from urllib.parse import urlencode

import pytest

from proxy_addons.policy import Cause, Verdict
from tests.support.policies import JSON, as_form, get, portal, post, rule

QUERY = 'query Find { parts(name: "mutation { x }") { ...Row } } fragment Row on Part { id } # mutation'
MUTATION = "mutation Order { order(id: 1) { id } }"


def call(body, target="/graphql", **options):
    return post(target, json.dumps(body), JSON, **options)


def by_get(path="/graphql", **parameters):
    return get(f"{path}?{urlencode(parameters)}")


def persisted(text):
    return {"persistedQuery": {"version": 1, "sha256Hash": hashlib.sha256(text.encode()).hexdigest()}}


READS = {
    "query": call({"query": QUERY, "operationName": "Find", "variables": {"query": MUTATION, "id": 1}}),
    "shorthand": call({"query": "{ a }", "operationName": None, "variables": {}}),
    "labelled URL": call({"query": QUERY}, "/graphql?op=Find"),
    "batch": call([{"query": QUERY}, {"query": "{ a }"}]),
    "GET": by_get(query=QUERY, variables="{}"),
    "form": as_form("/graphql", [("query", QUERY)]),
    "document": post("/graphql", QUERY, "application/graphql; charset=utf-8"),
    "hash with its text": call({"query": QUERY, "extensions": persisted(QUERY)}),
    "GET hash with its text": by_get(query=QUERY, extensions=json.dumps(persisted(QUERY))),
    "explorer page": get("/graphql"),
    "preflight": get("/graphql?op=Order", method="OPTIONS"),
}
WRITES = {
    "mutation": call({"query": MUTATION}),
    "subscription": call({"query": "subscription { a }"}),
    "both in one document": call({"query": f"{MUTATION} {QUERY}", "operationName": "Find"}),
    "one in a batch": call([{"query": QUERY}, {"query": MUTATION}]),
    "textless in a batch": call([{"query": QUERY}, {}]),
    "duplicate key": post("/graphql", f'{{"query": "{{ a }}", "query": "{MUTATION}"}}', JSON),
    "other case": call({"query": QUERY, "Query": MUTATION}),
    "array of texts": call({"query": [QUERY]}),
    "URL against body": call({"query": QUERY}, "/graphql?query=mutation{a}"),
    "after a semicolon": call({"query": QUERY}, "/graphql?a=1;query=mutation{a}"),
    "GET mutation": by_get(query=MUTATION),
    "GET mutation, other spelling": by_get("/GraphQL/", query=MUTATION),
    "document": post("/graphql", MUTATION, "application/graphql"),
    "hash alone": call({"extensions": persisted(QUERY)}),
    "GET hash alone": by_get(extensions=json.dumps(persisted(QUERY))),
    "another text's hash": call({"query": QUERY, "extensions": persisted(MUTATION)}),
    "GET another text's hash": by_get(query=QUERY, extensions=json.dumps(persisted(MUTATION))),
    "stored id": call({"query": QUERY, "id": "7"}),
    "stored id in the URL": call({"query": QUERY}, "/graphql?documentId=7"),
    "syntax error": call({"query": "{ a"}),
    "schema": call({"query": "type A { b: Int }"}),
    "deep": call({"query": "{a" * 5000 + "}" * 5000}),
    "long": call({"query": "{" + "a " * 300_000 + "}"}),
    "empty": call([]),
    "other path": call({"query": QUERY}, "/orders"),
    "other method": call({"query": QUERY}, method="DELETE"),
    "override": call({"query": QUERY}, "/graphql?_method=DELETE"),
}


@pytest.mark.parametrize("name", READS)
def test_a_query_is_a_read(name):
    assert portal("read", graphql=["/graphql"]).decide(READS[name]).cause is Cause.READ


@pytest.mark.parametrize("name", WRITES)
def test_anything_else_is_a_write(name):
    assert portal(graphql=["/graphql"]).decide(WRITES[name]).verdict is Verdict.HELD


def test_a_reads_rule_can_vouch_for_a_persisted_query():
    known = rule("POST /graphql", {"id": "7"}, ignore=["variables*"])
    policy = portal("read", graphql=["/graphql"], reads=[known])
    assert policy.decide(call({"id": 7, "variables": {"a": 1}})).allowed
    assert not policy.decide(call({"id": 8})).allowed


def test_a_refused_query_suggests_graphql_since_reads_would_pass_mutations():
    assert "`graphql: [/graphql]`" in portal("read").decide(READS["query"]).reason
