"""Follows a page as its reader does: saves its files, types its commands in a shell, and compares."""

import os
import re
import socket
import sys
from pathlib import Path

import pexpect
import psutil

from tests.docs.manual import PAGES, commands_in
from tests.support.commands import eventually

PROMPT = re.compile(r"<exit (\d+)>")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
QUESTION = "[s]how all:"
WRITTEN_PORT = re.compile(r"\b800[01]\b")


class Reader:
    def __init__(self, page, folder, **variables):
        self._blocks = PAGES[page].blocks
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (clone := folder / "clone").mkdir()
        variables |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "CORDON_HOME": str(folder / "home"),
            "PS1": "<exit $?>",
            "TERM": "dumb",
            "COLUMNS": "200",
            "HISTFILE": "",
        }
        options = {"cwd": clone, "env": os.environ | variables, "encoding": "utf-8", "timeout": 120}
        self._shell = pexpect.spawn("bash --norc --noediting", echo=False, **options)
        self._shell.expect(PROMPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._shell.close(force=True)  # The shell passes the hang-up on to what it started.

    @property
    def folder(self):
        return Path(psutil.Process(self._shell.pid).cwd())

    def follow(self, section):
        blocks = [block for block in self._blocks if block.section == section]
        assert blocks, f"no section {section!r} has a code block"
        for block in blocks:
            if block.file_name:
                (self.folder / block.file_name).write_text(self._on_own_port(block.text), "utf-8")
                continue
            for command, shown in commands_in(block):
                if not command.startswith("uv sync"):  # The tests already run in that environment.
                    self.type(self._on_own_port(command), [self._on_own_port(line) for line in shown])

    def type(self, command, shown=()):
        answers = [line.partition(QUESTION)[2].strip() for line in shown if QUESTION in line]
        self._shell.sendline(command)
        output = ""
        while self._shell.expect([PROMPT, re.escape(QUESTION)]):
            assert answers, f"`{command}` asks what the page does not show:\n{self._shell.before}"
            output += f"{self._shell.before}{QUESTION} {answers[0]}\n"
            self._shell.sendline(answers.pop(0))
        output = COLOUR.sub("", output + self._shell.before)
        assert self._shell.match[1] == "0", f"`{command}` failed:\n{output}"

        printed = (" ".join(line.split()) for line in output.splitlines())
        for line in shown:
            pattern = ".*".join(re.escape(part.strip()) for part in " ".join(line.split()).split("..."))
            is_next = any(re.fullmatch(pattern, each) for each in printed)
            assert is_next, f"`{command}` does not print {line!r} there:\n{output}"
        if command.endswith("&"):
            eventually(self._is_served)

    def _on_own_port(self, text):
        return WRITTEN_PORT.sub(str(self.port), text)

    def _is_served(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
