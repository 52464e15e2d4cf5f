"""Signing in through a site's own form, a page at a time: user name, password, one-time code."""

import codecs
import secrets
import string
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl

from orchestrator.browser.driver import Driver
from orchestrator.browser.login_form import LoginFinder, LoginPage
from orchestrator.errors import ActionError
from orchestrator.session.oversight import Oversight
from orchestrator.session.signing_in.sign_in_requests import SignInRequests
from orchestrator.vault import Credential
from proxy_addons.messages import Ticket
from proxy_addons.policy import Cause, parse_url

# In seconds. Each is waited out only if the page gives no sign either way.
FORM_PATIENCE = 5.0  # For a script to draw a form that must come.
VERDICT_PATIENCE = 2.0  # For a script to act on the site's answer.
ANSWER_PATIENCE = 30.0

REFUSING_STATUSES = frozenset({401, 403})
_ASKS_FOR_PATIENCE = frozenset({408, 429})
_PLACEHOLDER_LENGTH = 16


class Rejected(ActionError):
    def __init__(self, credential: Credential, page_says: str, what: str = "credential") -> None:
        super().__init__(
            f"{credential.origin} did not accept the {what} '{credential.name}'. "
            f"If it has changed, store it again with `cordon vault set`. {page_says}".strip()
        )


class FormSignIn:
    def __init__(
        self,
        credential: Credential,
        driver: Driver,
        oversight: Oversight,
        get_code: Callable[[], Awaitable[str]],
    ) -> None:
        self.requests = SignInRequests()
        self.summary = ""  # What the page showed last.
        self._credential = credential
        self._driver = driver
        self._oversight = oversight
        self._get_code = get_code
        self._expects_code = bool(credential.totp_secret or credential.code_command)
        self._finder = LoginFinder(driver, credential.origin, expects_code=self._expects_code)

    async def saved_login_works(self) -> bool:
        """Asked before the sign-in page is opened, since some sites show their form there to everyone."""
        base_url = self._driver.plan.base_url
        if (
            self._driver.url == "about:blank"
            and base_url
            and self._oversight.policy.decide_navigation(base_url).allowed
        ):
            await self._load(base_url)
        page = await self._finder.look()
        return page.offers_sign_out and not (page.username and page.password)

    async def open_form(self, *, may_be_signed_in: bool) -> LoginPage | None:
        """The credential's own form, or None if the site does not ask for a sign-in.

        Any other password field could confirm a deletion, and the ticket would let that write through.
        """
        url_before = self._driver.url
        page = await self._finder.look()
        is_at_hand = page.has_form and self._is_own(page)
        if not is_at_hand:
            await self._load(self._credential.url)
        elif may_be_signed_in or self._driver.plan.allows_anywhere("script"):
            await self._load(url_before)  # The agent may have brought another form onto the page.

        patience = VERDICT_PATIENCE if may_be_signed_in else FORM_PATIENCE
        page = await self._finder.wait_for(lambda page: page.has_form or page.offers_sign_out, patience)
        if self._asks_for_sign_in(page, may_be_signed_in):
            return page
        if not (page.offers_sign_out or (may_be_signed_in and not page.has_form and page.status < 500)):
            raise ActionError(
                f"There is no sign-in form from {self._credential.origin} at {self._driver.url}. "
                "Store the credential with the `--url` of the page that asks for the password."
            )
        if not is_at_hand and url_before != self._driver.url and self._oversight.policy.site_for(url_before):
            self.summary = (await self._driver.navigate(url_before)).summary
        return None

    async def reach_password(self, first: LoginPage) -> LoginPage:
        """Gets past a page that asks for the user name alone."""
        if first.password:
            return first
        if not self._credential.username:  # A ticket for no name would fit any request.
            raise ActionError(
                f"{self._credential.origin} asks for a user name. Store the credential with `--username`."
            )
        await self._enter_username(first)
        await self._issue(Ticket(self._credential.recipient, self._credential.username))
        await self._submit(first)
        page = await self._finder.wait_for(lambda page: page.password or page.refuses, FORM_PATIENCE)
        if not page.password:
            raise ActionError(f"{self._credential.origin} asked for no password. {self._why_stuck()}")
        return page

    async def complete(self, first: LoginPage, form: LoginPage) -> None:
        """Sends the password, and a code if the site asks for one. Raises unless the site takes them."""
        await self._send_password(form)
        page = await self._verdict(first, form, "credential")
        if page.code:
            await self._send_code(page)
            await self._verdict(first, page, "one-time code for")
        if (refused := self.requests.refused) and refused.is_navigation and refused.cause != Cause.UNLISTED:
            raise ActionError(f"Signing in did not finish. {self._why_stuck()}")

    def _asks_for_sign_in(self, page: LoginPage, may_be_signed_in: bool) -> bool:
        """The stored address may lead on to a signed-in page with a password field for something else."""
        if page.offers_sign_out:
            return bool(page.username) and self._is_own(page)
        return page.has_form and (bool(page.username) or self._is_own(page) or not may_be_signed_in)

    def _is_own(self, page: LoginPage) -> bool:
        """Whether this is the page that the operator stored, and not one that the agent chose."""
        start = self._driver.plan.base_url
        is_provider = start is None or parse_url(start).origin != self._credential.origin
        # A query may choose another form, as in `?do=register`. Single sign-on keeps its state there.
        return any(
            _is_at(url, self._credential.url, query_may_grow=page.was_redirected or is_provider)
            for url in filter(None, (page.url, self._driver.url))
        )

    async def _load(self, url: str) -> None:
        stays_in_document = "#" in url and url.partition("#")[0] == self._driver.url.partition("#")[0]
        self.summary = (await self._driver.navigate(url)).summary
        if stays_in_document:
            self.summary = (await self._driver.navigate("reload")).summary

    async def _enter_username(self, form: LoginPage) -> None:
        if form.username and self._credential.username:
            await self._driver.fill(form.username, self._credential.username)

    async def _send_password(self, form: LoginPage) -> None:
        credential = self._credential
        assert form.password and credential.password
        await self._enter_username(form)
        if credential.mode == "typed":
            typed, ticket = credential.password, Ticket(credential.recipient, None, None, form.password_name)
        else:
            typed = _placeholder(form.password_length)
            encoding = _form_encoding(form.encoding)
            ticket = Ticket(credential.recipient, typed, credential.password, form.password_name, encoding)
            self._oversight.add_secret(typed)  # So that the model can't learn it from the page.
        await self._driver.fill(form.password, typed, secret=True)
        await self._issue(ticket)  # Only now, since a page may post each keystroke.
        await self._submit(form)
        if credential.mode == "swap" and not self.requests.has_left:
            raise self._password_not_sent()

    async def _send_code(self, form: LoginPage) -> None:
        code = await self._get_code()
        self._oversight.add_secret(code)
        is_split = len(form.code) > 1
        if is_split and len(code) != len(form.code):
            raise ActionError(f"The site wants {len(form.code)} characters, and the code has {len(code)}.")
        await self._issue(Ticket(self._credential.recipient, code))
        try:
            for box, part in zip(form.code, code if is_split else [code], strict=True):
                self.summary = await self._driver.fill(box, part, secret=True)
        except ActionError:
            if not self.requests.has_left:
                raise
        await self._submit(form)
        if not self.requests.has_left:
            raise ActionError(f"The one-time code was not sent. {self._why_stuck()}")

    async def _issue(self, ticket: Ticket) -> None:
        self.requests.begin_step()
        await self._oversight.tell_gate(ticket)

    async def _submit(self, form: LoginPage) -> None:
        if self.requests.has_left:  # Many forms send a code as its last digit is typed.
            return
        try:
            self.summary = await (
                self._driver.click(form.submit) if form.submit else self._driver.press("Enter")
            )
        except ActionError as error:
            if not (self.requests.has_left or self.requests.refused):
                raise
            self.summary = str(error)  # The gate knows better what became of it.
        await self.requests.left_within(VERDICT_PATIENCE)

    async def _verdict(self, first: LoginPage, sent: LoginPage, what: str) -> LoginPage:
        """The page that follows a form which the site took."""
        status = await self._status()

        def asks_again(page: LoginPage) -> bool:
            if page.password:
                return page.password_name == sent.password_name or page.password_name == first.password_name
            if page.code:
                return bool(sent.code)
            return bool(page.username) and not first.password and page.username_name == first.username_name

        def is_unchanged(page: LoginPage) -> bool:
            return (page.password, page.code) == (sent.password, sent.code)  # The very same fields.

        def is_clear(page: LoginPage) -> bool:
            if is_unchanged(page):
                return status in REFUSING_STATUSES and not self._expects_code
            may_draw_code = self._expects_code and not sent.code and page.url and not page.offers_sign_out
            is_waiting = (page.hands_on and not self.requests.refused) or may_draw_code
            return bool(page.code or page.has_form or page.refuses) or not is_waiting

        page = await self._finder.wait_for(is_clear, VERDICT_PATIENCE)
        # A page may keep its form up for a while, under the words "Signed in, redirecting".
        if 200 <= status < 400 and is_unchanged(page) and not page.refuses:
            page = await self._finder.wait_for(is_clear, FORM_PATIENCE)
        if page.code and not sent.code:  # Some sites ask for it with a 401.
            return page
        if asks_again(page) and self.requests.refused and not self.requests.has_left:
            raise self._password_not_sent()
        if status >= 400 or page.status in REFUSING_STATUSES or page.refuses or asks_again(page):
            raise Rejected(self._credential, f"{self.summary} {self.requests.explain_refusal()}", what)
        return page

    async def _status(self) -> int:
        """How the site answered the form. Raises if that says nothing about the credential."""
        if not self.requests.has_left:
            return 0
        answer = await self.requests.answer(ANSWER_PATIENCE)
        if answer and answer.status and answer.status < 500 and answer.status not in _ASKS_FOR_PATIENCE:
            return answer.status
        why = (answer.error or f"it answered {answer.status}") if answer else "it did not answer"
        raise ActionError(f"Signing in did not finish: {self._oversight.scrub(why)}. Try again later.")

    def _password_not_sent(self) -> ActionError:
        refused, advice = self.requests.refused, ""
        origin = parse_url(refused.url).origin if refused and refused.cause == Cause.SIGN_IN else None
        if origin not in {None, self._credential.recipient}:
            advice = f"If you know {origin} to be the site's own, store the credential with `--posts-to`."
        elif self._credential.mode == "swap":
            advice = "If the page hashes or encodes the password, store the credential with `--mode typed`."
        return ActionError(f"The password was not sent. {self._why_stuck()} {advice}".strip())

    def _why_stuck(self) -> str:
        return self._oversight.scrub(self.requests.explain_refusal()) or self.summary


def _is_at(url: str, stored: str, *, query_may_grow: bool) -> bool:
    here, there = parse_url(url), parse_url(stored)
    query, stored_query = (set(parse_qsl(each.query, keep_blank_values=True)) for each in (here, there))
    route, stored_route = (each.partition("#")[2].partition("?")[0] for each in (url, stored))
    return (
        (here.origin, here.path) == (there.origin, there.path)
        and (query >= stored_query if query_may_grow else query == stored_query)
        and stored_route in {route, ""}
    )


def _placeholder(max_length: int | None) -> str:
    """It passes the usual checks of a form, and reads the same in every encoding."""
    length = min(_PLACEHOLDER_LENGTH, max_length or _PLACEHOLDER_LENGTH)
    return "Cx7" + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length - 3))


def _form_encoding(label: str) -> str:
    """Python's name for it. As in a browser, what is unknown or no superset of ASCII means UTF-8."""
    try:
        return codecs.lookup(label).name if "=".encode(label) == b"=" else "utf-8"
    except (LookupError, ValueError):
        return "utf-8"
