"""What `os` cannot do in WASI."""

import os

from agentos._host import host

__all__ = ["set_executable"]


def set_executable(path: str | os.PathLike[str], executable: bool = True) -> None:
    """Lets whoever may read a file run it too, or with `False` lets nobody run it."""
    host().set_executable(os.path.abspath(path), executable)
