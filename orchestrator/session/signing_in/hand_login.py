"""A login that a person makes in a job's browser, kept for that job's later runs."""

from dataclasses import replace
from typing import Any

from orchestrator.browser.login_form import LoginFinder
from orchestrator.browser.login_state import LoginState
from orchestrator.errors import CordonError, RunEnded, SetupError, Status
from orchestrator.job import Job
from orchestrator.outcome import Outcome
from orchestrator.session.record import new_run_id
from orchestrator.session.session import RunOptions, Session
from orchestrator.settings import Settings
from orchestrator.text import printable
from orchestrator.vault import Credential, Vault

USUAL_KEEP = 12 * 3600.0  # Seconds
_REQUEST = "Sign in, then hand the page back to save the login."


class HandLogin:
    """Call `open`, then `execute`. The vault is changed only once there is a login to keep."""

    def __init__(self, job: Job, settings: Settings, name: str | None, keep: float | None) -> None:
        self._vault = Vault(settings)
        name = _chosen(job, name)
        plan = job.plan(settings, new_run_id())
        if stored := next((one for one in self._vault.list() if one.name == name), None):
            self.credential = replace(stored, keep_login=keep or stored.keep_login or USUAL_KEEP)
        elif plan.base_url:
            self.credential = Credential(name=name, url=plan.base_url, keep_login=keep or USUAL_KEEP)
        else:
            raise SetupError(f"{job.path.name} does not say where to sign in. Give it a `start`.")
        if self.credential.mode == "basic":
            raise SetupError(f"'{name}' is for HTTP Basic, which has no login to keep. Just run the job.")
        self._sites = [site.pattern for site in plan.policy.sites]
        # A run of its own, which must not count as the job's work.
        self._job = replace(
            job, name=f"login for {job.name or job.path.name}", key=None, credentials=(), task=None
        )

    def open(self, options: RunOptions) -> None:
        self._session = Session(self._job, options)

    def cancel(self) -> None:
        self._session.ending.end(RunEnded("It was cancelled.", Status.CANCELLED))

    async def execute(self, person: str) -> Outcome:
        session = self._session
        try:
            state = await session.ending.cutting_short(self._let_sign_in(person))
            self._vault.set(self.credential)
            self._vault.save_login(self.credential.name, self._sites, state, is_new=True)
        except BaseException as error:
            outcome = await session.close(error)
            if isinstance(error, SetupError) or not isinstance(error, CordonError):
                raise
            return outcome
        return await session.close(None, summary=f"The login is saved as '{self.credential.name}'.")

    async def _let_sign_in(self, person: str) -> dict[str, Any]:
        session, helm, url = self._session, self._session.helm, self.credential.url
        assert helm
        await session.start()
        state = await LoginState.before_signing_in(session.driver)
        await session.driver.navigate(url)
        helm.first_holder, helm.invitation = person, _REQUEST
        await helm.opened()
        await helm.handed_back()
        page = await LoginFinder(session.driver, self.credential.origin, expects_code=False).look()
        if page.password and not page.offers_sign_out:
            raise RunEnded("The page still asks for a password. Sign in before you hand it back.")
        state.include(url, session.driver.stage.tabs.active.address)
        return await state.capture()


def _chosen(job: Job, name: str | None) -> str:
    if not job.credentials:
        raise SetupError(
            f"{job.path.name} has no name to keep a login under. Add `credentials: [portal]` to it."
        )
    if name in job.credentials or (name is None and len(job.credentials) == 1):
        return name or job.credentials[0]
    raise SetupError(f"Say which login it is, with --credential {printable(' or '.join(job.credentials))}.")
