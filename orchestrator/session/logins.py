"""A run's credentials: taken from the vault, given to the gate, and used at most twice each."""

import base64
from collections import Counter

from orchestrator.approval.approval import Approver
from orchestrator.browser.driver import Driver
from orchestrator.browser.login_state import LoginState
from orchestrator.errors import ActionError, RunEnded, SetupError
from orchestrator.job import Plan
from orchestrator.session.oversight import Oversight
from orchestrator.session.sign_in import FormSignIn, PasswordRejected
from orchestrator.session.traffic import Traffic
from orchestrator.settings import Settings
from orchestrator.text import printable
from orchestrator.vault import Credential, Vault
from proxy_addons.messages import Protect, SigningIn
from proxy_addons.policy import Verdict

MAX_ATTEMPTS = 2  # Sites often lock an account at the third.
_UNAUTHORIZED = 401


class Logins:
    def __init__(self, plan: Plan, settings: Settings) -> None:
        self._plan = plan
        self._vault = Vault(settings)
        self._credentials = {name: self._vault.get(name) for name in plan.credentials}
        self._sites = [str(site.pattern) for site in plan.policy.sites]
        self._rejections: Counter[str] = Counter()
        self._signed_in: set[str] = set()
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
            await self._protect(credential, is_presented=False)
            if credential.keep_login and (saved := self._vault.saved_login(name, self._sites)):
                self._kept[name] = await LoginState.restore(driver, saved)
                self._signed_in.add(name)
        for name, credential in self._credentials.items():
            if credential.mode == "basic":  # Without it, not even the start page opens.
                await self.sign_in(name)

    async def sign_in(self, name: str) -> str:
        if name not in self._credentials:
            raise ActionError(f"This job has no credential '{printable(name)}'. List it under `credentials`.")
        credential = self._credentials[name]
        await self._oversight.permit("navigate", f"sign_in {name}", credential.url)
        try:
            summary = await self._attempt(credential)
        except ActionError as error:
            self._oversight.record("sign_in", name=name, origin=credential.origin, error=str(error))
            self._rejections[name] += isinstance(error, PasswordRejected)
            if self._rejections[name] >= MAX_ATTEMPTS:
                raise self._oversight.end(
                    RunEnded(f"{error} No more tries, so that the account does not lock.")
                ) from None
            raise
        self._oversight.record("sign_in", name=name, origin=credential.origin, error=None)
        self._signed_in.add(name)
        return f"Signed in as {credential.username or name}. {summary}".strip()

    async def save(self) -> None:
        """Keep the logins that are to be kept, with any tokens that the site has renewed."""
        for name, state in self._kept.items():
            self._vault.save_login(name, self._sites, await state.capture())

    async def _attempt(self, credential: Credential) -> str:
        if credential.mode == "basic" or credential.password is None:
            return await self._present(credential)
        state = (
            await LoginState.before_signing_in(self._driver, credential.origin)
            if credential.keep_login
            else None
        )
        form = FormSignIn(credential, self._driver, self._oversight, self._traffic, self._approver)
        self._traffic.refused_while_signing_in = []
        await self._oversight.tell_gate(SigningIn(True))
        try:
            summary = await form.run(may_be_signed_in=credential.name in self._signed_in)
        finally:
            self._traffic.refused_while_signing_in = None
            await self._oversight.tell_gate(SigningIn(False))
        if state and form.has_sent_password:
            self._kept[credential.name] = state
            self._vault.forget_login(credential.name)  # So that its time starts again.
            await self.save()
        return summary

    async def _present(self, credential: Credential) -> str:
        """HTTP Basic and client certificates, which the gate presents by itself."""
        await self._protect(credential, is_presented=True)
        arrival = await self._driver.navigate(credential.url)
        if arrival.status == _UNAUTHORIZED:
            await self._protect(credential, is_presented=False)
            raise PasswordRejected(credential, "")
        return arrival.summary

    async def _protect(self, credential: Credential, *, is_presented: bool) -> None:
        header = f"Basic {_basic(credential)}" if is_presented and credential.mode == "basic" else None
        await self._oversight.tell_gate(
            Protect(credential.origin, _secrets(credential), header, credential.client_certificate)
        )


def _secrets(credential: Credential) -> list[str]:
    if credential.password is None:
        return []
    return [credential.password, _basic(credential)] if credential.mode == "basic" else [credential.password]


def _basic(credential: Credential) -> str:
    return base64.b64encode(f"{credential.username or ''}:{credential.password}".encode()).decode()
