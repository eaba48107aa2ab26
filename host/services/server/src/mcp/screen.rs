//! Keeps a line with too many JSON values from the parser, which would take gigabytes over it.

use std::io::{self, Cursor};

use agentos_home::json;
use futures_util::stream;
use rmcp::model::RequestId;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

/// The method of the request that stands in for such a line, so that it is answered under its id.
pub(super) const REFUSED_METHOD: &str = "agentos/too-many-values";

#[derive(Deserialize)]
struct Envelope {
    id: RequestId,
}

/// A line over `max_bytes` passes in pieces, for the transport to refuse.
pub(super) fn lines(
    input: impl AsyncRead + Send + Unpin + 'static,
    max_bytes: usize,
) -> impl AsyncRead + Send + Unpin {
    let pieces = stream::try_unfold(
        (BufReader::new(input), true),
        move |(mut input, starts_line)| async move {
            let mut piece = Vec::new();
            if (&mut input).take(max_bytes as u64).read_until(b'\n', &mut piece).await? == 0 {
                return io::Result::Ok(None);
            }
            let ends_line = piece.ends_with(b"\n");
            if starts_line && ends_line && json::check_values("", &piece).is_err() {
                let id = serde_json::from_slice(&piece).ok().map(|Envelope { id }| id);
                let stand_in =
                    id.map(|id| json!({"jsonrpc": "2.0", "id": id, "method": REFUSED_METHOD}));
                piece = stand_in.map_or_else(Vec::new, |request| format!("{request}\n").into());
            }
            Ok(Some((Cursor::new(piece), (input, ends_line))))
        },
    );
    StreamReader::new(Box::pin(pieces))
}
