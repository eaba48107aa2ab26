//! Visits the files under a path in name order, leaving out what ripgrep would.
//!
//! The `ignore` crate's own walker goes through `std::fs`, and so stats every entry.

use std::{io, ops::ControlFlow, path::Path};

use agentos_sdk::Result;
use disk::{Entry, File, Folder, Kind};
use ignore::Match;

use crate::{failure::Doing, filter::Filter, ignores::Ignores, report::Report};

pub(crate) struct Found<'a> {
    pub(crate) path: &'a str,
    /// Its folder and its name there. `None` if the caller named this very file.
    place: Option<(&'a Folder, &'a str)>,
}

impl Found<'_> {
    pub(crate) fn open(&self) -> io::Result<File> {
        match self.place {
            Some((folder, name)) => folder.file(name),
            None => File::open(Path::new(self.path)),
        }
    }

    pub(crate) fn is_named(&self) -> bool {
        self.place.is_none()
    }

    /// One bad file among many earns a note. It fails the call only if the caller named it.
    pub(crate) fn or_skip<T>(&self, outcome: Result<T>, report: &mut Report) -> Result<Option<T>> {
        match outcome {
            Err(error) if !self.is_named() => {
                report.skip(&error);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

pub(crate) fn walk(
    root: &Path,
    filter: &Filter,
    report: &mut Report,
    mut visit: impl FnMut(&Found, &mut Report) -> Result<ControlFlow<()>>,
) -> Result {
    let path = root.to_string_lossy();
    let (folder, entries) = match Folder::open(root).and_then(listed) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory && root.is_file() => {
            if filter.selects(&path, path.rsplit('/').next().unwrap_or_default()) {
                return visit(&Found { path: &path, place: None }, report).map(drop);
            }
            return Ok(());
        }
        opened => opened.doing("search", root)?,
    };
    let path = if path == "." { String::new() } else { format!("{}/", path.trim_end_matches('/')) };
    let ignores = Ignores::above(&path, report);
    let mut walker = Walker { root_length: path.len(), path, ignores, filter, report, visit };
    walker.descend(&folder, &entries).map(drop)
}

fn listed(folder: Folder) -> io::Result<(Folder, Vec<Entry>)> {
    folder.entries().map(|entries| (folder, entries))
}

struct Walker<'a, Visit> {
    /// The current entry's path. One buffer serves them all.
    path: String,
    root_length: usize,
    ignores: Ignores,
    filter: &'a Filter,
    report: &'a mut Report,
    visit: Visit,
}

impl<Visit: FnMut(&Found, &mut Report) -> Result<ControlFlow<()>>> Walker<'_, Visit> {
    fn descend(&mut self, folder: &Folder, entries: &[Entry]) -> Result<ControlFlow<()>> {
        self.ignores.enter(&self.path, entries, self.report);
        let prefix_length = self.path.len();
        for entry in entries {
            self.path.truncate(prefix_length);
            self.path.push_str(&entry.name);
            if self.admits(entry) && self.step(folder, entry)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.ignores.leave();
        Ok(ControlFlow::Continue(()))
    }

    fn admits(&self, Entry { name, kind }: &Entry) -> bool {
        let is_candidate = match kind {
            Kind::File => self.filter.selects(&self.path, &self.path[self.root_length..]),
            Kind::Folder => true,
            Kind::Other => false,
        };
        if !is_candidate || name == ".git" {
            return false;
        }
        match self.ignores.verdict(&self.path, *kind == Kind::Folder) {
            Match::Ignore(()) => false,
            Match::Whitelist(()) => true,
            Match::None => !name.starts_with('.') || self.filter.asks_for_hidden(name),
        }
    }

    fn step(&mut self, folder: &Folder, entry: &Entry) -> Result<ControlFlow<()>> {
        if entry.kind == Kind::File {
            let found = Found { path: &self.path, place: Some((folder, &entry.name)) };
            return (self.visit)(&found, self.report);
        }
        match folder.folder(&entry.name).and_then(listed).doing("list", Path::new(&self.path)) {
            Ok((inner, entries)) => {
                self.path.push('/');
                self.descend(&inner, &entries)
            }
            Err(error) => {
                self.report.skip(&error);
                Ok(ControlFlow::Continue(()))
            }
        }
    }
}
