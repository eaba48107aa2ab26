"""Sends one request and reads its response, over `wasi:http`.

The host traps if a resource is dropped before its children, so each is closed by a `with`.
"""

from typing import Any
from urllib.parse import urlsplit

from componentize_py_types import Err
from wit_world.imports import http_types, monotonic_clock, outgoing_handler, poll, streams

from agentos import Error
from agentos.http import Request, Response

# The most that `blocking-write-and-flush` takes.
_MAX_WRITE_BYTES = 4096
_MAX_READ_BYTES = 1 << 20
_MAX_WAIT_NANOSECONDS = 2**63


def fetch(request: Request) -> Response:
    authority = urlsplit(request.url).netloc
    outgoing = _outgoing_request(request, authority)
    body = outgoing.body()
    try:
        # First, since the host takes no more than a little of a body until it has the request.
        pending = outgoing_handler.handle(outgoing, None)
    except Err as error:
        raise _to_error(authority, error.value) from None
    with pending:
        is_sent = _write_body(body, request.body)
        _wait_for_response(pending, request.timeout)
        outcome = pending.get()
    if outcome is None:
        raise _to_error(authority, http_types.ErrorCode_HttpResponseTimeout())
    # When the host stops reading the body, it is the response that says why.
    if isinstance(outcome.value, Err):
        raise _to_error(authority, outcome.value.value)
    with outcome.value.value as response:
        if not is_sent:
            raise Error("the request's body was cut short")
        return Response(response.status(), _headers(response), _read_body(response))


def _outgoing_request(request: Request, authority: str) -> Any:
    scheme, _, rest = request.url.partition("://")
    fields = http_types.Fields()
    try:
        for name, value in request.headers.items():
            part = f"the header {name!r}"
            fields.append(name, value.encode())
        outgoing = http_types.OutgoingRequest(fields)
        outgoing.set_scheme(
            http_types.Scheme_Https() if scheme == "https" else http_types.Scheme_Http()
        )
        part = f"the method {request.method!r}"
        outgoing.set_method(http_types.Method_Other(request.method))
        part = f"the URL {request.url!r}"
        outgoing.set_authority(authority)
        outgoing.set_path_with_query(rest.removeprefix(authority))
    except Err:
        raise Error(f"{part} cannot be sent as given", code="invalid-arguments") from None
    return outgoing


def _write_body(body: Any, content: bytes) -> bool:
    try:
        with body.write() as stream:
            for start in range(0, len(content), _MAX_WRITE_BYTES):
                stream.blocking_write_and_flush(content[start : start + _MAX_WRITE_BYTES])
        http_types.OutgoingBody.finish(body, None)
    except Err:
        return False
    return True


def _wait_for_response(pending: Any, timeout: float | None) -> None:
    with pending.subscribe() as answer:
        if timeout is None:
            poll.poll([answer])
            return
        # The host ignores the timeouts of `request-options`.
        with monotonic_clock.subscribe_duration(
            min(int(timeout * 1e9), _MAX_WAIT_NANOSECONDS)
        ) as clock:
            poll.poll([answer, clock])


def _headers(response: Any) -> dict[str, str]:
    headers: dict[str, str] = {}
    with response.headers() as fields:
        for name, value in fields.entries():
            text = value.decode(errors="replace")
            headers[name] = f"{headers[name]}, {text}" if name in headers else text
    return headers


def _read_body(response: Any) -> bytes:
    chunks = []
    with response.consume() as body, body.stream() as stream:
        try:
            while True:
                chunks.append(stream.blocking_read(_MAX_READ_BYTES))
        except Err as error:
            if not isinstance(error.value, streams.StreamError_Closed):
                raise Error("the response was cut short") from None
    return b"".join(chunks)


def _to_error(authority: str, code: Any) -> Error:
    """Converts an error code. If the tool passes a refusal on, the host adds the cause and fix."""
    if isinstance(code, http_types.ErrorCode_HttpRequestDenied):
        return Error(f"the request to {authority} is not allowed", code="denied")
    if isinstance(code, http_types.ErrorCode_HttpResponseTimeout):
        return Error(f"{authority} did not answer in time", code="timeout")
    if isinstance(code, http_types.ErrorCode_InternalError) and code.value:
        return Error(code.value)
    return Error(f"the request to {authority} failed: {code}")
