"""Jupyter's configuration file. It runs inside the server, which provides `get_config`."""

import os
from pathlib import Path

from tornado.web import OutputTransform


class AccessLog(OutputTransform):
    """Tornado makes a transform for each request before handling it. Its own log comes only afterwards."""

    def __init__(self, request):
        with Path(os.environ["ACCESS_LOG"]).open("a", encoding="latin-1") as log:
            log.write(f"{request.method} {request.uri}\n")


config = get_config()  # noqa: F821
config.ServerApp.tornado_settings = {"transforms": [AccessLog]}
config.ServerApp.ip = "127.0.0.1"
config.ServerApp.port_retries = 0
config.ServerApp.local_hostnames = ["jupyter.test"]
config.ServerApp.allow_root = True
config.ServerApp.terminals_enabled = False
config.LabApp.open_browser = False
config.LabApp.news_url = None
config.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
config.LabApp.extension_manager = "readonly"
