"""A site with an account, and the sign-in forms that portals really have."""

import email
import json
import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl

from tests.support.web import Reply, Website, redirect

USER = "buyer"
PASSWORD = "Zq7xk&dor+3=100% café \"<'/\\ok"

USER_FIELD = "<label>User <input name=user></label>"
PASSWORD_FIELD = "<label>Password <input name=password type=password></label>"
HOME = "<title>Home</title><h1>Your orders</h1><a href=/logout>Sign out</a>"


def form(fields=USER_FIELD + PASSWORD_FIELD, action="/login", attributes=""):
    return f"<form method=post action={action} {attributes}>{fields}<button>Sign in</button></form>"


def scripted_form(body="JSON.stringify({user, password})", fields=USER_FIELD + PASSWORD_FIELD):
    """A form that a script posts. `body` is JavaScript."""
    return f"""{form(fields)}<p role=alert></p><script>
      document.forms[0].onsubmit = async (event) => {{
        event.preventDefault();
        const {{user, password}} = Object.fromEntries(new FormData(event.target));
        const answer = await fetch("/login", {{method: "POST", body: {body}}});
        if (answer.ok) location = "/";
      }};</script>"""


def drawn_late(html):
    return f"<script>setTimeout(() => document.body.innerHTML = {json.dumps(html)}, 800)</script>"


def fields_of(request, encoding="utf-8"):
    if request.body.startswith(b"{"):
        return json.loads(request.body)
    if "multipart" not in (content_type := request.headers["Content-Type"]):
        return dict(parse_qsl(request.body.decode(), encoding=encoding))
    message = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + request.body)
    return {
        part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True).decode(encoding)
        for part in message.get_payload()
    }


class Portal(Website):
    """`/` needs a session. Tests change `login_page`, and what follows a right or a wrong password."""

    def __init__(self, name="portal.test", tls=None):
        super().__init__(name, tls)
        self.password = PASSWORD
        self.encoding = "utf-8"
        self.login_page = form()
        self.accept = self.open_session
        self.reject = lambda: self.login_page
        self.sessions = set()
        self.passwords_tried = []
        self.route("GET /")(lambda request: HOME if self.knows(request) else redirect("/login"))
        self.route("GET /login")(lambda request: redirect("/") if self.knows(request) else self.login_page)
        self.route("POST /login")(self._check_password)

    def knows(self, request):
        cookie = SimpleCookie(request.headers.get("Cookie", "")).get("session")
        return cookie is not None and cookie.value in self.sessions

    def open_session(self, location="/"):
        self.sessions.add(session := secrets.token_hex())
        return Reply(303, {"Location": location, "Set-Cookie": f"session={session}; HttpOnly; Path=/"})

    def ask_for_user_first(self):
        self.login_page = form(USER_FIELD, "/identify")
        self.route("POST /identify")(lambda _: form(PASSWORD_FIELD))

    def ask_for_code(self, page, is_right):
        """`page` posts to /code."""
        self.accept = lambda: page

        @self.route("POST /code")
        def check(request):
            return self.open_session() if is_right("".join(fields_of(request).values())) else page

    def _check_password(self, request):
        self.passwords_tried.append(password := fields_of(request, self.encoding).get("password"))
        return self.accept() if password == self.password else self.reject()
