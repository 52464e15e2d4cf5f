"""The policy: a request goes in, and a decision with its reason comes out. It does no I/O."""

from proxy_addons.policy.decisions import Cause, Decision, Verdict
from proxy_addons.policy.errors import PolicyError
from proxy_addons.policy.fields import Field
from proxy_addons.policy.hosts import SitePattern
from proxy_addons.policy.matchers import Matcher
from proxy_addons.policy.paths import PathPattern
from proxy_addons.policy.policy import Policy
from proxy_addons.policy.request import Request, replace_field
from proxy_addons.policy.rules import ANY_FIELDS, AnyFields, Rule
from proxy_addons.policy.sites import Access, Site
from proxy_addons.policy.urls import Url, canonical_host, parse_url

__all__ = [
    "ANY_FIELDS",
    "Access",
    "AnyFields",
    "Cause",
    "Decision",
    "Field",
    "Matcher",
    "PathPattern",
    "Policy",
    "PolicyError",
    "Request",
    "Rule",
    "Site",
    "SitePattern",
    "Url",
    "Verdict",
    "canonical_host",
    "parse_url",
    "replace_field",
]
