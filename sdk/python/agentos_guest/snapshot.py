"""Loads the plugin in the build, and leaves the interpreter as each call should find it."""

import contextlib
import gc
import importlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from typing import Any

from agentos_guest import CODE_FOLDER, SHARED_FOLDER
from agentos_guest.zip_importer import STANDARD_LIBRARY, ZipImporter, compile_standard_library

_TEMP_FOLDER = "/.agentos/tmp"


def _install_standard_library() -> None:
    file = SHARED_FOLDER + "library.zip"
    if not os.path.exists(file):
        compile_standard_library(file + ".partial")
        os.rename(file + ".partial", file)
    sys.meta_path.insert(
        sys.meta_path.index(PathFinder), ZipImporter(file, STANDARD_LIBRARY, ".pyc")
    )


# Before the imports below, so that the build need not compile what they use.
_install_standard_library()

import tempfile  # noqa: E402

from agentos import Error, Plugin  # noqa: E402
from agentos._dispatch import Dispatcher  # noqa: E402
from agentos._errors import is_bundled_path_error, to_error  # noqa: E402
from agentos._results import to_json  # noqa: E402
from agentos_guest.build_paths import hide_build_paths  # noqa: E402


def load() -> tuple[Dispatcher, str]:
    """Returns the plugin and its manifest. The driver shows what is left in the shared folder."""
    with open(SHARED_FOLDER + "build.json") as file:
        build = json.load(file)
    # componentize-py fails a build that prints much, and hides what a good one printed.
    with (
        open(SHARED_FOLDER + "printed.txt", "w", errors="replace") as printed,
        _redirect_output(printed.write),
    ):
        try:
            dispatcher = _import_plugin(build)
            manifest = to_json(build["identity"] | dispatcher.manifest())
        except BaseException as error:
            with open(SHARED_FOLDER + "error.txt", "w", errors="replace") as report:
                report.write(f"{to_error(error, CODE_FOLDER)}{_hint(error)}")
            raise SystemExit(1) from None
    _prepare_snapshot()
    return dispatcher, manifest


class _RedirectedStream:
    """A stream that still works after the build, since a logging handler may have kept it."""

    def __init__(self, stream: object, write: Callable[[str], int]) -> None:
        self._stream = stream
        self.write = write

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def _redirect_output(write: Callable[[str], int]) -> Iterator[None]:
    output = _RedirectedStream(sys.stdout, write)
    errors = _RedirectedStream(sys.stderr, write)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        yield
    del output.write, errors.write


def _import_plugin(build: dict[str, Any]) -> Dispatcher:
    plugin = getattr(importlib.import_module("plugin"), "plugin", None)
    if not isinstance(plugin, Plugin):
        raise Error("plugin.py defines no plugin\n  Add: plugin = agentos.Plugin()")
    dispatcher = Dispatcher(plugin)
    if dispatcher.is_service != build["is_service"]:
        raise Error(
            "the build cannot tell whether this is a service\n"
            "  Write @plugin.service above the class, in a file that plugin.py imports."
        )
    for name in build["imports"]:
        # Only to spare each call the cost. If it fails, the call that imports it will say why.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    return dispatcher


def _hint(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        if (error.name or "").partition(".")[0] in sys.stdlib_module_names:
            return "\n  That part of the standard library does not exist in WebAssembly."
        return "\n  If it is a package, add it to `dependencies` in pyproject.toml."
    if isinstance(error, OSError) and not is_bundled_path_error(error, CODE_FOLDER):
        return "\n  Top-level code runs in the build, with no files. Move this into a tool."
    return ""


def _prepare_snapshot() -> None:
    code = ZipImporter(SHARED_FOLDER + "code.zip", CODE_FOLDER, ".py")
    code.adopt_loaded_modules()
    sys.meta_path.insert(sys.meta_path.index(PathFinder), code)
    hide_build_paths(code)
    sys.dont_write_bytecode = True
    os.environ.clear()
    tempfile.tempdir = _TEMP_FOLDER
    # A collection in a call would otherwise touch, and so copy, every page of the snapshot.
    gc.collect()
    gc.freeze()
