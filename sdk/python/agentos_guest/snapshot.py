"""Loads the plugin in the build, and leaves the interpreter as each call should find it."""

import contextlib
import functools
import gc
import importlib
import io
import json
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

from agentos_guest import CODE_FOLDER, SHARED_FOLDER
from agentos_guest.zip_importer import STANDARD_LIBRARY, ZipImporter, compile_standard_library

_BUILD_INFO = ".build.json"
_FILE_EVENTS = {"open", "os.listdir", "os.scandir"}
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

from wit_world.imports import assets  # noqa: E402

from agentos import Error, Plugin, _host  # noqa: E402
from agentos._dispatch import Dispatcher  # noqa: E402
from agentos._errors import is_bundled_path_error, to_error  # noqa: E402
from agentos._results import to_json  # noqa: E402
from agentos_guest.build_paths import hide_build_paths  # noqa: E402
from agentos_guest.host import BuildHost, RealHost  # noqa: E402


class LoadedPlugin(NamedTuple):
    dispatcher: Dispatcher
    manifest: str


def load() -> Callable[[], LoadedPlugin]:
    """Returns what gives the plugin. The driver shows what is in the shared folder."""
    with open(SHARED_FOLDER + "build.json") as file:
        build = json.load(file)
    if not build["has_plugin"]:
        _import_libraries(build)
        code = _prepare_snapshot()
        return functools.cache(lambda: _load_from_assets(code))
    # componentize-py fails a build that prints much, and hides what a good one printed.
    with (
        open(SHARED_FOLDER + "printed.txt", "w", errors="replace") as printed,
        _redirect_output(printed.write),
    ):
        try:
            loaded = _import_plugin(build)
            _import_libraries(build)
        except BaseException as error:
            with open(SHARED_FOLDER + "error.txt", "w", errors="replace") as report:
                report.write(_describe_error(error))
            raise SystemExit(1) from None
    _prepare_snapshot()
    return lambda: loaded


def _load_from_assets(code: ZipImporter) -> LoadedPlugin:
    """Imports the plugin in a call, from the sources that `plugins dev` has appended."""
    archive = zipfile.ZipFile(io.BytesIO(assets.read()))
    code.add(archive)
    is_importing = True

    def check_event(event: str, arguments: tuple[object, ...]) -> None:
        # In a build it would find the bundled files, and here the user's. So `dev` has to make one.
        if is_importing and event in _FILE_EVENTS:
            print(
                "top-level code uses a file: run agentos plugins build", file=sys.stderr, flush=True
            )
            os._exit(1)

    sys.addaudithook(check_event)
    try:
        return _import_plugin(json.loads(archive.read(_BUILD_INFO)))
    except BaseException as error:
        is_importing = False
        print(_describe_error(error), file=sys.stderr, flush=True)
        os._exit(1)
    finally:
        is_importing = False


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


def _import_plugin(build: dict[str, Any]) -> LoadedPlugin:
    _host.installed[:] = [BuildHost()]
    plugin = getattr(importlib.import_module("plugin"), "plugin", None)
    if not isinstance(plugin, Plugin):
        raise Error("plugin.py defines no plugin\n  Add: plugin = agentos.Plugin()")
    dispatcher = Dispatcher(plugin)
    if dispatcher.is_service != build["is_service"]:
        raise Error(
            "the build cannot tell whether this is a service\n"
            "  Write @plugin.service above the class, in a file that plugin.py imports."
        )
    manifest = to_json(build["identity"] | dispatcher.manifest())
    _host.installed[:] = [RealHost()]
    return LoadedPlugin(dispatcher, manifest)


def _import_libraries(build: dict[str, Any]) -> None:
    for name in build["imports"]:
        # Only to spare each call the cost. If it fails, the call that imports it will say why.
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def _describe_error(error: BaseException) -> str:
    return f"{to_error(error, CODE_FOLDER)}{_hint(error)}"


def _hint(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        if (error.name or "").partition(".")[0] in sys.stdlib_module_names:
            return "\n  That part of the standard library does not exist in WebAssembly."
        return "\n  If it is a package, add it to `dependencies` in pyproject.toml."
    if isinstance(error, OSError) and not is_bundled_path_error(error, CODE_FOLDER):
        return "\n  Top-level code runs in the build, with no files. Move this into a tool."
    return ""


def _prepare_snapshot() -> ZipImporter:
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
    return code
