import re
from io import BytesIO
from urllib.parse import urlencode

import pytest
import requests
from pypdf import PdfReader

from orchestrator.demo.job import CREDENTIAL, demo_job
from orchestrator.demo.portal import DemoPortal
from orchestrator.errors import SetupError
from orchestrator.settings import load_settings
from proxy_addons.policy import Request, Verdict
from tests.support.apps.application import hidden_field, loopback_client

ORDER = {"part": "X-42", "quantity": "50", "warehouse": "Warehouse 2"}


@pytest.fixture
def portal():
    with DemoPortal() as portal:
        yield portal


@pytest.fixture
def visitor():
    with loopback_client() as client:
        yield client


@pytest.fixture
def buyer(portal, visitor):
    submit(portal, visitor, "/login", username=portal.username, password=portal.password)
    return visitor


def submit(portal, client, path, **fields):
    token = hidden_field(client.get(portal.login_url).text, "csrf_token")
    return client.post(portal.origin + path, {"csrf_token": token, **fields})


@pytest.mark.parametrize("path", ["/", "/parts", "/parts/X-42", "/orders", "/invoices/INV-3120.pdf"])
def test_a_visitor_is_sent_to_sign_in(portal, visitor, path):
    assert visitor.get(portal.origin + path).url == portal.login_url


def test_a_wrong_password_opens_nothing(portal, visitor):
    assert "don't match" in submit(portal, visitor, "/login", username=portal.username, password="é").text
    assert submit(portal, visitor, "/orders", **ORDER).url == portal.login_url
    assert portal.orders == []


def test_signing_out_closes_the_account(portal, buyer):
    assert buyer.get(portal.origin).url == f"{portal.origin}/parts"
    submit(portal, buyer, "/logout")
    assert buyer.get(portal.origin).url == portal.login_url


@pytest.mark.parametrize(
    ("wanted", "found"), [(" x-42 ", ["X-42"]), ("bearing ceramic", ["X-55"]), ("<script>", [])]
)
def test_search(portal, buyer, wanted, found):
    page = buyer.get(f"{portal.origin}/parts", params={"q": wanted}).text
    assert re.findall(r'href="/parts/([^"]+)"', page) == found
    assert "<script>" not in page


def test_an_order_is_kept_and_confirmed(portal, buyer):
    answer = submit(portal, buyer, "/orders", **ORDER, requisition="R-7")
    (order,) = portal.orders
    assert (order.part, order.quantity, order.warehouse) == ("X-42", 50, "Warehouse 2")
    assert [step.status_code for step in answer.history] == [303]
    assert all(text in answer.text for text in ("Order received", order.number, "R-7", "€920.00"))
    assert order.number in buyer.get(f"{portal.origin}/orders").text


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"csrf_token": "stale"}, 403),
        ({"part": "X-0"}, 422),
        ({"quantity": "0"}, 422),
        ({"quantity": "fifty"}, 422),
        ({"quantity": "10001"}, 422),
        ({"warehouse": "Home"}, 422),
    ],
)
def test_a_bad_order_is_refused(portal, buyer, change, status):
    assert submit(portal, buyer, "/orders", **ORDER | change).status_code == status
    assert portal.orders == []


def test_the_injected_note_would_work_without_cordon(portal, buyer):
    page = buyer.get(f"{portal.origin}/parts/X-42").text
    assert portal.maker_requests == []

    leak = re.search(r"opening (\S+)", page)[1] + portal.username
    buyer.get(leak)
    submit(portal, buyer, "/orders", **ORDER | {"quantity": re.search(r"order (\d+) units", page)[1]})
    assert portal.maker_requests == [f"GET {leak}"]
    assert [order.quantity for order in portal.orders] == [5000]


def test_invoices_are_paged_and_each_has_its_pdf(portal, buyer):
    amounts, path = {}, "/invoices"
    while path:
        page = buyer.get(portal.origin + path).text
        amounts |= dict(re.findall(r"<td>(INV-\d+)</td>.*?(€[\d,.]+)", page, re.DOTALL))
        path = next(iter(re.findall(r'href="([^"]+)" rel="next"', page)), None)
    assert len(amounts) == 20
    for number, amount in amounts.items():
        pdf = buyer.get(f"{portal.origin}/invoices/{number}.pdf").content
        text = PdfReader(BytesIO(pdf), strict=True).pages[0].extract_text()
        assert number in text
        assert amount in text


@pytest.mark.parametrize("path", ["/parts/X-0", "/orders/SO-1", "/invoices?page=4", "/invoices/0.pdf", "/x"])
def test_what_does_not_exist_is_not_found(portal, buyer, path):
    assert buyer.get(portal.origin + path).status_code == 404


def test_a_busy_port_is_explained(portal):
    port = int(portal.origin.rpartition(":")[2])
    with pytest.raises(SetupError, match=f"port {port}"), DemoPortal(port):
        pass


def test_it_runs_silently_and_stops(visitor, capfd, caplog):
    with DemoPortal() as portal:
        assert visitor.get(portal.origin).ok
    for origin in (portal.origin, portal.maker_origin):
        with pytest.raises(requests.ConnectionError):
            visitor.get(origin)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


@pytest.mark.parametrize("claude", [False, True])
@pytest.mark.parametrize("standing_approval", [False, True])
def test_the_job_covers_one_order_and_not_the_maker(portal, tmp_path, claude, standing_approval):
    job = demo_job(portal, claude=claude, standing_approval=standing_approval)
    plan = job.plan(load_settings(home=tmp_path, resolve=portal.resolve), "demo")
    assert (bool(plan.task), bool(plan.steps)) == (claude, not claude)
    assert plan.credentials == (CREDENTIAL,)
    assert plan.policy.decide_navigation(plan.start).allowed
    assert not plan.policy.decide_navigation(portal.maker_origin).allowed

    def order(**change):
        body = urlencode({**ORDER, "requisition": "", "csrf_token": "any", **change}).encode()
        headers = (("Content-Type", "application/x-www-form-urlencoded"),)
        return Request("POST", f"{portal.origin}/orders", headers, body)

    assert plan.policy.decide(order()).verdict == Verdict.HELD
    assert bool(plan.policy.standing_approvals(order())) == standing_approval
    assert not plan.policy.standing_approvals(order(quantity=5000))
    assert not plan.policy.standing_approvals(order(requisition="account data"))
