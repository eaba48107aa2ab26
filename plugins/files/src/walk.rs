//! Visits the files under a path in name order, leaving out what ripgrep would.
//!
//! The `ignore` crate's own walker goes through `std::fs`, and so stats every entry.

use std::{io, ops::ControlFlow, path::Path};

use agentos_sdk::{
    Result,
    files::{self, DirEntry, FileType},
};
use ignore::Match;

use crate::{
    errors::IoContext, glob_filter::GlobFilter, ignore_rules::IgnoreStack, listing::SkippedFiles,
    passed_over::Reason,
};

pub(crate) struct WalkEntry<'a> {
    pub(crate) path: &'a str,
    /// The caller named this very file.
    pub(crate) is_explicit: bool,
}

impl WalkEntry<'_> {
    /// One bad file among many earns a note. It fails the call only if the caller named it.
    pub(crate) fn or_skip<T>(
        &self,
        outcome: Result<T>,
        skipped: &mut SkippedFiles,
    ) -> Result<Option<T>> {
        match outcome {
            Err(error) if !self.is_explicit => {
                skipped.add(&error);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

pub(crate) fn walk(
    root: &Path,
    filter: &GlobFilter,
    skipped: &mut SkippedFiles,
    mut visit: impl FnMut(&WalkEntry, &mut SkippedFiles) -> Result<ControlFlow<()>>,
) -> Result {
    let path = root.to_string_lossy();
    let entries = match files::list(root) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory && root.exists() => {
            if filter.selects(&path, path.rsplit('/').next().unwrap_or_default()) {
                return visit(&WalkEntry { path: &path, is_explicit: true }, skipped).map(drop);
            }
            return Ok(());
        }
        opened => opened.context("search", root)?,
    };
    let path = if path == "." { String::new() } else { format!("{}/", path.trim_end_matches('/')) };
    let ignores = IgnoreStack::above(&path, skipped);
    let mut walker = Walker { root_length: path.len(), path, ignores, filter, skipped, visit };
    walker.descend(&entries).map(drop)
}

struct Walker<'a, Visit> {
    /// The current entry's path. One buffer serves them all.
    path: String,
    root_length: usize,
    ignores: IgnoreStack,
    filter: &'a GlobFilter,
    skipped: &'a mut SkippedFiles,
    visit: Visit,
}

impl<Visit: FnMut(&WalkEntry, &mut SkippedFiles) -> Result<ControlFlow<()>>> Walker<'_, Visit> {
    fn descend(&mut self, entries: &[DirEntry]) -> Result<ControlFlow<()>> {
        self.ignores.enter(&self.path, entries, self.skipped);
        let prefix_length = self.path.len();
        if prefix_length == self.root_length && prefix_length > 0 {
            self.ignores.lift_for(&self.path);
        }
        for entry in entries {
            self.path.truncate(prefix_length);
            self.path.push_str(&entry.name);
            if self.is_included(entry) && self.visit_entry(entry)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.ignores.leave();
        Ok(ControlFlow::Continue(()))
    }

    fn is_included(&mut self, DirEntry { name, kind }: &DirEntry) -> bool {
        let is_folder = *kind == FileType::Folder;
        let is_candidate = match kind {
            FileType::File => self.filter.selects(&self.path, &self.path[self.root_length..]),
            // A link may lead to a folder.
            FileType::Folder | FileType::Other => true,
        };
        if !is_candidate || name == ".git" {
            return false;
        }
        let reason = match self.ignores.decision(&self.path, is_folder) {
            Match::Ignore(_) => Reason::Ignored,
            Match::None if name.starts_with('.') && !self.filter.asks_for_hidden(name) => {
                Reason::Hidden
            }
            _ if *kind == FileType::Other => Reason::Link,
            _ => return true,
        };
        self.skipped.passed_over.add(reason, &self.path, is_folder);
        false
    }

    fn visit_entry(&mut self, entry: &DirEntry) -> Result<ControlFlow<()>> {
        if entry.kind == FileType::File {
            let entry = WalkEntry { path: &self.path, is_explicit: false };
            return (self.visit)(&entry, self.skipped);
        }
        match files::list(&self.path).context("list", Path::new(&self.path)) {
            Ok(entries) => {
                self.path.push('/');
                self.descend(&entries)
            }
            Err(error) => {
                self.skipped.add(&error);
                Ok(ControlFlow::Continue(()))
            }
        }
    }
}
