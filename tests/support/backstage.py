"""Reaches into a session's browser, past the driver, to set a scene or to look at one."""


async def evaluate(session, expression):
    options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
    reply = await session.driver.stage.tabs.active.session.send("Runtime.evaluate", options)
    assert "exceptionDetails" not in reply, reply
    return reply["result"].get("value")


async def add_cookies(session, cookies):
    await session.driver.stage.browser.send("Storage.setCookies", {"cookies": list(cookies)})
