"""Makes a write part of the call that made it, even if the file is left open.

The bytes would otherwise wait in a buffer, to land with some later call or never.
"""

import builtins
import contextlib
import functools
import io
import weakref
from collections.abc import Iterator
from typing import IO, Any


class OpenFiles:
    def __init__(self) -> None:
        self._files: weakref.WeakSet[IO[Any]] = weakref.WeakSet()

    @contextlib.contextmanager
    def tracked(self) -> Iterator[None]:
        original = io.open

        @functools.wraps(original)
        def tracking(*given: Any, **named: Any) -> Any:
            file = original(*given, **named)
            if file.writable():
                self._files.add(file)
            return file

        # Like the built-in, it must not become a method when a class stores it.
        builtins.open = io.open = staticmethod(tracking)
        try:
            yield
        finally:
            builtins.open = io.open = original

    def flush(self) -> None:
        """Tries every file, and then raises the first failure."""
        # Even an empty weak set is slow to walk, and this runs before each call to a tool.
        if not self._files:
            return
        failures = []
        for file in list(self._files):
            try:
                file.flush()
            except ValueError:
                # It is closed or detached.
                self._files.discard(file)
            except OSError as error:
                self._files.discard(file)
                failures.append(error)
        if failures:
            raise failures[0]
