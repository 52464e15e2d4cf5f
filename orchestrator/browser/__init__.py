"""The browser, as steps and the model use it. Only `toolset` imports the SDK."""

from orchestrator.browser.driver import Driver

__all__ = ["Driver"]
