//! Lists of bounded size that say what they leave out.

use std::{fmt::Display, ops::ControlFlow};

use agentos_sdk::{Error, Output, data};

use crate::passed_over::PassedOver;

/// About 12,000 tokens, which leaves a small model room to act on them.
pub(crate) const MAX_OUTPUT_BYTES: usize = 50_000;
/// How many skipped files are named.
const MAX_SKIPS_LISTED: usize = 5;

#[data]
pub(crate) struct List<T> {
    items: Vec<T>,
    pub(crate) truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

/// Collects items for as long as their lines fit in the output.
pub(crate) struct ListBuilder<T> {
    items: Vec<T>,
    text: String,
    is_full: bool,
}

impl<T: Display> ListBuilder<T> {
    pub(crate) fn new() -> Self {
        Self { items: Vec::new(), text: String::new(), is_full: false }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty() && !self.is_full
    }

    /// Adds an item, and breaks once one does not fit.
    pub(crate) fn push(&mut self, item: T) -> ControlFlow<()> {
        let line = format!("{item}\n");
        self.is_full |= self.text.len() + line.len() > MAX_OUTPUT_BYTES;
        if self.is_full {
            return ControlFlow::Break(());
        }
        self.text.push_str(&line);
        self.items.push(item);
        ControlFlow::Continue(())
    }

    /// `empty` is the text of a list with no items, and `rest` says how to get those that did not
    /// fit. `warnings` names whatever else is left out.
    pub(crate) fn finish(
        self,
        empty: &str,
        rest: &str,
        mut warnings: Vec<String>,
    ) -> Output<List<T>> {
        let mut text = self.text;
        if self.is_full {
            warnings
                .insert(0, format!("The output is cut at {} KB. {rest}", MAX_OUTPUT_BYTES / 1000));
        } else if text.is_empty() {
            text = format!("{empty}\n");
        }
        text.extend(warnings.iter().map(|warning| format!("[{warning}]\n")));
        Output::new(text, List { items: self.items, truncated: !warnings.is_empty(), warnings })
    }
}

/// The files that a search could not handle, or left out by rule.
#[derive(Default)]
pub(crate) struct SkippedFiles {
    warnings: Vec<String>,
    unlisted: usize,
    pub(crate) passed_over: PassedOver,
}

impl SkippedFiles {
    pub(crate) fn add(&mut self, error: &Error) {
        self.warn(format!("Skipped: {}", error.to_string().lines().next().unwrap_or_default()));
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_SKIPS_LISTED {
            self.warnings.push(warning);
        } else {
            self.unlisted += 1;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.warnings.is_empty() && self.passed_over.is_empty()
    }

    /// What was left out by rule is named only if the search found nothing.
    pub(crate) fn into_warnings(mut self, found_nothing: bool) -> Vec<String> {
        if self.unlisted > 0 {
            self.warnings.push(format!("Skipped {} more.", self.unlisted));
        }
        if found_nothing {
            self.warnings.extend(self.passed_over.describe());
        }
        self.warnings
    }
}
