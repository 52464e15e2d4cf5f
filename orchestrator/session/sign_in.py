"""Signing in through a site's own form, a page at a time: user name, password, one-time code."""

import asyncio
import secrets
import string

from orchestrator.approval.approval import Approver
from orchestrator.browser.driver import Driver
from orchestrator.browser.login_form import LoginForm, find_login_form
from orchestrator.errors import ActionError
from orchestrator.session.codes import one_time_code
from orchestrator.session.notices import brief
from orchestrator.session.oversight import Oversight
from orchestrator.session.traffic import Traffic
from orchestrator.vault import Credential
from proxy_addons.messages import Ticket
from proxy_addons.policy import parse_url

FORM_PATIENCE = 5.0  # Seconds for a script to draw the next form.
REJECTION_PATIENCE = 2.0  # Seconds for a form that was accepted to go away.
_LOOK_EVERY = 0.1
_PLACEHOLDER_LENGTH = 16


class PasswordRejected(ActionError):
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
        traffic: Traffic,
        approver: Approver | None,
    ) -> None:
        self._credential = credential
        self._driver = driver
        self._oversight = oversight
        self._traffic = traffic
        self._approver = approver
        self._summary = ""
        self.has_sent_password = False

    async def run(self, *, may_be_signed_in: bool) -> str:
        """Returns what the page shows afterwards."""
        form = await self._first_form(may_be_signed_in)
        if form is None:
            return self._summary
        if not form.password:
            await self._enter_username(form)
            await self._submit(form, Ticket(self._credential.origin, self._credential.username))
            form = await self._form_within(FORM_PATIENCE, wants_password=True)
            if form is None:
                raise ActionError(f"{self._credential.origin} asked for no password. {self._why_stuck()}")
        await self._send_password(form)
        if form := await self._form_after(form):
            if not form.code:
                raise PasswordRejected(self._credential, self._summary)
            await self._send_code(form)
            if await self._form_after(form):
                raise PasswordRejected(self._credential, self._summary, "one-time code for")
        if any(is_navigation for _, _, is_navigation in self._traffic.refused_while_signing_in or ()):
            raise ActionError(f"Signing in did not finish. {self._why_stuck()}")
        return self._summary

    async def _first_form(self, may_be_signed_in: bool) -> LoginForm | None:
        # Once signed in, a password field could be anything, such as "confirm this deletion". Only the
        # credential's own page is trusted then. Before, the page at hand may hold single sign-on's state.
        credential = self._credential
        form = None if may_be_signed_in else await self._look()
        if form and (form.password or (form.username and form.path == parse_url(credential.url).path)):
            return form
        self._summary = (await self._driver.navigate(credential.url)).summary
        if may_be_signed_in:
            form = await self._look()
            return form if form and (form.password or form.path == parse_url(credential.url).path) else None
        if form := await self._form_within(FORM_PATIENCE, wants_password=False):
            return form
        raise ActionError(
            f"There is no sign-in form from {credential.origin} at {self._driver.url}. "
            "Store the credential with the `--url` of the page that asks for the password."
        )

    async def _enter_username(self, form: LoginForm) -> None:
        if form.username and self._credential.username:
            await self._driver.fill(form.username, self._credential.username)

    async def _send_password(self, form: LoginForm) -> None:
        credential = self._credential
        assert form.password and credential.password
        await self._enter_username(form)
        if credential.mode == "typed":
            typed, ticket = credential.password, Ticket(credential.origin, None)
        else:
            typed = _placeholder(form.password_length)
            ticket = Ticket(credential.origin, typed, credential.password, form.password_name)
            self._oversight.add_secret(typed)  # So that the model can't learn it from the page.
        await self._driver.fill(form.password, typed, secret=True)
        self.has_sent_password = await self._submit(form, ticket)
        if not self.has_sent_password:
            raise ActionError(
                f"The password was not sent. {self._why_stuck()} If the page hashes or encodes it, "
                "store the credential with `--mode typed`."
            )

    async def _send_code(self, form: LoginForm) -> None:
        code = await one_time_code(
            self._credential, self._approver, self._oversight, self._driver.plan.approval.wait
        )
        self._oversight.add_secret(code)
        is_split = len(form.code) > 1
        if is_split and len(code) != len(form.code):
            raise ActionError(f"The site wants {len(form.code)} characters, and the code has {len(code)}.")
        used_before = self._traffic.tickets_used
        ticket = Ticket(self._credential.origin, code)
        await self._oversight.tell_gate(ticket)
        for box, part in zip(form.code, code if is_split else [code], strict=True):
            try:
                self._summary = await self._driver.fill(box, part, secret=True)
            except ActionError:
                if self._traffic.tickets_used == used_before:
                    raise
        # Many forms send the code as its last digit is typed.
        if self._traffic.tickets_used == used_before and not await self._submit(form, ticket):
            raise ActionError(f"The one-time code was not sent. {self._why_stuck()}")

    async def _submit(self, form: LoginForm, ticket: Ticket) -> bool:
        """Whether a request left on the ticket."""
        used_before = self._traffic.tickets_used
        await self._oversight.tell_gate(ticket)
        self._summary = await (
            self._driver.click(form.submit) if form.submit else self._driver.press("Enter")
        )
        return self._traffic.tickets_used > used_before

    async def _form_within(self, seconds: float, *, wants_password: bool) -> LoginForm | None:
        for _ in range(int(seconds / _LOOK_EVERY)):
            if (form := await self._look()) and (form.password or (form.username and not wants_password)):
                return form
            await asyncio.sleep(_LOOK_EVERY)
        return None

    async def _form_after(self, sent: LoginForm) -> LoginForm | None:
        """The form that still asks for a password or a code, if there is one."""
        for _ in range(int(REJECTION_PATIENCE / _LOOK_EVERY)):
            form = await self._look()
            if form is None or not (form.password or form.code):
                return None
            if (form.password, form.code) != (sent.password, sent.code):
                break  # A new one, so the site has answered.
            await asyncio.sleep(_LOOK_EVERY)
        return form

    async def _look(self) -> LoginForm | None:
        credential = self._credential
        expects_code = bool(credential.totp_secret or credential.code_command)
        return await find_login_form(self._driver, credential.origin, expects_code=expects_code)

    def _why_stuck(self) -> str:
        if not self._traffic.refused_while_signing_in:
            return self._summary
        method, url, _ = max(self._traffic.refused_while_signing_in, key=lambda refused: refused[2])
        return (
            f"{brief(method, url.partition('?')[0])} was refused. If it is part of signing in, "
            f"add `sign_in: [{method} {parse_url(url).path}]` to its site."
        )


def _placeholder(max_length: int | None) -> str:
    """It passes the usual checks of a form, and reads the same in every encoding."""
    length = min(_PLACEHOLDER_LENGTH, max_length or _PLACEHOLDER_LENGTH)
    return "Cx7" + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length - 3))
