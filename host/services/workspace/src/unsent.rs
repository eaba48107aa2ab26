//! `threads/ID.unsent`: the messages that never got their turn, a line each.

use std::path::Path;

use agentos_protocol::{Failure, Id, unsent::UnsentMessage};
use agentos_storage::jsonl;

pub(crate) fn take(file: &Path, id: Id) -> Result<Option<UnsentMessage>, Failure> {
    let mut taken = None;
    jsonl::rewrite(file, |mut lines| {
        lines.retain(|line| match serde_json::from_slice::<UnsentMessage>(line) {
            Ok(message) if message.id == id && taken.is_none() => {
                taken = Some(message);
                false
            }
            _ => true,
        });
        Ok(lines)
    })?;
    Ok(taken)
}
