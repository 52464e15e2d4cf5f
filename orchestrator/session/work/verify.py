"""A job's `verify`, checked against the page and the gate's record, never against the model's word."""

from collections.abc import Sequence

from orchestrator.approval.case import Case, was_accepted
from orchestrator.browser.driver import Driver
from orchestrator.job import Plan
from orchestrator.job.checks import DownloadsCheck, SentCheck, TextCheck, UrlCheck, Verification


async def failed_checks(plan: Plan, driver: Driver, cases: Sequence[Case]) -> list[str]:
    checks = plan.verify
    if not checks and plan.key is not None and plan.can_write:
        # Success marks the key for good, so work that was never sent would never be tried again.
        checks = (SentCheck(None, 1, "a job with a `key` and no `verify` must send a write"),)
    return [
        f"{check.where}: {problem}" for check in checks if (problem := await _problem(check, driver, cases))
    ]


async def _problem(check: Verification, driver: Driver, cases: Sequence[Case]) -> str | None:
    match check:
        case TextCheck() if not await driver.has_text(check.text, wait=True):
            return f'the page does not show "{check.text}"'
        case UrlCheck() if not check.pattern.matches(driver.url):
            return f"the page is at {driver.url}, not at {check.pattern}"
        case SentCheck() if (count := sum(_counts(check, case) for case in cases)) < check.count:
            return f"the site accepted {count} of {check.count} writes" + (
                f" like {check.rule}" if check.rule else ""
            )
        case DownloadsCheck() if (count := len(driver.downloads)) < check.count:
            return f"{count} of {check.count} files were downloaded"
    return None


def _counts(check: SentCheck, case: Case) -> bool:
    return was_accepted(case.write) and (check.rule is None or str(check.rule) in case.held.fits)
