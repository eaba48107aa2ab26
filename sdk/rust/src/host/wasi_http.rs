//! One request and its response, over `wasi:http`.

use std::{io::Write, time::Duration};

use wasip2::{
    clocks::monotonic_clock,
    http::{
        outgoing_handler,
        types::{
            ErrorCode, Fields, FutureIncomingResponse, IncomingResponse, Method, OutgoingBody,
            OutgoingRequest, Scheme,
        },
    },
    io::{poll::poll, streams::StreamError},
};

use crate::{
    Error, Result,
    http::{RequestParts, Response},
};

const READ_CHUNK_BYTES: u64 = 1 << 20;

pub(crate) fn fetch(parts: &RequestParts) -> Result<Response> {
    let failed = |code| failure(&parts.target.authority, code);
    let request = build_request(parts)?;
    let body = request.body().map_err(|()| step_refused())?;
    // First, since the host takes no more than a little of a body until it has the request.
    let pending = outgoing_handler::handle(request, None).map_err(failed)?;
    let sent = write_body(body, &parts.body);
    // When the host stops reading the body, it is the response that says why.
    let response = wait_for_response(&pending, parts.timeout)?.map_err(failed)?;
    sent.and_then(|()| read_response(&response))
}

fn build_request(
    RequestParts { method, target, headers, .. }: &RequestParts,
) -> Result<OutgoingRequest> {
    let invalid = |what: &str, value: &str| Error::invalid(format!("{value:?} is not {what}"));
    let fields = Fields::new();
    for (name, value) in headers {
        fields
            .append(name, value.as_bytes())
            .map_err(|_| Error::invalid(format!("the header {name:?} cannot be sent as given")))?;
    }
    let request = OutgoingRequest::new(fields);
    let scheme = if target.is_secure { Scheme::Https } else { Scheme::Http };
    request.set_scheme(Some(&scheme)).map_err(|()| step_refused())?;
    request.set_method(&Method::Other(method.clone())).map_err(|()| invalid("a method", method))?;
    request
        .set_authority(Some(&target.authority))
        .map_err(|()| invalid("a host", &target.authority))?;
    request
        .set_path_with_query(Some(&target.path))
        .map_err(|()| invalid("a path", &target.path))?;
    Ok(request)
}

fn write_body(body: OutgoingBody, bytes: &[u8]) -> Result {
    if !bytes.is_empty() {
        let mut stream = body.write().map_err(|()| step_refused())?;
        stream.write_all(bytes)?;
        Write::flush(&mut stream)?;
    }
    OutgoingBody::finish(body, None).map_err(|_| Error::new("the request's body was cut short"))
}

fn wait_for_response(
    pending: &FutureIncomingResponse,
    timeout: Option<Duration>,
) -> Result<Result<IncomingResponse, ErrorCode>> {
    let nanoseconds = timeout.and_then(|timeout| u64::try_from(timeout.as_nanos()).ok());
    match nanoseconds.map(monotonic_clock::subscribe_duration) {
        Some(clock) => drop(poll(&[&pending.subscribe(), &clock])),
        None => pending.subscribe().block(),
    }
    pending.get().unwrap_or(Ok(Err(ErrorCode::HttpResponseTimeout))).map_err(|()| step_refused())
}

fn read_response(response: &IncomingResponse) -> Result<Response> {
    let text = |(name, value): (String, Vec<u8>)| (name, String::from_utf8_lossy(&value).into());
    let headers = response.headers().entries().into_iter().map(text).collect();
    let incoming = response.consume().map_err(|()| step_refused())?;
    let stream = incoming.stream().map_err(|()| step_refused())?;
    let mut body = Vec::new();
    loop {
        match stream.blocking_read(READ_CHUNK_BYTES) {
            Ok(chunk) => body.extend(chunk),
            Err(StreamError::Closed) => break,
            Err(StreamError::LastOperationFailed(error)) => {
                return Err(Error::new("the response was cut short").hint(error.to_debug_string()));
            }
        }
    }
    Ok(Response { status: response.status(), headers, body })
}

/// If the tool passes a refusal on, the host puts the reason and the fix in its place.
fn failure(host: &str, code: ErrorCode) -> Error {
    match code {
        ErrorCode::HttpRequestDenied => {
            Error::new(format!("the request to {host} is not allowed")).with_code("denied")
        }
        ErrorCode::HttpResponseTimeout => {
            Error::new(format!("{host} did not answer in time")).with_code("timeout")
        }
        ErrorCode::InternalError(Some(message)) => Error::new(message),
        other => Error::new(format!("the request to {host} failed: {other:?}")),
    }
}

/// The error for a `wasi:http` step, which fails only when it is taken twice.
fn step_refused() -> Error {
    Error::new("the host refused a step of an HTTP request")
}
