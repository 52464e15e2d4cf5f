"""The gate's decisions about placeholders, tickets and typed passwords."""

from dataclasses import replace
from urllib.parse import quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.credentials import Credentials
from proxy_addons.messages import Protect, Ticket
from tests.support.login import PASSWORD
from tests.support.policies import (
    BODY_ENCODINGS,
    MULTIPART,
    ORIGIN,
    Policy,
    as_form,
    as_json,
    get,
    multipart,
    part,
    post,
    site,
)

OTHER = "https://other.example.com"
POLICY = Policy((site(ORIGIN, "read", block=["POST /blocked"]), site(OTHER, "read", reads=["POST /*"])))
PLACEHOLDER = "Cx7aaaaBBBB11112"
LOGIN = [("user", "buyer"), ("pw", PLACEHOLDER)]
NAVIGATION = ("Sec-Fetch-Mode", "navigate")

encodings = st.sampled_from(BODY_ENCODINGS)
passwords = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), min_size=1)
names = st.sampled_from(["pw", "password", "user", "text", "passenger"])
values = st.sampled_from(["", "hello", PLACEHOLDER, f"see {PLACEHOLDER}", PLACEHOLDER * 2])


def gate(password=PASSWORD, **changes):
    credentials = Credentials()
    credentials.issue(replace(Ticket(ORIGIN, PLACEHOLDER, password, "pw"), **changes))
    return credentials


def admit(credentials, request):
    return credentials.admit(request, POLICY.decide(request))


def elsewhere(request, origin=OTHER):
    return replace(request, url=request.url.replace(ORIGIN, origin))


def sent_fields(request, admission):
    return [(field.name, field.value) for field in replace(request, body=admission.body).body_fields]


@given(encodings, passwords)
def test_any_password_arrives_as_it_is_and_only_once(encode, password):
    credentials, request = gate(password), encode("/login", LOGIN)
    first, second = admit(credentials, request), admit(credentials, request)
    assert first.decision.allowed and first.used_ticket
    assert sent_fields(request, first) == [("user", "buyer"), ("pw", password)]
    assert not second.decision.allowed and second.body is None


@given(encodings, st.lists(st.tuples(names, values), max_size=4))
def test_the_swap_needs_the_placeholder_to_be_the_whole_of_one_password_field(encode, pairs):
    request = encode("/login", pairs)
    admission = admit(gate(), request)
    holders = [(name, value) for name, value in pairs if PLACEHOLDER in value]
    is_proper = holders in ([("pw", PLACEHOLDER)], [("password", PLACEHOLDER)]) and (
        [name for name, _ in pairs].count(holders[0][0]) == 1
    )
    assert admission.decision.allowed == is_proper
    if is_proper:
        assert sent_fields(request, admission) == [(n, PASSWORD if v == PLACEHOLDER else v) for n, v in pairs]
    else:
        assert admission.body is None


@pytest.mark.parametrize(
    "request_",
    [
        elsewhere(as_form("/login", LOGIN)),
        elsewhere(as_form("/login", LOGIN), ORIGIN + ":8443"),
        elsewhere(as_form("/login", LOGIN), ORIGIN.replace("https", "http")),
        as_form("/blocked", LOGIN),
        as_form("/login?pw=x", LOGIN),
        as_form(f"/login?next={PLACEHOLDER}", LOGIN),
        replace(as_form("/login", LOGIN), method="PUT"),
        get(f"/login?pw={PLACEHOLDER}"),
        get("/", ("X-Password", PLACEHOLDER)),
        post("/login", f"pw={PLACEHOLDER}", "application/xml"),
        post("/login", multipart(part("pw", "", filename=PLACEHOLDER)), MULTIPART),
    ],
)
def test_a_placeholder_anywhere_else_is_refused_and_spends_no_ticket(request_):
    credentials = gate()
    admission = admit(credentials, request_)
    assert not admission.decision.allowed and admission.body is None
    assert admit(credentials, as_form("/login", LOGIN)).used_ticket


def test_a_withdrawn_ticket_swaps_nothing():
    credentials = gate()
    credentials.issue(None)
    assert not admit(credentials, as_form("/login", LOGIN)).decision.allowed


def test_what_a_pages_encoding_lacks_is_sent_as_a_character_reference():
    request = post("/login", f"pw={PLACEHOLDER}", "application/x-www-form-urlencoded", NAVIGATION)
    assert admit(gate("é€中", encoding="cp1252"), request).body == b"pw=%E9%80%26%2320013%3B"


@pytest.mark.parametrize(
    ("carries", "step", "bystander"),
    [
        ("buyer", [("user", "Buyer")], [("event", "buyer clicked")]),
        ("042817", list(zip("abcdef", "042817", strict=True)), [("order", "9042817")]),
        (None, [("pw", "5e884898da")], [("user", "buyer")]),
    ],
)
def test_a_ticket_with_no_placeholder_is_for_its_step_alone(carries, step, bystander):
    credentials = gate(None, carries=carries)
    requests = [as_json("/track", bystander), as_json("/login", step), as_json("/login", step)]
    assert [admit(credentials, request).decision.allowed for request in requests] == [False, True, False]


@pytest.mark.parametrize("password", [PASSWORD, "admin"])
def test_a_typed_password_goes_to_no_other_origin(password):
    credentials = Credentials()
    credentials.protect(Protect(ORIGIN, [password], is_typed=True))
    query = get(f"/?password={quote_plus(password)}")
    assert admit(credentials, query).decision.allowed
    assert admit(credentials, elsewhere(get("/admin?q=admin"))).decision.allowed
    for request in query, *(encode("/", [("password", password)]) for encode in BODY_ENCODINGS):
        assert not admit(credentials, elsewhere(request)).decision.allowed


def test_two_credentials_for_one_origin_do_not_displace_each_other():
    credentials = Credentials()
    credentials.protect(Protect(ORIGIN, [], "Basic abc", "PEM"))
    credentials.protect(Protect(ORIGIN, [PASSWORD]))
    assert credentials.authorization(ORIGIN) == "Basic abc"
    assert credentials.client_certificate("portal.example.com", 443) == b"PEM"
    assert credentials.client_certificate("portal.example.com", 8443) is None
