"""Opens a site with no model and no credentials, to see what else it asks for, and drafts a job from that."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from orchestrator.audit import read_audit_log
from orchestrator.audit.exchanges import exchanges_of
from orchestrator.audit.suggestions import Need, suggest
from orchestrator.errors import ActionError, SetupError
from orchestrator.job import Job
from orchestrator.session.session import RunOptions, Session
from orchestrator.settings import Settings
from orchestrator.text import printable, shorten
from proxy_addons.policy import Access, PolicyError, SitePattern, parse_url

_DRAFT = """\
# A job for {title}. `cordon policy check {file}` says what it allows.
task: Say what this page offers.  # Replace this with the work to be done.
start: {start}

# The browser can reach these and nothing else.
#   assets: scripts, styles, images and fonts    read: pages too    write: writes too, once approved
sites:
{sites}

# With no API key, put steps in place of the task.
# steps:
#   - click: {{link: Orders}}
#   - read: {{beside: Order number}}
#     as: order_id

# To sign in, store the password first: cordon vault set NAME --url LOGIN_URL --username USER
# credentials: [NAME]

# Downloads are refused without this.
# downloads: {{types: [pdf], to: downloads}}

# What the run must return, and what must hold for it to succeed.
# result: {{order_id: string}}
# verify: [{{text: Order received}}]
"""


@dataclass(frozen=True)
class Sighting:
    title: str | None  # None if the page did not open.
    failure: ActionError | None
    wishes: list[Need]  # Sites that the page asked for, or private addresses that a listed one is at.


class Draft:
    def __init__(self, url: str, settings: Settings) -> None:
        try:
            parsed = parse_url(url.strip() if "://" in url else f"https://{url.strip()}")
            site = SitePattern.parse(parsed.origin if parsed.origin != "null" else parsed.href)
            site.check_reachable(settings.local)
        except PolicyError as error:
            raise SetupError(str(error)) from None
        if parsed.has_credentials or site.wildcard:
            raise SetupError("Give the address of one page, with no user name or password in it.")
        self.start = parsed.href.replace("{", "%7B")
        self.sites = {str(site): Need(str(site), Access.READ, is_listed=False)}
        self.declined: list[Need] = []
        self.title = parsed.host

    def text(self, file: str) -> str:
        lines = [line for need in self.sites.values() for line in need.lines()]
        if self.declined:
            lines += ["  # The page also asked for these, and was refused:"]
            lines += [f"  # {line[2:]}" for need in self.declined for line in need.lines()]
        title = printable(shorten(self.title, 60))
        return _DRAFT.format(
            title=title, file=printable(file), start=_quoted(self.start), sites="\n".join(lines)
        )

    async def look(self, settings: Settings) -> Sighting:
        """One visit, under the sites accepted so far. It is on the record like any run."""
        session = Session(Job.parse(self.text("init.yaml"), "init.yaml"), RunOptions(settings))
        title = failure = None
        try:
            await session.ending.cutting_short(session.start())
            title = (await session.ending.cutting_short(session.driver.navigate(self.start))).title
        except ActionError as error:
            failure = error
        except BaseException as error:
            await session.close(error)
            raise
        await session.close(failure)
        events = list(read_audit_log(session.run_dir))
        found = suggest(events[0], exchanges_of(events))
        return Sighting(title, failure, list(self._new(found.needs.values())))

    def _new(self, needs: Iterable[Need]) -> Iterable[Need]:
        for need in needs:
            addresses = {key: need.additions[key] for key in need.additions.keys() & {"addresses"}}
            is_declined = any(other.site == need.site for other in self.declined)
            if not is_declined and (addresses or not need.is_listed):
                # A page that writes as it loads is reporting on its visitor. That needs no leave.
                access = Access.READ if need.access is Access.WRITE else need.access
                yield replace(need, access=access, is_listed=False, additions=addresses, perhaps_reads={})


def _quoted(url: str) -> str:
    return "'" + url.replace("'", "''") + "'"
