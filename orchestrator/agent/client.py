"""The SDK's client, set up from the environment."""

import os
from typing import TYPE_CHECKING

from orchestrator.errors import SetupError

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic


def has_api_key() -> bool:
    """Whether the environment holds a key. `make_client` also finds the SDK's profiles and federation."""
    return bool(os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN"))


def make_client() -> "AsyncAnthropic":
    import anthropic
    import httpx2

    bad_url = SetupError("ANTHROPIC_BASE_URL is not an http:// or https:// URL. Correct it, or unset it.")
    try:
        client = anthropic.AsyncAnthropic()
    except anthropic.AnthropicError as error:
        raise SetupError(f"The credentials for Claude could not be loaded: {error}") from error
    except httpx2.InvalidURL as error:
        raise bad_url from error
    key = client.api_key or client.auth_token or ""
    if not key and client.credentials is None:
        raise SetupError(
            "A job with a `task` needs Claude, and no API key is set. "
            "Set ANTHROPIC_API_KEY, or write the job as `steps`, which need no model."
        )
    # Left to the HTTP client, this fails with an error that quotes the key.
    if not all("!" <= char <= "~" for char in key):
        raise SetupError("The API key holds a space, line break or other stray character. Set it again.")
    if client.base_url.scheme not in {"http", "https"}:
        raise bad_url
    return client
