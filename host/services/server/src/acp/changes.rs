//! Changes to files as a tool call's content.
//!
//! The protocol's diff needs both whole texts. A change that lacks them is shown as a patch in a
//! text: one to a binary or huge file, a move, and any that is read back from a thread.

use std::path::Path;

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::change::{ChangeKind, FileChange, describe, listed};

use super::markdown;

/// The limit on the patch under one call. An editor lays out all of it.
const MAX_PATCH_BYTES: usize = 256 << 10;

/// Returns the content for changes that have landed.
pub(super) fn made(changes: &[FileChange], folder: &Path) -> Vec<acp::ToolCallContent> {
    content(changes, folder, MAX_PATCH_BYTES)
}

/// Returns the content for changes that wait for approval, with nothing cut.
pub(super) fn proposed(changes: &[FileChange], folder: &Path) -> Vec<acp::ToolCallContent> {
    content(changes, folder, usize::MAX)
}

/// Returns the text for a dry run's changes. An editor would count a diff among the edited files.
pub(super) fn not_made(changes: &[FileChange]) -> String {
    format!("No file was changed. A real run would do this:\n\n{}", patch(changes, MAX_PATCH_BYTES))
}

/// Returns the files that the editor can open after these changes.
pub(super) fn locations(changes: &[FileChange], folder: &Path) -> Vec<acp::ToolCallLocation> {
    let is_file = |change: &&FileChange| {
        let is_users = !change.timer && !change.plugin_file;
        is_users && change.kind != ChangeKind::Deleted && !change.path.ends_with('/')
    };
    let files = listed(changes).filter(is_file);
    files.map(|change| acp::ToolCallLocation::new(folder.join(&change.path))).collect()
}

fn content(changes: &[FileChange], folder: &Path, max_bytes: usize) -> Vec<acp::ToolCallContent> {
    let mut content = Vec::new();
    let mut others = Vec::new();
    for change in listed(changes) {
        let Some(texts) = change.texts.as_ref().filter(|_| change.moved_from.is_none()) else {
            others.push(change.clone());
            continue;
        };
        let old = (change.kind != ChangeKind::Created).then(|| texts.old.clone());
        content.push(acp::Diff::new(folder.join(&change.path), &texts.new).old_text(old).into());
        // The diff alone would show a file that was emptied.
        if change.kind == ChangeKind::Deleted {
            others.push(FileChange { diff: String::new(), ..change.clone() });
        }
    }
    content.extend((!others.is_empty()).then(|| patch(&others, max_bytes).into()));
    content
}

fn patch(changes: &[FileChange], max_bytes: usize) -> String {
    let mut patch = describe(changes);
    let is_cut = patch.len() > max_bytes || changes.iter().any(|change| change.diff_cut);
    agentos_text::shorten(&mut patch, max_bytes);
    let remark = if is_cut { "\n\nThe rest is too long to show." } else { "" };
    markdown::block("diff", &patch) + remark
}
