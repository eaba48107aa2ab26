"""Installs packages into the cache, leaving the user's Python as it is."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from builder import BuildError

COMPONENTIZE_PY = "componentize-py==0.25.1"
# pip says what went wrong at the end.
_MAX_QUOTED_LINES = 12


def install(cache: Path) -> Path:
    """Returns the folder that holds componentize-py."""

    def fill(folder: Path) -> None:
        print(f"Installing {COMPONENTIZE_PY}, once.", file=sys.stderr)
        pip_install([COMPONENTIZE_PY], folder, cache, "--only-binary=:all:")

    return cached(cache / COMPONENTIZE_PY.replace("==", "-"), fill)


def cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills a missing folder atomically, so that builds need no lock and may be killed."""
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as temporary:
            partial = Path(temporary, "content")
            fill(partial)
            try:
                partial.rename(folder)
            except OSError:
                # Unless another build got there first.
                if not folder.is_dir():
                    raise
    return folder


def pip_install(requirements: list[str], target: Path, cache: Path, *options: str) -> None:
    quiet = ("--quiet", "--disable-pip-version-check", "--no-input", "--no-warn-conflicts")
    command = [
        str(_python_with_pip(cache)),
        "-m",
        "pip",
        "install",
        "--no-user",
        "--no-compile",
        *quiet,
    ]
    result = subprocess.run(
        [*command, "--target", target, *options, "--", *requirements],
        env=os.environ | {"PIP_REQUIRE_VIRTUALENV": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        last_lines = result.stderr.strip().splitlines()[-_MAX_QUOTED_LINES:]
        raise BuildError(f"pip cannot install {', '.join(requirements)}", *last_lines)


def _python_with_pip(cache: Path) -> Path:
    if importlib.util.find_spec("pip"):
        return Path(sys.executable)

    def fill(folder: Path) -> None:
        if subprocess.run([sys.executable, "-m", "venv", folder], capture_output=True).returncode:
            raise BuildError(
                f"{sys.executable} has neither pip nor a working venv",
                f"To install pip: {_pip_command()}",
            )

    return cached(cache / f"pip-{sys.implementation.cache_tag}", fill) / "bin" / "python"


def _pip_command() -> str:
    commands = {
        "apt": "sudo apt install python3-pip python3-venv",
        "dnf": "sudo dnf install python3-pip",
        "pacman": "sudo pacman -S python-pip",
        "apk": "sudo apk add py3-pip",
        "brew": "brew install python",
    }
    found = (command for manager, command in commands.items() if shutil.which(manager))
    return next(found, f"{sys.executable} -m ensurepip")
