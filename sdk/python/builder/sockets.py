"""Rejects HTTP libraries that would build, and then fail in every call for want of a socket."""

from builder import BuildError

_PACKAGES = ("requests", "httpx", "aiohttp", "urllib3", "httplib2", "httpcore", "pycurl")
_MODULES = (*_PACKAGES, "urllib.request", "http.client")
_ALTERNATIVE = "Use agentos.http instead: `from agentos import http`, then `http.get(url).json()`."


def check_import(name: str, location: str) -> None:
    for module in _MODULES:
        if name == module or name.startswith(f"{module}."):
            raise BuildError(
                f"{location}: {module} needs sockets, and a plugin has none",
                _ALTERNATIVE,
                "If the plugin does not use this file, move it to tests/ or out of the project.",
            )


def check_packages(names: list[str], where: str) -> None:
    for package in _PACKAGES:
        if package in names:
            raise BuildError(f"{package} needs sockets, and a plugin has none", where, _ALTERNATIVE)
