//! Results of bounded size that say what they leave out.

use std::{borrow::Cow, fmt::Display, ops::ControlFlow};

use agentos_sdk::Error;

/// About 12,000 tokens, which leaves a small model room to act on them.
pub(crate) const MAX_OUTPUT_BYTES: usize = 50_000;
/// How many skipped files are named.
const MAX_SKIPS_LISTED: usize = 5;

#[derive(Default)]
pub(crate) struct Report {
    text: String,
    is_full: bool,
    skips: Vec<String>,
    unlisted_skips: usize,
}

impl Report {
    /// Adds a line. Breaks once one does not fit.
    pub(crate) fn add(&mut self, line: impl Display) -> ControlFlow<()> {
        let line = format!("{line}\n");
        self.is_full |= self.text.len() + line.len() > MAX_OUTPUT_BYTES;
        if self.is_full {
            return ControlFlow::Break(());
        }
        self.text.push_str(&line);
        ControlFlow::Continue(())
    }

    pub(crate) fn skip(&mut self, error: &Error) {
        if self.skips.len() < MAX_SKIPS_LISTED {
            self.skips.extend(error.to_string().lines().next().map(str::to_owned));
        } else {
            self.unlisted_skips += 1;
        }
    }

    /// `rest` says how to get the lines that did not fit.
    pub(crate) fn finish(self, empty: &str, rest: &str) -> String {
        let mut text = self.text;
        if self.is_full {
            text += &format!("[The output is cut at {} KB. {rest}]\n", MAX_OUTPUT_BYTES / 1000);
        } else if text.is_empty() {
            text = format!("{empty}\n");
        }
        for skip in self.skips {
            text += &format!("[Skipped: {skip}]\n");
        }
        if self.unlisted_skips > 0 {
            text += &format!("[Skipped {} more.]\n", self.unlisted_skips);
        }
        text
    }
}

/// Quotes a name that would otherwise pass for several lines of a result.
pub(crate) fn quote_if_multiline(name: &str) -> Cow<'_, str> {
    if name.contains(['\n', '\r']) { format!("{name:?}").into() } else { name.into() }
}

pub(crate) fn pluralize(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
