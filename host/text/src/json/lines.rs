//! JSON-RPC messages, one to a line, and the id of one that cannot be parsed.

use futures_util::{Stream, StreamExt, stream};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::items;

/// The capacity of a pipe.
const READ_BUFFER_BYTES: usize = 64 << 10;
/// Room for the members that come before or after a message's large one.
const KEPT_BYTES: usize = 4 << 10;

/// One line of a stream.
pub enum Line {
    /// A line within the limit.
    Whole(Vec<u8>),
    /// A line past the limit, which was not kept.
    TooLong {
        /// The line's start and its end, where [`request_id`] may find an id.
        ends: Vec<u8>,
    },
}

/// Returns the lines of `input`, until it ends or fails.
pub fn lines(input: impl AsyncRead + Unpin, max_bytes: usize) -> impl Stream<Item = Line> {
    let input = BufReader::with_capacity(READ_BUFFER_BYTES, input);
    let lines = stream::unfold(input, move |mut input| async move {
        let mut line = Vec::new();
        let mut is_cut = false;
        loop {
            let count =
                (&mut input).take(max_bytes as u64).read_until(b'\n', &mut line).await.ok()?;
            let is_last = count < max_bytes || line.ends_with(b"\n");
            is_cut |= !is_last;
            if is_cut && line.len() > 2 * KEPT_BYTES {
                line.drain(KEPT_BYTES..line.len() - KEPT_BYTES);
            }
            match () {
                () if line.is_empty() => return None,
                () if is_last && is_cut => return Some((Line::TooLong { ends: line }, input)),
                () if is_last => return Some((Line::Whole(line), input)),
                () => {}
            }
        }
    });
    lines.fuse()
}

/// Returns what follows `"key":` in the outermost object. The JSON need not be valid.
pub fn member<'a>(json: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let mut members = items(json).filter(|item| item.depth == 1);
    members.find_map(|member| value_of(&json[member.offset..], key))
}

/// Returns the id of a message that cannot be parsed as a whole.
pub fn request_id<Id: DeserializeOwned>(json: &[u8]) -> Option<Id> {
    // The official TypeScript SDK puts the id last, after whatever is wrong.
    let last = || {
        let members = json.trim_ascii_end().strip_suffix(b"}")?;
        let last = members.rsplit(|byte| *byte == b',').next()?.trim_ascii();
        value_of(last, "id").filter(|_| !last.ends_with(b"}"))
    };
    let value = last().or_else(|| member(json, "id"))?;
    serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()
}

fn value_of<'a>(member: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let after = member.strip_prefix(b"\"")?.strip_prefix(key.as_bytes())?.strip_prefix(b"\"")?;
    after.trim_ascii_start().strip_prefix(b":")
}
