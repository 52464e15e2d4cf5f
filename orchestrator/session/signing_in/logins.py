"""A run's credentials: taken from the vault, given to the gate, and used at most twice each."""

import base64
import functools
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from orchestrator.approval.approval import Approver
from orchestrator.browser.driver import Driver
from orchestrator.browser.login_state import LoginState
from orchestrator.errors import ActionError, RunEnded, SetupError, Status
from orchestrator.job import Plan
from orchestrator.session.gatekeeping.traffic import Traffic
from orchestrator.session.oversight import Oversight
from orchestrator.session.signing_in.codes import one_time_code
from orchestrator.session.signing_in.sign_in import REFUSING_STATUSES, FormSignIn, Rejected
from orchestrator.session.signing_in.sign_in_requests import SignInRequests
from orchestrator.settings import Settings
from orchestrator.text import printable
from orchestrator.vault import Credential, Vault
from proxy_addons.messages import FromGate, Protect, SigningIn
from proxy_addons.policy import Verdict

MAX_TRIES = 2  # Sites often lock an account at the third.
_NO_MORE_TRIES = "No more tries, so that the account does not lock."


class Logins:
    def __init__(self, plan: Plan, settings: Settings) -> None:
        self._plan = plan
        self._vault = Vault(settings)
        self._credentials = {name: self._vault.get(name) for name in plan.credentials}
        self._sites = [str(site.pattern) for site in plan.policy.sites]
        self._tries: Counter[str] = Counter()
        self._signed_in: set[str] = set()
        self._just_restored: set[str] = set()
        self._kept: dict[str, LoginState] = {}
        for credential in self._credentials.values():
            if (decision := plan.policy.decide_navigation(credential.url)).verdict is Verdict.BLOCKED:
                raise SetupError(
                    f"The credential '{credential.name}' signs in at {printable(credential.url)}, "
                    f"which this job can't open: {decision.reason}."
                )

    def secrets(self) -> list[str]:
        found = (
            secret for each in self._credentials.values() for secret in (each.totp_secret, *_secrets(each))
        )
        return list(filter(None, found))

    async def prepare(
        self, driver: Driver, oversight: Oversight, traffic: Traffic, approver: Approver | None
    ) -> None:
        self._driver, self._oversight, self._traffic, self._approver = driver, oversight, traffic, approver
        for name, credential in self._credentials.items():
            for origin in {credential.origin, credential.recipient}:
                await oversight.tell_gate(replace(_protection(credential), origin=origin))
            if credential.keep_login and (saved := self._vault.saved_login(name, self._sites)):
                self._kept[name] = await LoginState.restore(driver, saved)
                self._signed_in.add(name)
                self._just_restored.add(name)
        for name, credential in self._credentials.items():
            if credential.mode == "basic":  # Without it, not even the start page opens.
                await self.sign_in(name)

    async def sign_in(self, name: str) -> str:
        if name not in self._credentials:
            raise ActionError(f"This job has no credential '{printable(name)}'. List it under `credentials`.")
        credential = self._credentials[name]
        await self._oversight.permit("navigate", f"sign_in {name}", credential.url)
        has_form = credential.mode != "basic" and (credential.password or not credential.client_certificate)
        tries_before = self._tries[name]
        record = functools.partial(
            self._oversight.record,
            "sign_in",
            name=name,
            username=credential.username,
            origin=credential.recipient,
        )
        try:
            summary = await (self._through_form(credential) if has_form else self._present(credential))
        except (ActionError, RunEnded) as error:
            record(tries=self._tries[name], error=str(error), rejected=isinstance(error, Rejected))
            if isinstance(error, ActionError) and tries_before < self._tries[name] == MAX_TRIES:
                raise self._oversight.end(RunEnded(f"{error} {_NO_MORE_TRIES}")) from None
            raise
        record(tries=self._tries[name], error=None)
        self._signed_in.add(name)
        return f"Signed in as {credential.username or name}. {summary}".strip()

    def note_sign_in_by_hand(self, url: str) -> None:
        """A person has signed in, and left the browser at `url`. `sign_in` then looks before it tries."""
        for name, credential in self._credentials.items():
            if len(self._credentials) == 1 or url.startswith(f"{credential.origin}/"):
                self._just_restored.add(name)

    async def save(self) -> None:
        """Keep the logins that are to be kept, with any tokens that the site has renewed."""
        for name, state in self._kept.items():
            self._vault.save_login(name, self._sites, await state.capture())

    async def _through_form(self, credential: Credential) -> str:
        name, wait = credential.name, self._plan.approval.wait
        get_code = functools.partial(
            one_time_code, credential, self._approver, self._oversight, wait, self._vault
        )
        sign_in = FormSignIn(credential, self._driver, self._oversight, get_code)
        state = await LoginState.before_signing_in(self._driver) if credential.keep_login else None
        async with self._signing_in(sign_in.requests.hear):
            if name in self._just_restored:
                self._just_restored.remove(name)  # Later, the page may be older than the session's end.
                if await sign_in.saved_login_works():
                    return sign_in.summary
            first = await sign_in.open_form(may_be_signed_in=name in self._signed_in)
            if first is None:
                return sign_in.summary
            self._signed_in.discard(name)
            if credential.password is None:
                reason = f"'{name}' has no login that still works. Make one with `cordon login`."
                raise self._oversight.end(RunEnded(reason, Status.NEEDS_HUMAN))
            form = await sign_in.reach_password(first)
            self._count_try(name)
            await sign_in.complete(first, form)
        if state:
            state.include(credential.url, self._driver.url)
            self._kept[name] = state
            self._vault.save_login(name, self._sites, await state.capture(), is_new=True)
        return sign_in.summary

    async def _present(self, credential: Credential) -> str:
        """HTTP Basic and client certificates, which the gate presents by itself."""
        is_try = credential.mode == "basic" and credential.name not in self._signed_in
        if is_try:
            self._count_try(credential.name)
            header = f"Basic {_basic(credential)}"
            await self._oversight.tell_gate(replace(_protection(credential), authorization=header))
        requests = SignInRequests()
        async with self._signing_in(requests.hear):
            try:
                arrival = await self._driver.navigate(credential.url)
            except ActionError:
                if requests.page_status not in REFUSING_STATUSES:
                    raise
        if requests.page_status not in REFUSING_STATUSES:
            return arrival.summary
        if credential.mode == "basic" and not is_try:  # The gate has withdrawn it since.
            self._signed_in.discard(credential.name)
            return await self._present(credential)
        raise Rejected(credential, "")

    def _count_try(self, name: str) -> None:
        """Tries that seemed to work count too, since a site may not show that they failed."""
        if self._tries[name] == MAX_TRIES:
            raise self._oversight.end(
                RunEnded(
                    f"The password of '{name}' was sent twice, and the site asks again. {_NO_MORE_TRIES}"
                )
            )
        self._tries[name] += 1

    @asynccontextmanager
    async def _signing_in(self, listener: Callable[[FromGate], None]) -> AsyncIterator[None]:
        self._traffic.sign_in_listener = listener
        await self._oversight.tell_gate(SigningIn(True))
        try:
            yield
        finally:
            self._traffic.sign_in_listener = None
            await self._oversight.tell_gate(SigningIn(False))


def _protection(credential: Credential) -> Protect:
    return Protect(
        credential.origin,
        _secrets(credential),
        client_certificate=credential.client_certificate,
        is_typed=credential.mode == "typed",
    )


def _secrets(credential: Credential) -> list[str]:
    if credential.password is None:
        return []
    return [credential.password, _basic(credential)] if credential.mode == "basic" else [credential.password]


def _basic(credential: Credential) -> str:
    return base64.b64encode(f"{credential.username or ''}:{credential.password}".encode()).decode()
