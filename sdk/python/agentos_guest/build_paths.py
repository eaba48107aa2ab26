"""Keeps the interpreter from looking for the build's folders in a call.

There the same paths are the user's. The host would refuse the look, and then give that refusal as
the cause of whatever exception came next.
"""

import linecache
import sys
from importlib.util import decode_source
from typing import Any

from agentos_guest import CODE_FOLDER
from agentos_guest.zip_importer import STANDARD_LIBRARY, ZipImporter

_BUILD_FOLDERS = (CODE_FOLDER, STANDARD_LIBRARY)


def hide_build_paths(code: ZipImporter) -> None:
    sys.path.clear()
    sys.path_importer_cache.clear()
    sys.path_hooks.insert(0, _EmptyFinder)
    _patch_linecache(code)


class _EmptyFinder:
    """The finder that an import asks for a submodule that no archive has."""

    def __init__(self, path: str) -> None:
        if not path.startswith(_BUILD_FOLDERS):
            raise ImportError(path)

    def find_spec(self, name: str, target: object = None) -> None:
        return None


def _patch_linecache(code: ZipImporter) -> None:
    """Patches `linecache`, which warnings and tracebacks use, and which tries the disk first."""
    from_disk = linecache.updatecache

    def update(filename: str, module_globals: dict[str, Any] | None = None) -> list[str]:
        if not filename.startswith(_BUILD_FOLDERS):
            return from_disk(filename, module_globals)
        try:
            return decode_source(code.get_data(filename)).splitlines(keepends=True)
        except FileNotFoundError:
            # The standard library is bundled without its source.
            return []

    linecache.clearcache()
    linecache.updatecache = update
