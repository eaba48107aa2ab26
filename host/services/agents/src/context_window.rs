//! Fits a history into a model's window.
//!
//! A group is a user's message, or a reply with the results of its calls, and goes whole or not at
//! all. The goal (the user's last message), the thread's first message and the newest group always
//! go, with their longest texts shortened if need be. The rest go newest first while there is room.

mod measure;
#[cfg(test)]
pub(crate) mod tests;

use agentos_protocol::{Code, Failure, message::Message, model::ModelInfo, tool::ToolInfo};
use measure::MeasuredGroup;
pub(crate) use measure::truncate_middle;

/// Prose takes about four bytes a token, and code, JSON and Chinese about three.
const BYTES_PER_TOKEN: u64 = 3;
/// A quarter of the window is kept for the reply, up to this many tokens.
const MAX_REPLY_TOKENS: u64 = 8192;
/// A shorter text would be little but the note that says it was shortened.
const MIN_TEXT_BYTES: usize = 256;
const GAP_NOTE: &str = "\n\n[Some later messages are left out, to fit the context window.]";

#[derive(Debug)]
pub(crate) struct FittedHistory {
    pub(crate) messages: Vec<Message>,
    /// Whole groups were left out.
    pub(crate) dropped: bool,
    /// The model sees only part of the goal or of the newest group.
    pub(crate) shortened: bool,
}

/// Returns the size of the messages in bytes.
pub(crate) fn size(messages: &[Message]) -> usize {
    MeasuredGroup::new(messages).size(usize::MAX)
}

/// Returns the bytes that a prompt takes besides its messages.
pub(crate) fn overhead(instructions: &str, tools: &[ToolInfo]) -> usize {
    instructions.len() + tools.iter().map(measure::tool).sum::<usize>()
}

pub(crate) fn tokens(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

pub(crate) fn groups(history: &[Message]) -> Vec<&[Message]> {
    history.chunk_by(|_, next| matches!(next, Message::Tool { .. })).collect()
}

/// Returns the bytes that are left for messages.
pub(crate) fn history_limit(model: &ModelInfo, overhead: usize) -> usize {
    let tokens = model.context_tokens - MAX_REPLY_TOKENS.min(model.context_tokens / 4);
    let bytes = usize::try_from(tokens.saturating_mul(BYTES_PER_TOKEN)).unwrap_or(usize::MAX);
    bytes.saturating_sub(overhead)
}

pub(crate) fn too_small(model: &ModelInfo) -> Failure {
    let ModelInfo { model, context_tokens, .. } = model;
    let problem = format!("this step does not fit the {context_tokens} tokens that {model} takes");
    Failure::new(Code::LIMIT, problem)
        .hint("Use a model with a larger window, or give the agent fewer tools or instructions.")
}

/// Fits a history into `max_bytes`. Returns `None` when even the groups that must go cannot be made
/// to fit.
pub(crate) fn fit(history: &[Message], max_bytes: usize) -> Option<FittedHistory> {
    let max_bytes = max_bytes.checked_sub(GAP_NOTE.len())?;
    let groups = groups(history);
    let newest = groups.len().checked_sub(1)?;
    let goal = groups.iter().rposition(|group| matches!(group, [Message::User { .. }, ..]))?;

    let mut kept = vec![(goal, MeasuredGroup::new(groups[goal]))];
    if newest != goal {
        kept.push((newest, MeasuredGroup::new(groups[newest])));
    }
    // An old first message gives way to the work at hand, but never altogether.
    let first = (goal != 0).then(|| MeasuredGroup::new(groups[0]));
    let reserved = first.as_ref().map_or(0, |first| first.size(MIN_TEXT_BYTES.max(max_bytes / 8)));
    let size = |limit| kept.iter().map(|(_, group)| group.size(limit)).sum::<usize>();
    let limit = largest_limit(max_bytes.checked_sub(reserved)?, size)?;
    let shortened = size(limit) < size(usize::MAX);
    let mut left = max_bytes - reserved - size(limit);
    kept.iter_mut().for_each(|(_, group)| group.shorten(limit));

    for index in (1..newest).rev().filter(|index| *index != goal) {
        // So that one huge old result does not push out everything before it.
        let limit = MIN_TEXT_BYTES.max(max_bytes / 2);
        let mut group = MeasuredGroup::new(groups[index]);
        let Some(rest) = left.checked_sub(group.size(limit)) else { break };
        left = rest;
        group.shorten(limit);
        kept.push((index, group));
    }
    if let Some(mut first) = first {
        first.shorten(largest_limit(left + reserved, |limit| first.size(limit))?);
        kept.push((0, first));
    }

    let dropped = kept.len() < groups.len();
    kept.sort_by_key(|(index, _)| *index);
    let mut messages: Vec<_> = kept.into_iter().flat_map(|(_, group)| group.messages).collect();
    if dropped && let Some(Message::User { text, .. }) = messages.first_mut() {
        text.push_str(GAP_NOTE);
    }
    Some(FittedHistory { messages, dropped, shortened })
}

/// Returns the longest that any one text may be for the whole to fit.
fn largest_limit(max_bytes: usize, size: impl Fn(usize) -> usize) -> Option<usize> {
    let mut fits = MIN_TEXT_BYTES;
    let mut highest = max_bytes;
    if size(fits) > max_bytes {
        return None;
    }
    while fits < highest {
        let middle = fits + (highest - fits).div_ceil(2);
        if size(middle) <= max_bytes { fits = middle } else { highest = middle - 1 }
    }
    Some(fits)
}
