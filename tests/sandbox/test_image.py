import subprocess
import sys
import uuid

from orchestrator.sandbox import engine, image
from tests.support.commands import environment

BUILD_A_SMALL_IMAGE = """
import sys
from orchestrator.cli import main
from orchestrator.sandbox import image
image._sources = lambda: {"Dockerfile": f"ARG BASE\\nFROM $BASE\\nRUN sleep 2 # {sys.argv[1]}".encode()}
main(["image", "build"])
"""


def test_two_first_runs_at_once_build_it_once(settings, sandbox_image):
    command = [sys.executable, "-c", BUILD_A_SMALL_IMAGE, uuid.uuid4().hex]
    variables = environment(settings, CORDON_BASE_IMAGE=sandbox_image)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    builds = [subprocess.Popen(command, env=variables, **pipes) for _ in range(2)]
    names, progress = zip(*(build.communicate() for build in builds), strict=True)
    engine.connect().remove_image(names[0].strip())
    assert names[0] == names[1]
    assert "".join(progress).count("Building the sandbox image") == 1


def test_the_name_follows_the_content(settings, monkeypatch):
    name, sources = image.image_name(settings), image._sources()
    assert image.image_name(settings.model_copy(update={"base_image": "other"})) != name
    monkeypatch.setattr(image, "_sources", lambda: sources | {"sandbox_image/relay.py": b"changed"})
    assert image.image_name(settings) != name


def test_it_has_fonts_for_other_scripts(sandbox_image):
    api = engine.connect()
    for code_point in ("4e2d", "3042", "d55c", "627", "e01", "1f600"):
        probe = api.create_container(
            sandbox_image, entrypoint=["fc-list", f":charset={code_point}"], network_disabled=True
        )
        api.start(probe)
        api.wait(probe)
        fonts = api.logs(probe)
        api.remove_container(probe)
        assert fonts, code_point
