"""Watches Claude do a task, or the rest of one whose steps no longer fit, and saves that as a routine."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.agent import HostTool
from orchestrator.errors import CordonError
from orchestrator.job import Job, steps
from orchestrator.job.steps import Step, captured_names, every_step
from orchestrator.routine import files
from orchestrator.routine.guard import WriteGuard
from orchestrator.routine.learner import learn
from orchestrator.routine.recorder import Recorder
from orchestrator.routine.runner import StepFailed, StepRunner
from orchestrator.routine.trail import LEARNED, CannotLearn
from orchestrator.routine.writer import step_lines
from orchestrator.session.session import Session
from orchestrator.session.work.tools import object_schema
from orchestrator.text import shorten

_LEARNING = (
    "What you do is recorded, to be repeated later for other inputs with no model. So act on references, "
    "enter values exactly as given, treat each row of a list alike, go on to a list's last page, and use "
    "capture_value and capture_table for the result. If a choice or a result takes judgement, comparison or "
    "arithmetic, call needs_judgement, and still finish the task."
)
_RESUMING = (
    "Fixed steps began this task, and stopped at one that no longer fits the page. The report below says "
    "which. Go on from there, and do not redo what is done. Each write that it lists has been sent: never "
    "send it again."
)
_MOST_STEPS_TOLD = 4000  # Characters.


class Lesson:
    def __init__(self, job: Job, session: Session, guard: WriteGuard) -> None:
        self.recorder = Recorder(session.driver, guard)
        self.captured: dict[str, Any] = {}
        self.note = _LEARNING
        self._job, self._session, self._guard = job, session, guard
        self._done: list[Step] | None = None  # For a repair, the steps that still fit.

    def resume(self, failure: StepFailed, runner: StepRunner) -> str:
        """Makes this a repair. Returns the report for Claude, which holds text from pages."""
        written, driver = self._session.plan.steps, self._session.driver
        self._done, ahead = list(written[: runner.steps_done]), written[runner.steps_done :]
        sent = self._guard.hand_over(
            self._session.traffic.desk.cases,
            has_writes_ahead=any(step.sends for step in every_step(ahead[runner.has_sent_in_step :])),
        )
        # What a loop had gathered when it stopped is only a part.
        self.captured |= {name: runner.result[name] for name in runner.result.keys() - captured_names(ahead)}
        self.note = f"{_RESUMING}\n\n{_LEARNING}"
        if runner.has_sent_in_step or (ahead[0] is not failure.step and runner.has_acted_in_step):
            self.recorder.trail.objection = (
                "the steps stopped halfway through a loop or a write. Run `cordon learn`"
            )
        writes = [f"- {case.write.method} {case.write.url} {dict(case.write.fields)}" for case in sent]
        return "\n".join(
            [
                f"{driver.url} — {driver.title}",
                "Steps done:",
                shorten("\n".join(step_lines(self._done)), _MOST_STEPS_TOLD) or "none",
                f"Stopped at {failure}",
                "Writes sent:",
                *(shorten(line, 1000) for line in writes or ["none"]),
                f"Files saved: {', '.join(file.path.name for file in driver.downloads) or 'none'}",
                f"Fields of the result that are captured: {', '.join(self.captured) or 'none'}",
            ]
        )

    def tools(self, usual: Sequence[HostTool]) -> list[HostTool]:
        """The usual tools, of which those that act are recorded, and one more."""
        reason = object_schema(reason={"type": "string", "description": "What could not be done by rote."})
        description = "Say that this task can't be repeated without a model. Then go on with it."
        own = {tool.name: tool for tool in usual}

        async def sign_in(given: dict[str, Any]) -> str:
            async with self.recorder.noting(steps.SignIn(given["credential"], where=LEARNED)):
                return await own["sign_in"].run(given)

        async def hand_over(given: dict[str, Any]) -> str:
            self.recorder.trail.objection = "it needed a person"
            return await own["hand_over"].run(given)

        async def needs_judgement(given: dict[str, Any]) -> str:
            self.recorder.trail.objection = (
                f'Claude says that it needs judgement: "{shorten(given["reason"], 300)}"'
            )
            return "Noted."

        recorded = {"sign_in": sign_in, "hand_over": hand_over}
        return [
            *(replace(tool, run=recorded.get(tool.name, tool.run)) for tool in usual),
            HostTool("needs_judgement", description, reason, needs_judgement),
        ]

    async def conclude(self, result: Any) -> tuple[Path | None, str]:
        """The file, if one could be written, and a sentence for the user."""
        job, session, is_repair = self._job, self._session, self._done is not None
        path = files.repair_path(job) if is_repair else files.routine_path(job)
        try:
            learned = learn(job, session.plan, await self.recorder.finish(), result, self._done or ())
            text = files.routine_text(job, learned)
            if session.record.redactor.scrub(text) != text:
                raise CannotLearn("its steps would hold a secret")
            earlier = files.save(path, text, keep_earlier_in=session.run_dir)
        except Exception as why:  # The work is done, perhaps with a write. Not even a bug may undo that.
            cause = str(why).rstrip(".") if isinstance(why, CordonError) else repr(why)
            if is_repair:
                return None, f"The steps no longer fit, and could not be repaired: {cause}."
            return (
                None,
                f"This task can't become a routine: {cause}. `cordon run` goes on using Claude.",
            )
        if not is_repair:
            kept = f" The one before is now {earlier}." if earlier else ""
            return path, f"Wrote {path}. Read it: `cordon run` now follows it, with no model.{kept}"
        place = (
            f"put its steps in {job.path.name}"
            if job.steps
            else f"rename it to {files.routine_path(job).name}"
        )
        return path, f"The steps no longer fit. Review {path}, then {place}."
