"""Tells the operator's destinations how work ended. A message holds no input but the key, and no result."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

import tenacity

from orchestrator.errors import SetupError, Status
from orchestrator.fleet.tally import MOST_EXAMPLES, Tally
from orchestrator.fleet.work import Result
from orchestrator.job import Job
from orchestrator.text import printable, shorten

if TYPE_CHECKING:
    from apprise import Apprise

_PREFIX = "CORDON_NOTIFY_"
_TRIES = 3
_LONGEST_LINE = 400
# A reason may quote a page, which must not be able to mention a whole channel or to dress up a link.
_INERT = str.maketrans("@<>[]", "＠‹›［］")

_log = logging.getLogger("cordon")


def label_of(job: Job) -> str:
    return job.name or job.path.name


def check_destinations(job: Job) -> None:
    for name in job.notify.to if job.notify else ():
        _destination(name, job)


def tell(job: Job, result: Result) -> None:
    """Of one run."""
    digest = Digest()
    digest.add(job, label_of(job), result)
    digest.send()


class Digest:
    """One message a destination, on the jobs that name it, if a row ended as its job's `when` says."""

    def __init__(self) -> None:
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._jobs: dict[str, dict[str, Job]] = defaultdict(dict)
        self._wanted: dict[str, set[Status]] = defaultdict(set)

    def add(self, job: Job, label: str, result: Result) -> None:
        if not job.notify:
            return
        for name in job.notify.to:
            self._tallies[name].add(label, result)
            self._jobs[name][label_of(job)] = job
            self._wanted[name] |= job.notify.when & {result["status"]}

    def send(self) -> None:
        """Blocks. A message that can't be delivered is logged, and changes no outcome."""
        for name, tally in self._tallies.items():
            if wanted := self._wanted[name]:
                title = _inert(f"Cordon: {', '.join(self._jobs[name])}: {tally}")
                try:
                    destination = _destination(name, next(iter(self._jobs[name].values())))
                    _deliver(destination, name, title, "\n".join(map(_inert, _lines(tally, wanted))))
                except SetupError as error:
                    _log.error("%s", error)


def _lines(tally: Tally, wanted: set[Status]) -> Iterable[str]:
    for status in filter(wanted.__contains__, tally.statuses):
        for row in (row for row in tally.examples if row.status is status):
            run = f" (run {row.run_id})" if row.run_id else ""
            yield f"{row.label}: {status}{run}. {row.reason}".strip()
        if (more := tally.counts[status] - MOST_EXAMPLES) > 0:
            yield f"And {more:,} more {status}."
    if tally.cost:
        yield f"Cost: ${tally.cost:.2f}"


def _inert(text: str) -> str:
    return printable(shorten(text, _LONGEST_LINE)).translate(_INERT)


def _destination(name: str, job: Job) -> "Apprise":
    variable = _PREFIX + name.upper()
    if not (urls := os.environ.get(variable, "").split()):
        raise SetupError(
            f"{job.places['notify']}: there is no destination '{name}'. "
            f"Set {variable} to an Apprise URL, such as mailtos://user:password@example.com."
        )
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").disabled = True  # Its messages quote URLs, which hold tokens.
    destination = Apprise(asset=AppriseAsset(app_id="Cordon", app_desc="Cordon", async_mode=False))
    if not all(map(destination.add, urls)):
        raise SetupError(f"{variable} is not an Apprise URL. Write it like slack://TOKEN/CHANNEL.")
    return destination


def _deliver(destination: "Apprise", name: str, title: str, body: str) -> None:
    from apprise import Apprise, NotifyFormat

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda delivered: not delivered),
        stop=tenacity.stop_after_attempt(_TRIES),
        wait=tenacity.wait_exponential(),
        retry_error_callback=lambda _: False,
    )
    for service in destination:  # One by one, so that a retry repeats nothing that has arrived.
        if not retrying(Apprise(service).notify, body, title, body_format=NotifyFormat.TEXT):
            _log.error(
                "A notification to '%s' (%s) could not be delivered: %s", name, service.service_name, title
            )
