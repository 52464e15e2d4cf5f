"""What a user installs. TEST_INSTALLS=all tries every source, Python and installer."""

import ast
import itertools
import json
import os
import re
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("orchestrator", "proxy_addons", "sandbox_image")
LOADED_BY_OTHERS = {
    "python-multipart": "FastAPI, for the sign-in form",
    "tzdata": "zoneinfo, where the system has no zones",
    "wsproto": "uvicorn, for the live view",
}
THIS_PYTHON = "{}.{}".format(*sys.version_info)
INSTALLS = (
    list(itertools.product(["wheel", "git"], ["3.12", "3.13"], ["uv", "pip"]))
    if os.environ.get("TEST_INSTALLS") == "all"
    else [("wheel", THIS_PYTHON, "uv")]
)


def run(*command, cwd, **variables):
    ours = ("PYTHONPATH", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if name not in ours} | variables
    done = subprocess.run(
        command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source distribution, so that a file which that lacks is missed too."""
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--out-dir", folder, cwd=CHECKOUT)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as built:
        yield built


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel):
    files = (file for package in PACKAGES for file in (CHECKOUT / package).rglob("*") if file.is_file())
    expected = {file.relative_to(CHECKOUT).as_posix() for file in files if file.suffix != ".pyc"}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"orchestrator/py.typed", "proxy_addons/py.typed", "sandbox_image/Dockerfile"} <= expected


def test_the_wheel_declares_what_it_imports_and_no_more(wheel):
    about = wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA"))).decode()
    declared = set(map(plain_name, re.findall(r"^Requires-Dist: ([\w.-]+)", about, re.MULTILINE)))
    sources = (wheel.read(name) for name in wheel.namelist() if name.endswith(".py"))
    modules = {module for source in sources for module in imports_of(source)}
    providers = metadata.packages_distributions()
    outside = modules - sys.stdlib_module_names - set(PACKAGES)
    imported = {provider(providers.get(module, [module]), declared) for module in outside}
    assert imported | LOADED_BY_OTHERS.keys() == declared


def imports_of(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def provider(distributions, declared):
    """Several can share a top-level name."""
    return max(map(plain_name, distributions), key=declared.__contains__)


def plain_name(distribution):
    return re.sub(r"[-_.]+", "-", distribution).lower()


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("source", "python", "installer"), INSTALLS)
def test_the_demo_works_once_installed(wheel, sandbox_image, tmp_path, source, python, installer):
    """The git URL gives the last commit, without the changes since."""
    wanted = wheel.filename if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    programs = tmp_path / "venv" / "bin"
    interpreter = sys.executable if python == THIS_PYTHON else python
    run("uv", "venv", "--python", interpreter, *["--seed"] * (installer == "pip"), "venv", cwd=tmp_path)
    if installer == "pip":
        run(programs / "pip", "install", wanted, cwd=tmp_path)
    else:
        run("uv", "pip", "install", "--python", programs / "python", wanted, cwd=tmp_path)
    assert run(programs / "python", "--version", cwd=tmp_path).stdout.startswith(f"Python {python}.")

    done = run(programs / "cordon", "demo", "--json", cwd=tmp_path, CORDON_HOME=str(tmp_path / "home"))
    assert json.loads(done.stdout)["result"] == {"lead_time_days": 12, "order_id": "SO-20481"}
    assert "Orders that the portal got: 1. Requests that the maker got: 0." in done.stderr
    assert "Warning" not in done.stderr
