"""Which failures of the API are worth another try, and what the user reads about the rest."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from anthropic import AnthropicError, APIConnectionError, APIError, APIStatusError, APITimeoutError

from orchestrator.agent.seams import AccountProblem
from orchestrator.errors import RunEnded
from orchestrator.text import printable, shorten

LONGEST_WAIT = 60

# An error in the middle of a stream arrives under status 200. Its type says what it would have been.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
_ACCOUNT_PROBLEMS = {
    401: "Claude's API did not accept the key. Check ANTHROPIC_API_KEY.",
    402: "Claude's API reports a billing problem. Check the account's plan and credit.",
    403: "Claude's API does not let this key make the request. Check its workspace and model access.",
}
_RUN_PROBLEMS = {
    404: "Claude's API does not know the model {model}. Check the job's `model`, and ANTHROPIC_BASE_URL.",
    413: "The conversation is too large for Claude's API. Split the task, or lower `limits.output`.",
    429: "Claude's API is limiting this account's rate. Run fewer jobs at once, or try again later.",
    529: "Claude's API is overloaded. Try again later.",
}
# A limit that the account set for itself, and an empty balance, are 400s that only their wording marks.
_SPEND_WORDING = ("usage limit", "spend limit", "credit balance")


class BrokenReply(AnthropicError):
    """The stream ended early, or was no stream of events."""


class EndlessReply(BrokenReply):
    """The stream stayed alive for longer than any reply takes."""


def is_transient(error: BaseException | None) -> bool:
    if not isinstance(error, APIStatusError):
        return isinstance(error, APIConnectionError | BrokenReply)
    if _is_spend_limit(error) or retry_after(error) > LONGEST_WAIT:
        return False
    if (advice := error.response.headers.get("x-should-retry")) in {"true", "false"}:
        return advice == "true"
    return _status(error) in {408, 409, 429} or _status(error) >= 500


def retry_after(error: BaseException | None) -> float:
    """The seconds that the API asked to be left alone for, in any spelling that the SDK obeys, or 0."""
    if not isinstance(error, APIStatusError):
        return 0
    headers = error.response.headers
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


def explain(error: AnthropicError, model: str) -> RunEnded:
    match error:
        case APIStatusError():
            return _explain_status(error, model)
        case APITimeoutError() | EndlessReply():
            return RunEnded("Claude's API stopped answering, and the request timed out. Try again later.")
        case APIConnectionError():
            return RunEnded(
                f"The connection to Claude's API at {error.request.url.netloc.decode()} failed. "
                "Check the network, any proxy, and ANTHROPIC_BASE_URL."
            )
        case BrokenReply() | APIError():
            return RunEnded(
                "The reply from Claude's API broke off or could not be read. "
                "Check any proxy and ANTHROPIC_BASE_URL, or try again later."
            )
    return AccountProblem(f"The credentials for Claude could not be used: {quote(str(error))}")


def quote(text: str) -> str:
    """Words from the model or the API, as one short line that is safe to show."""
    return printable(shorten(" ".join(text.split()), 500))


def _explain_status(error: APIStatusError, model: str) -> RunEnded:
    status = _status(error)
    said = f" (HTTP {status}: {quote(error.api_message)})" if error.api_message else f" (HTTP {status})"
    if _is_spend_limit(error):
        return AccountProblem(f"The account has reached its spend limit for Claude. Raise it, or wait.{said}")
    if status in _ACCOUNT_PROBLEMS:
        return AccountProblem(_ACCOUNT_PROBLEMS[status] + said)
    if (wait := retry_after(error)) > LONGEST_WAIT:
        reason = f"Claude's API asked for a wait of {wait:,.0f} seconds. Try again after that."
    elif status in _RUN_PROBLEMS:
        reason = _RUN_PROBLEMS[status].format(model=model)
    elif "prompt is too long" in (error.api_message or ""):
        reason = _RUN_PROBLEMS[413]
    elif status in {408, 409} or status >= 500:
        reason = "Claude's API is failing. Try again later."
    else:
        reason = f"Claude's API rejected the request. Check that {model} supports the browser toolset."
    return RunEnded(reason + said)


def _status(error: APIStatusError) -> int:
    return _STATUS_OF_TYPE.get(error.type or "", 500) if error.status_code == 200 else error.status_code


def _is_spend_limit(error: APIStatusError) -> bool:
    if (error.error_code or "").endswith("spend_limit_reached"):
        return True
    return _status(error) == 400 and any(words in (error.api_message or "") for words in _SPEND_WORDING)
