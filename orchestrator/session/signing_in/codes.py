"""Where a sign-in's one-time code comes from: the TOTP secret, the operator's command, or a person."""

import asyncio
import contextlib
import os
import re
import signal
from asyncio import subprocess

from orchestrator.approval.approval import Approver
from orchestrator.errors import ActionError, RunEnded, Status
from orchestrator.session.oversight import Oversight
from orchestrator.vault import Credential, Vault

_CODE = re.compile(r"[A-Za-z0-9-]{4,32}")
_OUR_SETTINGS = ("CORDON_", "ANTHROPIC_")  # They hold keys.


async def one_time_code(
    credential: Credential, approver: Approver | None, oversight: Oversight, wait: float, vault: Vault
) -> str:
    if credential.totp_secret:
        code, delay = await asyncio.to_thread(vault.claim_code, credential)
        with oversight.clock.paused():
            await asyncio.sleep(delay)
        return code
    if credential.code_command:
        answer = await _run(credential.code_command, credential.name, wait)
    elif approver and (typed := await approver.ask(f"{credential.origin} asks for a one-time code:", wait)):
        answer = typed
    else:
        reason = (
            f"{credential.origin} asks for a one-time code, and nobody gave one. "
            f"Store '{credential.name}' with a TOTP secret or a `--code-command`."
        )
        raise oversight.end(RunEnded(reason, Status.NEEDS_HUMAN))
    code = answer.strip().replace(" ", "")
    if not _CODE.fullmatch(code):
        raise ActionError(f"What came for '{credential.name}' is not a one-time code. Give the code alone.")
    return code


async def _run(command: str, name: str, wait: float) -> str:
    # The operator stored this command in the vault. Nothing from a job or a page is put into it.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_OUR_SETTINGS)}
    process = await asyncio.create_subprocess_shell(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment, start_new_session=True
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), wait)
    except TimeoutError:
        raise ActionError(f"The code command of '{name}' gave no code within {wait:g} s.") from None
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS raises that for zombies.
            os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise ActionError(f"The code command of '{name}' exited with {process.returncode}. Try it by hand.")
    return output.decode(errors="replace")
