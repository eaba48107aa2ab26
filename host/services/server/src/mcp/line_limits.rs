//! Keeps a line that is past a limit from the parser, which could take gigabytes over it.
//!
//! A small placeholder request stands in for such a line, so that it can be refused under its id.

use std::io::{self, Cursor};

use agentos_text as text;
use agentos_text::json;
use futures_util::stream;
use rmcp::{
    ErrorData, RoleServer,
    model::{ClientRequest, JsonRpcMessage, RequestId},
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

/// Room for the largest arguments that a call may have.
pub(super) const MAX_LINE_BYTES: usize = 80 << 20;
const PLACEHOLDER_METHOD: &str = "agentos/refuse";
/// The capacity of a pipe.
const READ_BUFFER_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
struct RejectedLine {
    id: Option<RequestId>,
    problem: String,
}

pub(super) fn lines(
    input: impl AsyncRead + Send + Unpin + 'static,
) -> impl AsyncRead + Send + Unpin {
    let lines =
        stream::try_unfold(BufReader::with_capacity(READ_BUFFER_BYTES, input), |mut input| async {
            io::Result::Ok(next_line(&mut input).await?.map(|line| (Cursor::new(line), input)))
        });
    StreamReader::new(Box::pin(lines))
}

/// Returns the error to send, if `message` stands in for a line.
pub(super) fn rejection(
    message: &RxJsonRpcMessage<RoleServer>,
) -> Option<TxJsonRpcMessage<RoleServer>> {
    let JsonRpcMessage::Request(request) = message else { return None };
    let ClientRequest::CustomRequest(request) = &request.request else { return None };
    let params = request.params.as_ref().filter(|_| request.method == PLACEHOLDER_METHOD)?;
    let RejectedLine { id, problem } = RejectedLine::deserialize(params).ok()?;
    Some(JsonRpcMessage::error(ErrorData::invalid_request(problem, None), id))
}

async fn next_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let mut read = async |line: &mut Vec<u8>| {
        line.clear();
        let count = (&mut *input).take(MAX_LINE_BYTES as u64).read_until(b'\n', line).await?;
        io::Result::Ok(count < MAX_LINE_BYTES || line.ends_with(b"\n"))
    };
    let is_whole = read(&mut line).await?;
    let problem = match json::check_values("the message", &line) {
        Ok(()) if is_whole => return Ok(Some(line).filter(|line| !line.is_empty())),
        Ok(()) => format!("the message is over the limit of {}", text::size(MAX_LINE_BYTES as u64)),
        Err(failure) => failure.message,
    };
    let mut id = first_id(&line);
    if !is_whole {
        while !read(&mut line).await? {}
    }
    id = id.or_else(|| last_id(&line));
    let params = RejectedLine { id, problem };
    let placeholder =
        json!({"jsonrpc": "2.0", "id": 0, "method": PLACEHOLDER_METHOD, "params": params});
    Ok(Some(format!("{placeholder}\n").into()))
}

/// Returns an id that comes before the parameters.
fn first_id(line: &[u8]) -> Option<RequestId> {
    let mut members = json::items(line).take_while(|item| item.depth == 1);
    members.find_map(|member| id_at(&line[member.offset..]))
}

/// Returns an id that is the message's last member, as the official TypeScript client has it.
fn last_id(line: &[u8]) -> Option<RequestId> {
    let members = line.trim_ascii_end().strip_suffix(b"}")?;
    let last = members.rsplit(|byte| *byte == b',').next()?.trim_ascii();
    id_at(last).filter(|_| !last.ends_with(b"}"))
}

fn id_at(member: &[u8]) -> Option<RequestId> {
    let value = member.strip_prefix(b"\"id\"")?.trim_ascii_start().strip_prefix(b":")?;
    serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()
}
