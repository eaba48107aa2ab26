//! One of a command's outputs: its end is kept, and it may be shown as it comes.

use agentos_protocol::tool::ToolEvent;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::Capabilities;

/// The end of a long output is where a failing build says why.
const MAX_KEPT_BYTES: usize = 1 << 20;
/// Enough of it to see where a command hung.
const MAX_QUOTED_BYTES: usize = 2000;

pub(super) struct Output<'a> {
    call: &'a Capabilities,
    /// Somewhat more than is wanted, so that masking sees a secret whole before the cut.
    bytes: Vec<u8>,
    /// How many have been shown, while it is being shown.
    shown: Option<usize>,
}

impl<'a> Output<'a> {
    pub(super) fn new(call: &'a Capabilities, stream: bool) -> Self {
        Self { call, bytes: Vec::new(), shown: stream.then_some(0) }
    }

    pub(super) async fn read(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        while let Ok(count @ 1..) = pipe.read_buf(&mut self.bytes).await {
            // Whole lines, since a secret is one line and must not be split.
            let start = self.bytes.len() - count;
            if let Some(last) = self.bytes[start..].iter().rposition(|byte| *byte == b'\n') {
                self.show_up_to(start + last + 1);
            }
            if self.bytes.len() > MAX_KEPT_BYTES && self.shown.take().is_some() {
                self.publish("[The rest is too long to show. Its end is kept.]".into());
            }
            if self.bytes.len() > 4 * MAX_KEPT_BYTES {
                self.bytes.drain(..self.bytes.len() - 2 * MAX_KEPT_BYTES);
            }
        }
        self.show_up_to(self.bytes.len());
    }

    pub(super) fn tail(&self) -> Vec<u8> {
        let masked = self.call.request.mask.bytes(&self.bytes);
        masked[masked.len().saturating_sub(MAX_KEPT_BYTES)..].to_vec()
    }

    pub(super) fn end(&self) -> String {
        let tail = self.tail();
        String::from_utf8_lossy(&tail[tail.len().saturating_sub(MAX_QUOTED_BYTES)..]).into_owned()
    }

    fn show_up_to(&mut self, end: usize) {
        let Some(start) = self.shown.filter(|start| *start < end) else { return };
        let masked = self.call.request.mask.bytes(&self.bytes[start..end]);
        self.publish(String::from_utf8_lossy(&masked).replace("\r\n", "\n"));
        self.shown = Some(end);
    }

    fn publish(&self, text: String) {
        self.call
            .request
            .context
            .publish(ToolEvent::Output { id: self.call.job.call.id.clone(), text });
    }
}
