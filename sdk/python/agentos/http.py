"""A blocking HTTP client. The host checks each request, adds secrets and follows redirects."""

import json as _json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import quote, urlencode, urlsplit

from agentos._errors import Error
from agentos._host import check_u64, host
from agentos._results import to_json

__all__ = ["Request", "Response", "get", "post", "request"]

# Enough of a failed response for the server's own explanation.
_MAX_QUOTED_CHARS = 500
# With `%`, so that what is already escaped stays as it is.
_ALLOWED_IN_URL = "%/?:@!$&'()*+,;=[]"


@dataclass(frozen=True)
class Request:
    """A request as it is sent. Header names are in lower case."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    timeout: float | None


@dataclass(frozen=True)
class Response:
    """A whole response. Header names are in lower case, and repeats are joined with commas."""

    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def text(self) -> str:
        """The body as UTF-8, with a replacement character for whatever is not."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """Parses the body as JSON."""
        try:
            return _json.loads(self.body)
        except ValueError as error:
            raise Error(f"the response is not JSON: {error}{self._body_excerpt()}") from error

    def raise_for_status(self) -> Self:
        """Fails unless the status is 2xx, quoting the start of the body."""
        if not 200 <= self.status < 300:
            raise Error(f"the server answered with status {self.status}{self._body_excerpt()}")
        return self

    def _body_excerpt(self) -> str:
        return "".join(f"\n  {line}" for line in self.text[:_MAX_QUOTED_CHARS].splitlines())


class _RequestOptions(TypedDict, total=False):
    params: Mapping[str, object] | None
    headers: Mapping[str, str] | None
    body: str | bytes | None
    json: object
    timeout: float | None


def request(
    method: str,
    url: str,
    *,
    params: Mapping[str, object] | None = None,
    headers: Mapping[str, str] | None = None,
    body: str | bytes | None = None,
    json: object = None,
    timeout: float | None = None,
) -> Response:
    """Waits for the whole response. A status such as 404 is not an error."""
    fields = {name.lower(): str(value) for name, value in (headers or {}).items()}
    if json is not None:
        if body is not None:
            raise TypeError("a request has one body. Give `body` or `json`.")
        body = to_json(json)
        fields.setdefault("content-type", "application/json")
    if not isinstance(body, str | bytes | None):
        raise TypeError("`body` takes text or bytes. For JSON, use `json`.")
    if timeout is not None:
        check_u64("timeout", timeout)
    content = body.encode() if isinstance(body, str) else body or b""
    return host().fetch(Request(method.upper(), _url(url, params or {}), fields, content, timeout))


def get(url: str, **options: Unpack[_RequestOptions]) -> Response:
    """Sends a GET, with the options of `request`."""
    return request("GET", url, **options)


def post(url: str, **options: Unpack[_RequestOptions]) -> Response:
    """Sends a POST, with the options of `request`. Only an `external` tool may."""
    return request("POST", url, **options)


def _url(url: str, params: Mapping[str, object]) -> str:
    try:
        parts = urlsplit(url)
        authority = parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode()
    except ValueError as error:
        raise Error(f"{url!r} is not a URL: {error}", code="invalid-arguments") from error
    if parts.scheme not in ("http", "https") or not authority:
        raise Error(
            f"{url!r} is not a URL\n  Start it with https:// and a host.", code="invalid-arguments"
        )
    added = urlencode({key: it for key, it in params.items() if it is not None}, doseq=True)
    query = "&".join(filter(None, (parts.query, added)))
    target = (parts.path or "/") + (f"?{query}" if query else "")
    return f"{parts.scheme}://{authority}{quote(target, safe=_ALLOWED_IN_URL)}"
