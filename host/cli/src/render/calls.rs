//! A tool call in a line.

use agentos_protocol::{
    Failure,
    tool::{ToolCall, ToolResult},
};
use serde_json::Value;

use super::{diff, personal, text};
use crate::output::{GREEN, PLAIN, RED, Stream};

/// Enough characters for most paths. A longer value is a file's contents, which the diff shows
/// better.
const MAX_VALUE_CHARS: usize = 60;
const MAX_LINE_CHARS: usize = 140;
/// A refusal's what, why and fix.
const MAX_FAILURE_LINES: usize = 4;
const MAX_FAILURE_CHARS: usize = 600;

/// Returns the tool and its arguments, much as `agentos call` takes them.
pub(crate) fn summary(call: &ToolCall) -> String {
    let mut line = call.tool.to_string();
    for (key, value) in call.arguments.as_object().into_iter().flatten() {
        let value = match value {
            Value::String(word) if !word.is_empty() && !word.contains(char::is_whitespace) => {
                word.clone()
            }
            other => other.to_string(),
        };
        line.push_str(&format!(" {key}={}", text::truncate(&value, MAX_VALUE_CHARS)));
    }
    text::one_line(&line, MAX_LINE_CHARS)
}

/// Renders a call that has ended, and under it the reason if it failed.
pub(crate) fn line(stream: Stream, call: &ToolCall, result: &ToolResult) -> String {
    let summary = stream.paint(PLAIN, &summary(call));
    let failure = match &result.outcome {
        Err(failure) => failure.clone(),
        // Its first line has the status.
        Ok(output) if output.reports_failure() => {
            Failure::failed(output.text().lines().next().unwrap_or_default())
        }
        Ok(_) => return format!("{} {summary}", stream.paint(GREEN, "✓")),
    };
    format!("{} {summary}\n{}", stream.paint(RED, "✗"), reason(stream, &failure))
}

/// Renders what a call changed, to go under it. A task or a note is a sentence in place of its
/// file's diff, and is left out where the caller prints the result itself.
pub(crate) fn changes(stream: Stream, result: &ToolResult, is_result_printed: bool) -> String {
    let data = result.outcome.as_ref().ok().and_then(|output| output.data.as_ref());
    let Some(sentence) = data.and_then(|data| personal::sentence(result.tool.as_str(), data))
    else {
        return diff::preview(stream, &result.changes);
    };
    let others = result.changes.iter().filter(|change| !change.plugin_file && !change.timer);
    let others = diff::preview(stream, &others.cloned().collect::<Vec<_>>());
    if is_result_printed {
        others
    } else {
        format!("  {}\n{others}", stream.paint(PLAIN, &sentence))
    }
}

pub(crate) fn reason(stream: Stream, failure: &Failure) -> String {
    let lines: Vec<_> = failure.message.lines().take(MAX_FAILURE_LINES).collect();
    stream.paint(RED, &text::indented(&text::truncate(&lines.join("\n"), MAX_FAILURE_CHARS)))
}
