"""The SDK's error type, and the conversion of other exceptions to it."""

import traceback

# Enough to find the fault, without filling a model's context after a runaway recursion.
_MAX_FRAMES = 8
_ERROR_CODES = (
    (PermissionError, "denied"),
    (FileNotFoundError, "not-found"),
    (TimeoutError, "timeout"),
)


class Error(Exception):
    """A failed call. The model reads the message, so name the cause and the fix.

    `code` is a kebab-case word for programs to act on, and `hint` becomes an indented line.
    """

    def __init__(self, message: str, *, code: str = "failed", hint: str = "") -> None:
        super().__init__("\n  ".join([message, *hint.splitlines()]))
        self.code = code


def to_error(error: BaseException, root: str) -> Error:
    """Converts any exception to an `Error` with a code and its frames in the files under `root`."""
    if isinstance(error, Error):
        return error
    frames = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        name = file.removeprefix(root)
        if name != file and not name.startswith(("agentos/", "agentos_guest/")):
            frames.append(f"  at {name}:{line} in {frame.f_code.co_name}")
    frames.reverse()
    if len(frames) > _MAX_FRAMES:
        frames[_MAX_FRAMES - 2 : -1] = ["  ..."]
    lines = [_summary_line(error), *frames]
    if is_bundled_path_error(error, root):
        # Not `denied`, or the host would say which grant is missing, and none would help.
        advice = "  Put the plugin's own data in a package, and read it with importlib.resources."
        return Error("\n".join([*lines, advice]), code="not-found")
    return Error("\n".join(lines), code=_code(error))


def is_bundled_path_error(error: BaseException, root: str) -> bool:
    """Returns whether the error came from opening a path made from `__file__`."""
    is_absent = isinstance(error, FileNotFoundError | PermissionError)
    return is_absent and str(getattr(error, "filename", "")).startswith(root)


def _summary_line(error: BaseException) -> str:
    # Not `traceback.format_exception`: it opens source files, and the host would blame its refusal.
    try:
        message = str(error)
    except Exception:
        message = "(its __str__ failed)"
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def _code(error: BaseException) -> str:
    for candidate in (error, error.__cause__):
        if isinstance(candidate, Error):
            return candidate.code
        for kind, code in _ERROR_CODES:
            if isinstance(candidate, kind):
                return code
    return "failed" if isinstance(error, OSError) else "trap"
