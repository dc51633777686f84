"""The examples, run outside the checkout on the package as a user installs it."""

import os
import shutil
import subprocess
import sys
import uuid

import pytest
from conftest import PATIENCE, REPOSITORY


def pip(command, *arguments):
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([sys.executable, "-m", "pip", command, *offline, *arguments], check=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """A folder with the examples, and the package under `site`."""
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("project")
    shutil.copytree(REPOSITORY / "sdk/python", source / "sdk/python")
    if request.param == "wheel":
        pip("wheel", "--wheel-dir", source, source / "sdk/python")
        [package] = source.glob("*.whl")
    else:
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Add the SDK"]):
            subprocess.run(git + command, cwd=source, check=True)
        package = f"handoff-pipeline @ git+{source.as_uri()}#subdirectory=sdk/python"
    pip("install", "--target", folder / "site", package)
    assert (folder / "site/handoff/py.typed").exists()
    shutil.copytree(REPOSITORY / "examples/python", folder, dirs_exist_ok=True)
    return folder


@pytest.fixture
def run(installed, service):
    def run(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(installed / "site")}
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=installed, env=environment, capture_output=True, text=True, timeout=PATIENCE)
        return done.returncode, done.stdout + done.stderr

    return run


def test_approve_pays_the_edited_amount_once(service, background, run):
    order = str(uuid.uuid4())
    running = background(run, "approve.py", order)
    service.answer(service.open_card(), values='{"amount": 40}')
    assert running.result() == (0, "paying 40 EUR to DE89370400440532013000\n")
    status, output = run("approve.py", order)
    assert (status, output.split(":")[0]) == (1, "consumed")


@pytest.mark.parametrize(("decision", "status"), [("continue", 0), ("reject", 1)])
def test_hand_off_goes_on_only_after_continue(service, background, run, decision, status):
    running = background(run, "hand_off.py")
    service.answer(service.open_card(), decision, "seen")
    assert running.result() == (status, f"{decision}: seen\n")


def test_the_package_imports_no_framework(run):
    code = "import handoff, sys; print([name for name in sys.modules if name.startswith(('lang', 'pydantic'))])"
    assert run("-c", code) == (0, "[]\n")
