"""The tools that the model has beside the browser's."""

from collections.abc import Callable
from typing import Any

from orchestrator.agent import HostTool
from orchestrator.errors import RunEnded, Status
from orchestrator.job import Plan
from orchestrator.session.session import Session


def host_tools(plan: Plan, current: Callable[[], Session]) -> list[HostTool]:
    """They can be listed before there is a session: `current` is called only when one of them runs."""

    async def sign_in(given: dict[str, Any]) -> str:
        return await current().sign_in(given["credential"])

    async def read_download(given: dict[str, Any]) -> str:
        session = current()
        await session.oversight.permit("read", f"read_download {given['name']}", session.driver.url)
        return await session.driver.read_download(given["name"], int(given.get("start", 0)))

    tools = [
        HostTool(
            "hand_over",
            "Pause when only a person can go on: a CAPTCHA, a prompt on their phone, a decision "
            "that the task leaves open. If nobody is there, the run ends.",
            object_schema(reason={"type": "string", "description": "What the person should do."}),
            lambda given: _hand_over(current(), given["reason"]),
        )
    ]
    if plan.credentials:
        description = (
            "Sign in with a stored credential. It opens the sign-in page if needed and fills in everything."
        )
        credential = {"type": "string", "enum": list(plan.credentials)}
        tools.append(HostTool("sign_in", description, object_schema(credential=credential), sign_in))
    if plan.downloads:
        schema = object_schema(
            ("start",),
            name={"type": "string", "description": "The file's name."},
            start={"type": "integer", "description": "The character to start from."},
        )
        description = "Read a PDF, CSV or text file that this run has downloaded."
        tools.append(HostTool("read_download", description, schema, read_download))
    return tools


async def _hand_over(session: Session, reason: str) -> str:
    screenshot = await session.save_screenshot("hand-over")
    seen_in = f" The page is in {screenshot}." if screenshot else ""
    reply = None
    if session.approver:
        question = f'Claude needs you: "{reason}".{seen_in} Type a reply, or "stop", and press Enter:'
        asking = session.approver.ask(question, session.plan.approval.wait)
        reply = await (session.helm.invite(reason, asking) if session.helm else asking)
    if reply is None or reply.lower() == "stop":
        raise session.ending.end(
            RunEnded(f"Claude needs a person: {reason.rstrip('.')}.{seen_in}", Status.NEEDS_HUMAN)
        )
    assert session.approver
    session.record.add("hand_over", reason=reason, person=session.approver.name)
    return f"The person is done. They said: {reply}" if reply else "The person is done."


def object_schema(optional: tuple[str, ...] = (), /, **properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in properties if name not in optional],
        "additionalProperties": False,
    }
