"""Which names of fields, parameters and JSON keys say that the value is a secret."""

import re
from functools import lru_cache

_LONGEST_NAME = 100
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# Matched against the name's words in lower case, joined by spaces: `X-Api-Key` is "x api key".
_SECRET = re.compile(
    r"""
      pass\ ?(?:word|wort|wd|phrase|code) | kennwort | secret(?!ar) | token(?!s\b|iz) | [cx]srf | sectok
    | sess(?:ion)?\ ?id | signature | saml\ ?(?:response|art) | card\ ?number | verifier
    | \b(?:pwd|pw|otp|totp|jwt|cvv|cvc|hmac|bearer)\b
    | \b(?:pass|pin|auth|oauth|authorization|cookies?|session|sess|sid|sig|nonce|assertion)$
    | \b(?:pass|pin)\ (?:confirm|confirmation|repeat|again|new|old)$
    | ^(?:new|old|cur|conf|user)pass(?:wd)?$ | \bwpnonce$
    # `key` and `code` are secrets alone or after one of these words. `part_code` and `sort_key` are not.
    | (?:^|\b(?:api|app|access|private|auth|authorization|oauth|session|sess|security|signing|encryption
              |verification|verify|confirmation|activation|recovery|backup|reset|login|device|sms|mfa|fa|pin
              |one\ time|licen[cs]e|subscription|form)\ ?)(?:key|code)$
    """,
    re.VERBOSE,
)


def is_secret_name(name: str) -> bool:
    return _says_secret(name[-_LONGEST_NAME:])


@lru_cache(maxsize=4096)
def _says_secret(name: str) -> bool:
    return bool(_SECRET.search(" ".join(_WORD.findall(name)).lower()))
