//! Folds a model's reasoning on screen: its latest words as they come, and one line when it ends.

use crate::{
    output::{self, DIM, Stream::Stderr},
    render::text,
};

/// About what the status line has room for.
const LATEST_BYTES: usize = 28;

#[derive(Default)]
pub(crate) struct FoldedReasoning {
    open: String,
    /// Each stretch of reasoning that has ended.
    pub(crate) whole: Vec<String>,
}

impl FoldedReasoning {
    pub(super) fn push(&mut self, more: &str) {
        self.open.push_str(more);
        let start = self.open.ceil_char_boundary(self.open.len().saturating_sub(LATEST_BYTES));
        output::status(&format!("thinking: {}", &self.open[start..]));
    }

    pub(super) fn fold(&mut self) {
        let reasoning = std::mem::take(&mut self.open);
        if reasoning.trim().is_empty() {
            return;
        }
        if Stderr.is_terminal() {
            Stderr.println(DIM, &text::folded_reasoning(&reasoning, Stderr.width()));
        }
        self.whole.push(reasoning);
    }
}
