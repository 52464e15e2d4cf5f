"""Finds a sign-in form, in any frame of the one origin that may be given the password."""

from dataclasses import dataclass

from orchestrator.browser.driver import Driver
from orchestrator.browser.world import page_script


@dataclass(frozen=True)
class LoginForm:
    """The controls are refs."""

    path: str
    username: str | None
    password: str | None
    password_name: str
    password_length: int | None  # The most that the field takes.
    code: list[str]  # One field, or one for each character.
    submit: str | None


async def find_login_form(driver: Driver, origin: str, *, expects_code: bool) -> LoginForm | None:
    found = await driver.run_in_frames(
        page_script("login_form"), {"origin": origin, "expectsCode": expects_code}
    )
    forms = [LoginForm(**form) for form in found if form]
    return min(forms, key=lambda form: not (form.password or form.code), default=None)
