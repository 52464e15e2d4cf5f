"""Beyond a password in a form: codes, Basic, certificates, single sign-on, saved logins and people."""

import asyncio
import base64
import ssl
import time

import pyotp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from orchestrator.audit import read_audit_log
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from tests.support.login import HOME, PASSWORD, USER, Portal, drawn_late, form
from tests.support.stand_in import StandIn, finish, tool
from tests.support.tls import _draft
from tests.support.web import Reply, Website, redirect

TOTP = pyotp.TOTP("JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP")
ONE_BOX = form("<label>Code <input name=code></label>", "/code")
SIX_BOXES = form("".join(f"<input name=d{n} maxlength=1>" for n in range(6)), "/code")
CODE_PAGES = {
    "one box": ONE_BOX,
    "six boxes": SIX_BOXES,
    "sent at the last digit": SIX_BOXES
    + "<script>oninput = ({target}) => target.name == 'd5' && target.form.submit()</script>",
    "drawn late": "<p>Wait" + drawn_late(ONE_BOX),
    "asked for with a 401": Reply(401, body=ONE_BOX),
}


class Person:
    name = "ada"

    def __init__(self, reply):
        self.reply, self.questions = reply, []

    async def attend(self, job, settings, client=None):
        self.run = Run(job, RunOptions(settings, self), client)
        return await self.run.execute()

    async def ask(self, question, wait):
        self.questions.append(question)
        async with self.run.session.run_clock.timeout(
            0
        ):  # It expires at once, unless the clock stands still.
            await asyncio.sleep(0.01)
        return self.reply


@pytest.mark.parametrize("page", CODE_PAGES.values(), ids=CODE_PAGES)
async def test_totp(portal, store, run_steps, page):
    store(totp_secret=TOTP.secret)
    portal.ask_for_code(page, lambda code: TOTP.verify(code, valid_window=1))
    assert (await run_steps()).reason is None
    assert list(map(str, portal.writes)) == ["POST /login", "POST /code"]


async def test_parallel_runs_get_past_a_site_that_takes_each_code_once(portal, store, run_steps):
    quick, used = pyotp.TOTP(TOTP.secret, interval=3), []
    store(totp_secret=quick.provisioning_uri("buyer"))

    def takes(code):
        used.append(code)
        return used.count(code) == 1 and quick.verify(code, valid_window=5)

    portal.ask_for_code(ONE_BOX, takes)
    assert [outcome.reason for outcome in await asyncio.gather(run_steps(), run_steps())] == [None, None]


async def test_a_code_from_a_command_that_is_given_none_of_our_keys(portal, store, run_steps, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "abc")
    portal.ask_for_code(ONE_BOX, "042817".__eq__)
    store(code_command="echo 042 817$ANTHROPIC_API_KEY")
    assert (await run_steps()).reason is None

    store(code_command="echo 999999")
    assert "did not accept the one-time code" in (await run_steps()).reason


async def test_a_code_from_a_person_or_from_nobody(portal, job, settings, run_steps):
    portal.ask_for_code(ONE_BOX, "042817".__eq__)
    outcome = await run_steps()
    assert outcome.status == "needs_human" and "--code-command" in outcome.reason

    steps = [{"sign_in": "shop"}, {"expect": {"text": "Your orders"}}]
    outcome = await Person("042817").attend(job(steps=steps), settings)
    assert outcome.reason is None


@pytest.fixture
def basic(portal, store):
    """The portal behind HTTP Basic. Gives a function that lists what was presented."""
    store(mode="basic", url=portal.url())

    @portal.route("GET /")
    def home(request):
        token = base64.b64encode(f"{USER}:{portal.password}".encode()).decode()
        if request.headers["Authorization"] == f"Basic {token}":
            return portal.login_page
        return Reply(401, {"WWW-Authenticate": 'Basic realm="shop"'}, "Who are you?")

    return lambda site: [request for request in site.requests if request.headers["Authorization"]]


async def test_basic_is_presented_to_its_origin_alone(portal, basic, run_steps):
    with Website("portal.test") as neighbour:
        portal.login_page = f"{HOME}<img src={neighbour.url('/logo')}>"
        outcome = await run_steps(sites={portal.origin: "read", neighbour.origin: "read"})
    assert outcome.reason is None
    assert neighbour.requests and not basic(neighbour)


async def test_a_wrong_basic_password_is_presented_once(portal, basic, run_steps):
    portal.password = "another"
    assert "did not accept the credential" in (await run_steps()).reason
    assert len(basic(portal)) == 1


async def test_basic_is_withdrawn_when_the_site_begins_to_refuse_it(portal, basic, run_steps):
    portal.login_page = HOME
    portal.route("GET /change")(
        lambda _: setattr(portal, "password", "another") or portal.requests.clear() or "Changed"
    )
    await run_steps([{"goto": "/change"}, *[{"goto": "/", "optional": True}] * 3])
    assert (len(portal.requests), len(basic(portal))) == (3, 1)


@pytest.fixture
def chained():
    """A root, and a client's PEM that holds the intermediate between them."""
    pems, issuer = [], None
    for name in "root", "intermediate", "buyer":
        key = ec.generate_private_key(ec.SECP256R1())
        issuer_name, issuer_key = issuer or (name, key)
        draft = _draft(name, key, issuer_name, issuer_key)
        if name != "buyer":
            draft = draft.add_extension(x509.BasicConstraints(True, None), critical=True)
        pems.insert(0, draft.sign(issuer_key, hashes.SHA256()).public_bytes(Encoding.PEM).decode())
        issuer = name, key
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    return pems.pop(), "".join([*pems, private])


async def test_a_client_certificate_and_its_chain_go_to_their_origin_alone(
    authority, chained, store, run_steps
):
    root, pem = chained
    contexts = authority.server("portal.test"), authority.server("other.test")
    for context, demand in zip(contexts, (ssl.CERT_REQUIRED, ssl.CERT_OPTIONAL), strict=True):
        context.verify_mode = demand
        context.load_verify_locations(cadata=root)
    with Website("portal.test", contexts[0]) as site, Website("other.test", contexts[1]) as other:
        site.page("/", f"{HOME}<img src={other.url('/logo')}>")
        store(url=site.url(), username=None, password=None, client_certificate=pem)
        outcome = await run_steps(start=site.url(), sites={site.origin: "read", other.origin: "read"})
    assert outcome.reason is None
    assert {request.client_certificate for request in site.requests} == {"buyer"}
    assert {request.client_certificate for request in other.requests} == {None}


@pytest.fixture
def provider(portal, store):
    """An identity provider that needs the portal's state, and posts its answer back after a moment."""
    with Portal("idp.test") as idp:
        portal.route("GET /login")(lambda _: redirect(idp.url("/login?state=s1")))
        idp.route("GET /login")(lambda request: form() if request.query == "state=s1" else Reply(400))
        idp.accept = lambda: (
            f"<form method=post action={portal.url('/saml/acs')}>>"
            "<input type=hidden name=SAMLResponse value=ok></form>"
            "<script>setTimeout(() => document.forms[0].submit(), 400)</script>"
        )
        portal.route("POST /saml/acs")(lambda _: portal.open_session())
        store(url=idp.url("/login"), keep_login=60)
        yield idp


async def test_single_sign_on_and_its_saved_login(portal, provider, run_steps):
    sites = {portal.origin: {"access": "read", "sign_in": ["POST /saml/acs"]}, provider.origin: "read"}
    for _ in range(2):
        assert (await run_steps(sites=sites)).reason is None
    assert provider.passwords_tried == [PASSWORD]


@pytest.mark.parametrize("access", ["read", "write"])
async def test_single_sign_on_names_the_rule_that_it_lacks(portal, provider, run_steps, access):
    outcome = await run_steps(sites={portal.origin: access, provider.origin: "read"})
    assert "add `sign_in: [POST /saml/acs]`" in outcome.reason
    assert portal.writes == []


async def test_a_login_is_kept_only_on_request(portal, run_steps):
    for _ in range(2):
        assert (await run_steps()).reason is None
    assert len(portal.passwords_tried) == 2


async def test_a_saved_login(portal, store, run_steps, settings, monkeypatch):
    async def passwords_sent(**changes):
        portal.passwords_tried.clear()
        assert (await run_steps(**changes)).reason is None
        return len(portal.passwords_tried)

    store(keep_login=3600)
    assert [await passwords_sent(), await passwords_sent()] == [1, 0]
    files = [path.read_bytes() for path in settings.home.rglob("*") if path.is_file()]
    assert not any(session.encode() in content for session in portal.sessions for content in files)

    other_sites = {portal.origin: "read", "other.test": "read"}
    assert [await passwords_sent(sites=other_sites), await passwords_sent()] == [1, 0]

    portal.sessions.clear()
    assert await passwords_sent() == 1

    now = time.time
    monkeypatch.setattr("orchestrator.vault.vault.time", type("Later", (), {"time": lambda: now() + 3601}))
    assert await passwords_sent() == 1


def hands_over(model):
    assert "They said: solved" in (yield tool("hand_over", reason="Solve the CAPTCHA"))
    yield finish()


async def test_hand_over_stops_the_runs_clock_for_a_person(job, settings):
    person = Person("solved")
    with StandIn(hands_over) as api:
        outcome = await person.attend(job(), settings, api.client())
    assert outcome.reason is None and "Solve the CAPTCHA" in person.questions[0]
    assert [
        event["person"] for event in read_audit_log(outcome.run_dir) if event["event"] == "hand_over"
    ] == ["ada"]


async def test_hand_over_to_nobody_ends_with_the_reason_and_a_screenshot(run_model):
    outcome, _ = await run_model(hands_over)
    assert outcome.status == "needs_human" and "Solve the CAPTCHA" in outcome.reason
    assert (outcome.run_dir / "hand-over.png").read_bytes().startswith(b"\x89PNG")
