//! A command's two outputs: their ends are kept, and they may be shown and logged as they come.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{CallId, secret::Mask, tool::ToolEvent};
use tokio::sync::Notify;

use super::{CommandRunner, ShellReply, output_log::OutputLog, request::CommandRequest};

/// The end of a long output is where a failing build says why.
const MAX_KEPT_BYTES: usize = 1 << 20;
/// Of text, a model gets less than this, and the log has the rest.
const MAX_REPLY_BYTES: usize = 64 << 10;
/// Enough of it to see where a command hung.
const MAX_QUOTED_BYTES: usize = 2000;
const ESCAPE: u8 = 0x1b;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OutputKind {
    /// The output is kept as it is, for code.
    Bytes,
    /// The output loses its colours and progress bars, for a model.
    Text,
}

#[derive(Default)]
struct Stream {
    /// What follows the last line end. A secret is one line, and must not be split.
    partial: Vec<u8>,
    kept: Vec<u8>,
}

pub(super) struct Output {
    kind: OutputKind,
    mask: Mask,
    streams: [Stream; 2],
    /// Where it is shown, and how many bytes have been.
    screen: Option<(Context, CallId, usize)>,
    log: Option<OutputLog>,
    has_lost_text: bool,
    /// Is told of each new piece.
    pub(super) arrivals: Arc<Notify>,
}

impl Output {
    pub(super) fn new(
        runner: &CommandRunner<'_>,
        asked: &CommandRequest,
        kind: OutputKind,
    ) -> Self {
        let CommandRunner { request, call, .. } = runner;
        let is_shown = asked.stream && !asked.background;
        let is_logged = kind == OutputKind::Text && call.plugin.manifest.capabilities.cache;
        Self {
            kind,
            mask: request.mask.clone(),
            streams: Default::default(),
            screen: is_shown.then(|| (request.context.clone(), call.call.id.clone(), 0)),
            log: is_logged.then(|| OutputLog::new(&call.mounts.cache)),
            has_lost_text: false,
            arrivals: Arc::default(),
        }
    }

    pub(super) fn push(&mut self, stream: usize, bytes: &[u8]) {
        let partial = &mut self.streams[stream].partial;
        partial.extend(bytes);
        let rest = match bytes.iter().rposition(|byte| *byte == b'\n') {
            Some(last) => bytes.len() - last - 1,
            None if partial.len() > 2 * MAX_KEPT_BYTES => MAX_QUOTED_BYTES,
            None => partial.len(),
        };
        let lines: Vec<_> = partial.drain(..partial.len() - rest).collect();
        self.add(stream, &lines);
        self.arrivals.notify_waiters();
    }

    /// Takes in the lines that have no end yet, such as a prompt.
    pub(super) fn flush(&mut self) {
        for stream in 0..self.streams.len() {
            let partial = std::mem::take(&mut self.streams[stream].partial);
            self.add(stream, &partial);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.streams.iter().all(|stream| stream.kept.is_empty() && stream.partial.is_empty())
    }

    fn add(&mut self, stream: usize, lines: &[u8]) {
        if lines.is_empty() {
            return;
        }
        let plain =
            (self.kind == OutputKind::Text).then(|| plain_text(lines, &mut self.has_lost_text));
        let masked = self.mask.bytes(plain.as_deref().unwrap_or(lines));
        self.log.iter_mut().for_each(|log| log.append(&masked));
        let kept = &mut self.streams[stream].kept;
        kept.extend(&*masked);
        if kept.len() > 2 * MAX_KEPT_BYTES {
            kept.drain(..kept.len() - MAX_KEPT_BYTES);
        }
        let Some((context, id, shown)) = &mut self.screen else { return };
        *shown += masked.len();
        let is_too_long = *shown > MAX_KEPT_BYTES;
        let text = match is_too_long {
            true => "[The rest is too long to show. Its end is kept.]".into(),
            false => String::from_utf8_lossy(&masked).replace("\r\n", "\n"),
        };
        context.publish(ToolEvent::Output { id: id.clone(), text });
        self.screen.take_if(|_| is_too_long);
    }

    /// Returns the end of what each stream has had since the last call.
    pub(super) fn take_tails(&mut self) -> [Vec<u8>; 2] {
        self.streams
            .each_mut()
            .map(|stream| end_of(&std::mem::take(&mut stream.kept), MAX_KEPT_BYTES).to_vec())
    }

    /// Works like [`Self::take_tails`], as text and with the log's name.
    pub(super) fn take_reply(&mut self) -> ShellReply {
        self.flush();
        let mut truncated = std::mem::take(&mut self.has_lost_text);
        let [stdout, stderr] = self.take_tails().map(|bytes| {
            let text = String::from_utf8_lossy(end_of(&bytes, MAX_REPLY_BYTES)).into_owned();
            truncated |= text.as_bytes() != bytes;
            text
        });
        ShellReply {
            stdout,
            stderr,
            truncated,
            log: self.log.as_ref().and_then(OutputLog::name),
            ..ShellReply::default()
        }
    }
}

fn end_of(bytes: &[u8], max_bytes: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(max_bytes)..]
}

/// Returns the end of an output, for an error message.
pub(super) fn quote(bytes: &[u8]) -> String {
    String::from_utf8_lossy(end_of(bytes, MAX_QUOTED_BYTES)).into_owned()
}

/// Returns lines as they would be left on a screen, with no colours.
fn plain_text(lines: &[u8], has_lost_text: &mut bool) -> Vec<u8> {
    if !lines.contains(&ESCAPE) && !lines.contains(&b'\r') {
        return lines.to_vec();
    }
    let mut plain = Vec::with_capacity(lines.len());
    for line in lines.split_inclusive(|byte| *byte == b'\n') {
        let stripped =
            line.contains(&ESCAPE).then(|| anstream::adapter::strip_bytes(line).into_vec());
        let line = stripped.as_deref().unwrap_or(line);
        let length =
            line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
        let start = line[..length].iter().rposition(|byte| *byte == b'\r').map_or(0, |it| it + 1);
        *has_lost_text |= start > 1;
        plain.extend(&line[start..]);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_and_progress_bars_go_and_line_ends_stay() {
        let mut has_lost_text = false;
        assert_eq!(
            plain_text(b"\x1b[1;31mred\x1b[0m\r\na\0b\n", &mut has_lost_text),
            b"red\r\na\0b\n"
        );
        assert!(!has_lost_text);
        assert_eq!(plain_text(b"1%\r50%\r\x1b[K100%\ndone", &mut has_lost_text), b"100%\ndone");
        assert!(has_lost_text);
    }
}
