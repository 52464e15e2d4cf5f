"""Keeps the parts of mitmproxy that the gate never runs from being imported: half of its load."""

import importlib.util
import sys
from types import ModuleType

_UNUSED = (
    "aioquic.h3.connection",
    "aioquic.tls",
    "mitmproxy.proxy.layers.dns",
    "mitmproxy.proxy.layers.http._http3",
    "mitmproxy.proxy.layers.quic",
    "ruamel.yaml",
    "ruamel",
)


class _Absent(ModuleType):
    """Whatever is imported from it is a class that can't be used."""

    def __getattr__(self, name: str) -> "type[_Unusable]":
        if name.startswith("__"):
            raise AttributeError(name)
        return _Unusable


class _Unusable:
    def __init__(self, *_: object) -> None:
        raise NotImplementedError("the gate speaks no QUIC and no DNS")


def leave_out_unused() -> None:
    sys.modules.update({name: _Absent(name) for name in _UNUSED})
    # This package imports every addon, and Flask and LDAP with them. Its modules load without it.
    addons = importlib.util.find_spec("mitmproxy.addons")
    assert addons
    sys.modules[addons.name] = importlib.util.module_from_spec(addons)
