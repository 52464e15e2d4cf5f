"""JupyterLab: a single-page application that writes with JSON and over WebSockets."""

import json
import sys

from tests.support.apps.application import HERE, Application, hidden_field

NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 5,
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
    "cells": [
        {
            "id": "total",
            "cell_type": "code",
            "source": "print(120 + 35)",
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
    ],
}
FILES = {
    "notes.txt": "Count the bearings on Friday.\n",
    "stock.csv": "part,quantity\nP-0001,120\nP-0002,35\n",
    "analysis.ipynb": json.dumps(NOTEBOOK),
    "reports/march.md": "# March\n\nNothing was late.\n",
}


class JupyterLab(Application):
    """Its sign-in has no user name. The password is the server's token, which it repeats in its pages."""

    name = "jupyter.test"
    login_path = "/login"

    def files(self) -> dict[str, bytes]:
        """Everything the file browser shows, by path."""
        root = self.folder / "files"
        files = (file for file in root.rglob("*") if file.is_file())
        return {
            file.relative_to(root).as_posix(): file.read_bytes()
            for file in files
            if ".ipynb_checkpoints" not in file.parts
        }

    def add_file(self, path: str, content: str | bytes) -> None:
        self._write(f"files/{path}", content)

    def _start(self):
        for path, content in FILES.items():
            self.add_file(path, content)
        # Without this, the first page asks whether to fetch news.
        self._write(
            "config/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings",
            json.dumps({"fetchNews": "false", "checkForUpdates": False}),
        )
        env = {
            "JUPYTER_TOKEN": self.password,
            "JUPYTER_CONFIG_DIR": self.folder / "config",
            "JUPYTER_DATA_DIR": self.folder / "data",
            "IPYTHONDIR": self.folder / "ipython",
        }
        command = [sys.executable, "-m", "jupyterlab", "--config", HERE / "jupyter_config.py"]
        self._serve([*command, "--port", self.port], self.port, env, cwd=self.folder / "files")

    def _login_fields(self, form):
        return {"_xsrf": hidden_field(form, "_xsrf"), "password": self.password}
