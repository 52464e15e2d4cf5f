from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.policy import ANY_FIELDS, Matcher, PolicyError, Rule
from tests.support.policies import ENCODINGS, FORM, JSON, MULTIPART, as_form, get, multipart, part, post, rule

QUANTITY = Matcher(minimum=Decimal(1), maximum=Decimal(100))
ORDER = rule("POST /orders", {"part": "X-42", "quantity": QUANTITY}, ignore=["csrf*", "note", "to[0]", ""])
GOOD = "part=X-42&quantity=50"


@pytest.mark.parametrize(
    ("request_", "objection"),
    [
        (post("/orders", GOOD), None),
        (post("/orders?1767225600", f"{GOOD}&csrf_token=a&csrf_token=b&to[0]=x&part=X-42&note=a;b"), None),
        (post("/orders?part=X-42", '{"quantity": 99.5}', JSON), None),
        (post("/orders", "part=X-42"), "'quantity' is missing"),
        (post("/orders", f"{GOOD}&rush="), "'rush' is neither"),
        (post("/orders", f"{GOOD}&to0=x"), "'to0' is neither"),
        (post("/orders?delete", GOOD), "'delete' is neither"),
        (post("/orders?part=Y", GOOD), "'part' has another value"),
        (post("/orders", f"{GOOD}&part=x-42"), "'part' has another value"),
        (post("/orders", f"{GOOD}&part=X-42%FF"), "not UTF-8"),
        (post("/orders", f"{GOOD}&quantity=101"), "above its `max`"),
        (post("/orders", f"{GOOD}&quantity=0"), "below its `min`"),
        (post("/orders", f"{GOOD}&quantity=5.000"), "above its `max`"),
        (post("/orders", f"{GOOD}&note=a;quantity=999"), "could start another field"),
        (post("/orders", f"{GOOD}&note=a;rush=1"), "could start another field"),
        (post("/orders?part=X-42", '{"quantity": 5, "extra": {}}', JSON), "'extra' is neither"),
        (
            post("/orders?part=X-42", multipart(part("quantity", "999", "5")), MULTIPART),
            "not a plain decimal",
        ),
        (post(f"/orders?{GOOD}", "<a/>", "text/xml"), "text/xml"),
        (post("/orders", GOOD, FORM, ("X-HTTP-Method-Override", "DELETE")), "overrides the method"),
    ],
)
def test_a_permission_covers_exactly_what_it_lists(request_, objection):
    assert ORDER.permits(request_) == (objection is None)
    assert objection is None or objection in next(ORDER.objections(request_))


@pytest.mark.parametrize("number", ["1e1", "NaN", "1_0", "٥", "５", " 5", "5\n", "+5", "05", "5.", "1,5", ""])
def test_only_plain_decimals_are_numbers(number):
    request = as_form("/orders", [("part", "X-42"), ("quantity", number)])
    assert not ORDER.permits(request)
    assert rule("POST /orders", {"quantity": Matcher(minimum=Decimal(1000))}).catches(request)


def test_a_forms_line_ends_equal_the_jobs():
    note = rule("POST /", {"text": "a\nb"})
    assert note.permits(post("/", "text=a%0D%0Ab"))
    assert not note.permits(post("/", "text=a%0Db"))


def test_a_dotted_key_is_not_a_nested_path():
    nested = rule("POST /", {"order.quantity": "5"})
    assert nested.permits(post("/", '{"order": {"quantity": 5}}', JSON))
    assert not nested.permits(post("/", '{"order.quantity": 5}', JSON))


@pytest.mark.parametrize("twin", ["Unit_Price", "unit.price", "unit price", "unit_price[]", "do"])
def test_a_wildcard_does_not_ignore_a_listed_fields_twin(twin):
    loose = rule("POST /", {"unit_price": "5", "do[preview]": ""}, ignore=["*"])
    sent = [("unit_price", "5"), ("do[preview]", "")]
    assert loose.permits(as_form("/", [*sent, ("other", "9")]))
    assert not loose.permits(as_form("/", [*sent, (twin, "9")]))


@pytest.mark.parametrize(
    "twin", ["order[qty]x", "order[qty]]", "order[qty][]", "order[qty]x[a]", "[order][qty]"]
)
def test_what_stands_around_brackets_hides_no_field(twin):
    """PHP takes the first four for `order[qty]`, or for something in its place."""
    sent = [("order[qty]", "5"), ("order[note]", "9")]
    loose, nine = rule("POST /", {"order[qty]": "5"}, ignore=["*"]), rule("POST /", {"order[qty]": "9"})
    assert loose.permits(as_form("/", sent)) and not nine.catches(as_form("/", sent[1:]))
    assert not loose.permits(as_form("/", [*sent, (twin, "9")]))
    assert nine.catches(as_form("/", [(twin, "9")]))


@pytest.mark.parametrize("fields", [None, ANY_FIELDS])
@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (post("/x?a=1", "b=2"), True),
        (post("/x", "<a/>", "text/xml"), True),
        (post("/x", "_method=post"), True),
        (post("/x", "payment_method=card"), True),
        (post("/x", "", FORM, ("X-HTTP-Method-Override", "GET")), True),
        (post("/x", "_method=delete"), False),
        (post("/x?%5Fmethod=PUT"), False),
        (post("/x", ".method=PUT"), False),
        (post("/x", "_method[]=PUT"), False),
        (post("/x", "a=1;_method=PUT"), False),
        (post("/x", '{"_method": "PUT"}', JSON), False),
        (post("/x", '{"\\u005fmethod": "PUT"}'), False),
        (post("/x", "", FORM, ("x_http_method", "GET, DELETE")), False),
        (post("/x", "a=1", FORM, ("Content-Encoding", "gzip")), False),
        (post("/x", method="PUT"), False),
    ],
)
def test_any_fields_stops_at_what_could_be_another_method(fields, request_, expected):
    assert Rule.parse("POST /x", fields).permits(request_) == expected


def test_a_rule_can_name_an_override():
    assert rule("POST /x", {"_method": "delete"}).permits(post("/x", "_method=delete"))
    merge = post("/x", "", FORM, ("x-http-method", "MERGE"))
    assert rule("POST /x", {"X-HTTP-Method": "MERGE"}).permits(merge)
    assert not rule("POST /x", {}, ignore=["_method"]).permits(post("/x", "_method=delete"))
    assert not rule("DELETE /x", ANY_FIELDS).permits(post("/x", "_method=delete"))


@pytest.mark.parametrize(
    ("text", "request_", "expected"),
    [
        *(
            ("GET /doku.php?do=revert", get(f"/doku.php?{query}"), True)
            for query in (
                *("id=a&do=revert", "do=show&do=revert", "%64o=%72evert", "DO=Revert+", "do[revert]=1"),
                *(
                    "do[]=revert",
                    "+do=revert",
                    "id=a;do=revert",
                    "do=rev%FFert",
                    "do%00x=revert",
                    "a#&do=revert",
                ),
            )
        ),
        ("GET /doku.php?do=revert", get("/doku.php?do=revert", method="HEAD"), True),
        ("GET /doku.php?do=revert", get("/doku.php?do=revisions&id=revert"), False),
        ("GET /doku.php?do=revert", get("/doku.php"), False),
        ("GET /?_task=mail&_action=purge", get("/?.task=mail&%5Faction=purge"), True),
        ("GET /?_task=mail&_action=purge", get("/?_task=mail"), False),
        ("GET /?id=7", get("/?id=007"), True),
        ("GET /?delete=*", get("/?delete=7"), True),
        ("GET /?delete", get("/?deleted=7"), False),
        ("POST /?do[save]=*", post("/", "do=save"), True),
        ("POST /?do[save]=*", post("/", "do[preview]=1"), False),
        ("POST /?do=save", post("/", '{"do": ["save"]}', JSON), True),
        ("POST /?do=save", post("/", "<do/>", "text/xml"), True),
        ("POST /?do=save", post("/", multipart(part("do", "save", "x")), MULTIPART), True),
        ("DELETE /x", post("/x", "_method=delete"), True),
        ("DELETE /x", get("/x", ("X-Method-Override", "DELETE")), True),
        ("DELETE /x", post("/x", "a", FORM, ("Content-Encoding", "br")), True),
        ("DELETE /x", get("/x", method="delete"), True),
        ("DELETE /x", post("/x", f"_method={'GET,' * 99}DELETE"), True),
        ("DELETE /x", post("/x", "a=1"), False),
        ("POST /x", post("/x", "_method=GET"), True),
        ("POST /x", get("/x"), False),
        ("/admin/*", get("/admin/x", method="PATCH"), True),
    ],
)
def test_a_restriction_catches_any_plausible_reading(text, request_, expected):
    assert Rule.parse(text).catches(request_) == expected


def test_a_query_in_a_permission_is_its_fields():
    request = post("/?_action=send&_id=1")
    assert not Rule.parse("POST /?_action=send").permits(request)
    assert Rule.parse("POST /?_action=send", ignore=["_id"]).permits(request)
    assert Rule.parse("POST /?_action=send", ANY_FIELDS).permits(request)
    assert not Rule.parse("POST /?_action=draft", ANY_FIELDS).permits(request)


@pytest.mark.parametrize(
    ("value", "own", "other"),
    [
        ("*", "/p/*?v=*", "/p/7?v=7"),
        ("7/delete", "/p/7%2Fdelete?v=7/delete", "/p/7/delete?v=7/delete"),
        ("a?b&c=%41", "/p/a%3Fb&c=%2541?v=a?b%26c=%2541", "/p/a?b&c=A"),
        ("{{ x }}", "/p/%7B%7B%20x%20%7D%7D?v={{+x+}}", "/p/?v="),
    ],
)
def test_an_input_is_only_ever_a_value(value, own, other):
    filled = Rule.parse("POST /p/{{ x }}?v={{x}}", values={"x": value})
    assert filled.permits(post(own))
    assert not filled.permits(post(other))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Rule.parse("POST orders"), "a method and a path"),
        (lambda: Rule.parse("POST https://a.example/x"), "a method and a path"),
        (lambda: Rule.parse("PSOT /x"), "unknown method"),
        (lambda: Rule.parse("POST /x", times=0), "at least 1"),
        (lambda: Rule.parse("POST /{{ id }}"), "`inputs`"),
        (lambda: Rule.parse("POST /a/{{ id }}", values={"id": "../b"}), r"\.\. segment"),
        (lambda: Rule.parse("GET /?do=rev*"), "wildcard"),
        (lambda: Matcher(()), "at least one"),
        (lambda: Matcher(minimum=Decimal(2), maximum=Decimal(1)), "nothing can match"),
        (lambda: Matcher(maximum=Decimal("NaN")), "finite"),
    ],
)
def test_a_bad_rule_names_its_cause(make, cause):
    with pytest.raises(PolicyError, match=cause):
        make()


def test_a_rule_reads_well_and_can_be_counted():
    first, again = (rule("post  /orders", {"a": "1"}, source="job.yaml:12") for _ in range(2))
    assert str(first) == "POST /orders (job.yaml:12)"
    assert {first: 1}[again] == 1


names = st.sampled_from(["part", "quantity", "Quantity", "part[]", "note", "csrf", "rush", "_method"])
pairs = st.tuples(names, st.sampled_from(["X-42", "50", "101", "5e1", "", "DELETE"]) | st.text(max_size=4))
encodings = st.sampled_from(ENCODINGS)
VALID = [("part", "X-42"), ("quantity", "50")]


@given(st.lists(pairs, max_size=3), st.lists(pairs, max_size=3), encodings, encodings, st.randoms())
def test_adding_or_repeating_a_field_never_lifts_a_refusal(first, added, encode, encode_again, random):
    before = VALID + first
    after = before + added + random.choices(before, k=2)
    random.shuffle(after)
    for permission in (ORDER, Rule.parse("POST /orders", ANY_FIELDS)):
        assert permission.permits(encode("/orders", before)) >= permission.permits(
            encode_again("/orders", after)
        )
    restriction = rule("POST /orders", {"quantity": Matcher(minimum=Decimal(100))})
    assert restriction.catches(encode("/orders", before)) <= restriction.catches(
        encode_again("/orders", after)
    )


@given(st.lists(pairs, max_size=3), st.booleans())
def test_the_encoding_makes_no_difference(extra, complete):
    sent = VALID[: 1 + complete] + extra

    def escaped(text):
        return "".join(f"%{byte:02x}" for byte in text.encode())

    requests = [encode("/orders", sent) for encode in ENCODINGS]
    requests.append(post("/orders", "&".join(f"{escaped(name)}={escaped(value)}" for name, value in sent)))
    assert len({ORDER.permits(request) for request in requests}) == 1
