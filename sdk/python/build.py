"""Builds a Python plugin: python3 build.py PROJECT OUT.wasm TOOLCHAIN_CACHE

This file must run on an old Python too, to find a newer one or say how to get it.
"""

import os
import shutil
import sys

MIN_PYTHON_VERSION = (3, 11)
SUPPORTED_INTERPRETERS = ("python3.14", "python3.13", "python3.12", "python3.11")


def install_command() -> str:
    if sys.platform == "darwin":
        return "brew install python"
    if shutil.which("dnf"):
        return "sudo dnf install python3.11"
    return "sudo apt install python3.11 python3.11-venv"


def main() -> None:
    if sys.version_info < MIN_PYTHON_VERSION:
        for newer in filter(None, map(shutil.which, SUPPORTED_INTERPRETERS)):
            os.execv(newer, [newer, *sys.argv])
        version = sys.version.split()[0]
        sys.exit(
            f"error: Python plugins need Python 3.11 or later, and this is {version}\n"
            f"  To install it: {install_command()}"
        )
    # The SDK's folder is not ours to litter.
    sys.dont_write_bytecode = True
    from builder import command

    command.main(sys.argv[1:])


if __name__ == "__main__":
    main()
