"""`finish` and `give_up`. A run succeeds on the host's checks, never on the model's word."""

import json
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator

from orchestrator.agent.failures import quote
from orchestrator.agent.seams import Finished, GaveUp, HostTool, Json, Verify
from orchestrator.errors import ActionError, RunEnded
from orchestrator.job import Plan
from proxy_addons.masking import MASK

_FINISH_ATTEMPTS = 3


class FinishRefused(ActionError):
    advice = (
        "The job is not finished, for the reasons above. Correct the result or look at the page again, then "
        "call finish, or call give_up. Never repeat a write to satisfy a check."
    )


class Ending:
    def __init__(self, plan: Plan, verify: Verify, captured: Mapping[str, Any] | None) -> None:
        self.finished: Finished | None = None
        self._contract, self._verify = plan.contract, verify
        self._captured = captured
        self._attempts = 0

    def tools(self) -> list[HostTool]:
        summary = {"type": "string", "description": "What you did and found, in a sentence or two."}
        reason = {"type": "string", "description": "What stopped you, and what was already done."}
        may_omit_result = self._contract.schema is None or self._captured is not None
        return [
            HostTool(
                "finish",
                "End the job as done. The host checks the result and the page, and tells you of any problem.",
                {
                    "type": "object",
                    "properties": {"result": self._result_schema(), "summary": summary},
                    "required": ["summary"] if may_omit_result else ["result", "summary"],
                },
                self._finish,
            ),
            HostTool(
                "give_up",
                "End the job as failed, when it cannot be done within its limits.",
                {"type": "object", "properties": {"reason": reason}, "required": ["reason"]},
                self._give_up,
            ),
        ]

    def _result_schema(self) -> Json:
        if (schema := self._contract.schema) is None:
            return {"description": "The data that the task asks for, if any."}
        if not Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema):
            # The API takes only this draft, and a job may use an older one.
            return {"description": f"A value that fits this JSON Schema: {json.dumps(schema)}"}
        # A field that is captured may be left out. The contract still requires it of the whole.
        left_out = {"$schema"} if self._captured is None else {"$schema", "required"}
        nested = {key: value for key, value in schema.items() if key not in left_out}
        # With an id of its own, the schema's references still point into it once it is nested.
        return {"$id": "urn:cordon:result", **nested} if '"$ref"' in json.dumps(nested) else nested

    async def _finish(self, arguments: Json) -> str:
        result, summary = arguments.get("result"), arguments.get("summary")
        if self._captured:
            result = self._contract.assemble(
                {**(result if isinstance(result, dict) else {}), **self._captured}
            )
        problems = self._result_problems(result)
        if not isinstance(summary, str):
            problems.append("`summary` must be a string.")
        if problems := problems or await self._verify():
            self._attempts += 1
            if self._attempts == _FINISH_ATTEMPTS:
                raise RunEnded(f"Claude's result did not pass the job's checks: {quote('; '.join(problems))}")
            raise FinishRefused("\n".join(problems))
        self.finished = Finished(result, str(summary))
        return "Finished."

    def _result_problems(self, result: object) -> list[str]:
        problems = list(self._contract.problems(result))
        if MASK in json.dumps(result):
            problems.append(f"The result holds {MASK}, which stands for a secret and is not a real value.")
        return problems

    async def _give_up(self, arguments: Json) -> str:
        raise GaveUp(f"Claude gave up: {quote(arguments['reason'])}")
