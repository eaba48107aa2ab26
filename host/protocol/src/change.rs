//! What a call did to a file.

use std::{collections::HashSet, sync::Arc};

use serde::{Deserialize, Serialize};

/// What became of one file, folder or link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// The path, relative to the working folder when inside it. A folder's path ends with `/`.
    pub path: String,
    /// The net effect, whatever happened in between.
    pub kind: ChangeKind,
    /// A unified diff with its headers, or a line that says why there is none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// A thread has kept only the start of `diff`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diff_cut: bool,
    /// In a dry run, git's binary patch for a file whose `diff` had to be decoded to be shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// The file is one of a plugin's timers, and so has no diff.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timer: bool,
    /// The file is among a plugin's data or the user's notes, in the home.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plugin_file: bool,
    /// Where this file or whole folder was before, if it was moved here unchanged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// Another change's `moved_from` covers this one: it is the old path, or inside a moved folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub part_of_move: bool,
    /// The two sides of `diff`, for a text file that is not too large. They are never stored or sent
    /// as JSON, and a result has them only with [`crate::tool::CallOptions::keeps_texts`].
    #[serde(skip)]
    pub texts: Option<Arc<FileTexts>>,
}

/// A file's whole text before and after a change. A side on which there is no file is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileTexts {
    /// The text before.
    pub old: String,
    /// The text after.
    pub new: String,
}

/// Returns the changes that a person is shown, in which a move is one change.
pub fn listed(changes: &[FileChange]) -> impl Iterator<Item = &FileChange> {
    changes.iter().filter(|change| !change.part_of_move)
}

/// Returns the changes as a person reads them. A move, or a change with no diff, is one line.
pub fn describe(changes: &[FileChange]) -> String {
    let describe = |change: &FileChange| match change.diff.as_str() {
        diff if diff.is_empty() || change.moved_from.is_some() => change.headline() + "\n",
        diff if diff.ends_with('\n') => diff.to_owned(),
        diff => format!("{diff}\n"),
    };
    listed(changes).map(describe).collect()
}

impl FileChange {
    /// Returns whether this takes away a user's file, or a line of one, that `preview` does not.
    /// What is added may differ from run to run, as a date or a model's answer does.
    pub fn removes_more_than(&self, preview: &[Self]) -> bool {
        if self.kind == ChangeKind::Created || self.timer || self.plugin_file {
            return false;
        }
        let mut shown = preview.iter().filter(|it| it.path == self.path && it.kind == self.kind);
        !shown.any(|shown| self.removed_lines().is_subset(&shown.removed_lines()))
    }

    fn removed_lines(&self) -> HashSet<&str> {
        self.diff.lines().filter(|line| line.starts_with('-')).collect()
    }

    /// Returns what happened to which file, such as `created notes.txt` or `moved a → b`.
    pub fn headline(&self) -> String {
        let verb = match self.kind {
            ChangeKind::Created => "created",
            ChangeKind::Modified => "modified",
            ChangeKind::Deleted => "deleted",
        };
        // A timer's file is named by a digest, which would tell the person nothing.
        if self.timer {
            return format!("{verb} a timer");
        }
        let headline = match &self.moved_from {
            Some(from) => format!("moved {from} → {}", self.path),
            None => format!("{verb} {}", self.path),
        };
        headline.replace('\n', "\\n")
    }
}

/// How a path differs from before. A move is a deletion and a creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    /// Nothing was there before.
    Created,
    /// Something was there before, and something else is now.
    Modified,
    /// Nothing is there now.
    Deleted,
}
