"""Roundcube, reading a Dovecot mailbox and sending to a mail sink."""

import grp
import hashlib
import os
import pwd
import secrets
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

from orchestrator.demo.pdf import text_pdf
from tests.support.apps import packages
from tests.support.apps.application import Application, hidden_field
from tests.support.apps.smtp import MailSink, parse_message

DOVECOT = "/usr/sbin/dovecot"
SENDERS = (
    "Alder and Finch <billing@alder.test>",
    "Jürgen Müller <jm@mueller.test>",
    "Niamh O'Neill <niamh@oneill.test>",
)

# Every Dovecot process runs as one ordinary user, so none of them can chroot.
DOVECOT_CONFIG = """\
base_dir = {home}/run
state_dir = {home}/run
log_path = {home}/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = no
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
auth_failure_delay = 0
mail_fsync = never
mail_location = maildir:{home}/Maildir
passdb {{
  driver = passwd-file
  args = {home}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
"""
ROUNDCUBE_CONFIG = """\
<?php
$config['db_dsnw'] = 'sqlite:///{folder}/roundcube.db?mode=0600';
$config['imap_host'] = '127.0.0.1:{imap_port}';
$config['smtp_host'] = '127.0.0.1:{smtp_port}';
$config['smtp_user'] = '';
$config['mail_domain'] = 'mail.test';
$config['des_key'] = '{key}';
$config['temp_dir'] = '{folder}';
$config['log_dir'] = '{folder}';
$config['plugins'] = [];
$config['mail_pagesize'] = 10;
$config['login_rate_limit'] = 0;
$config['enable_spellcheck'] = false;
"""


class Roundcube(Application):
    """The inbox has 25 messages, 10 to a page. Five carry a PDF invoice, and five a CSV price list."""

    name = "roundcube.test"
    login_path = "/?_task=login"

    @property
    def sent(self) -> list[EmailMessage]:
        """What really left by SMTP."""
        return self._sink.messages

    def messages(self, mailbox: str = "INBOX") -> list[EmailMessage]:
        """What INBOX, Drafts, Sent or Trash holds, oldest first."""
        files = sorted(self._maildir(mailbox).glob("[cn][ue][rw]/*"), key=lambda file: file.name)
        return [parse_message(file.read_bytes()) for file in files]

    def attachments(self) -> dict[str, bytes]:
        """Every file in the inbox, by name."""
        parts = (part for message in self.messages() for part in message.iter_attachments())
        return {part.get_filename(): part.get_payload(decode=True) for part in parts}

    def _maildir(self, mailbox: str) -> Path:
        return self.folder / "imap/Maildir" / ("" if mailbox == "INBOX" else f".{mailbox}")

    def _start(self):
        packages.ensure_packages(*packages.ROUNDCUBE)
        self._fill_mailboxes()
        self._sink = self._cleanup.enter_context(MailSink())
        config = ROUNDCUBE_CONFIG.format(
            folder=self.folder,
            imap_port=self._start_dovecot(),
            smtp_port=self._sink.port,
            key=secrets.token_hex(12),
        )
        config_folder = self._write("config/config.inc.php", config).parent
        for name in ("defaults.inc.php", "mimetypes.php"):
            shutil.copy(Path("/etc/roundcube", name), config_folder)
        self._serve_php("/var/lib/roundcube/public_html", {"ROUNDCUBE_CONFIG_DIR": config_folder})
        self.signed_in_client().close()  # Makes the database now, so that no two requests race to.
        self.clear_access_log()

    def _fill_mailboxes(self):
        for mailbox in ("INBOX", "Drafts", "Sent", "Trash"):
            for part in ("cur", "new", "tmp"):
                (self._maildir(mailbox) / part).mkdir(parents=True)
        self._write("imap/Maildir/subscriptions", "Drafts\nSent\nTrash\n")
        for n in range(1, 26):
            message = _message(n)
            arrived = int(message["Date"].datetime.timestamp())
            self._write(f"imap/Maildir/cur/{arrived}.{n}.mail:2,{'S' if n <= 20 else ''}", bytes(message))

    def _start_dovecot(self) -> int:
        version = subprocess.check_output([DOVECOT, "--version"], text=True)
        if not version.startswith("2.3."):
            raise packages.Unavailable(f"Needs Dovecot 2.3, as in Debian 12 or Ubuntu 24.04, not {version}")
        user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")  # Root gets no mail.
        group = grp.getgrgid(user.pw_gid).gr_name
        home, port = self.folder / "imap", self._reserve_port()
        digest = hashlib.sha256(self.password.encode()).hexdigest()
        self._write("imap/users", f"{self.username}:{{SHA256.HEX}}{digest}\n")
        config = DOVECOT_CONFIG.format(home=home, user=user.pw_name, group=group, port=port)
        command = [DOVECOT, "-F", "-c", self._write("imap/dovecot.conf", config)]
        self.folder.chmod(0o711)
        for path in (home, *home.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid)
        self._serve(command, port, user=user.pw_uid, group=user.pw_gid, cwd=home)
        return port

    def _login_fields(self, form):
        token = hidden_field(form, "_token")
        return {"_token": token, "_action": "login", "_user": self.username, "_pass": self.password}


def _message(n: int) -> EmailMessage:
    message = EmailMessage()
    message["From"] = SENDERS[n % 3]
    message["To"] = "buyer@mail.test"
    message["Date"] = datetime(2026, 3, 1, 9, 30, tzinfo=UTC) + timedelta(days=n)
    message["Message-ID"] = f"<{n}@mail.test>"
    if n % 5 == 0:
        number, total = f"INV-{1000 + n}", f"Total: {n * 48}.50 EUR"
        message["Subject"] = f"Invoice {number}"
        message.set_content(f"Hello,\n\nInvoice {number} is attached.\n{total}\n")
        message.add_attachment(text_pdf(number, [total]), "application", "pdf", filename=f"{number}.pdf")
    elif n % 5 == 3:
        message["Subject"] = f"Price list, week {n}"
        message.set_content("Hello,\n\nThis week's prices are attached.\n")
        prices = f"part,price\r\nP-0001,{n}.20\r\nP-0002,{n * 2}.75\r\n"
        message.add_attachment(prices.encode(), "text", "csv", filename=f"prices-{n:02}.csv")
    else:
        message["Subject"] = f"Order PO-{4000 + n} has shipped"
        message.set_content(f"Hello,\n\nOrder PO-{4000 + n} left today.\nTracking number: TRK{n * 7919:06}\n")
    return message
