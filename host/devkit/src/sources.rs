//! Notices that a project was edited.
//!
//! It polls. A project's own files are few, whereas a recursive watch would also cover `target/`
//! and `node_modules/`, and sees nothing on a container's shared folder.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    time::Duration,
};

use agentos_storage::files::{self, FileStamp};

use crate::{Language, Project};

/// Too short to notice beside a build, and long enough for an editor to save several files.
const POLL_INTERVAL: Duration = Duration::from_millis(150);
/// Builds write these, so one would set off the next.
const GENERATED_NAMES: [&str; 5] =
    ["target", "node_modules", "__pycache__", "venv", "package-lock.json"];

#[derive(PartialEq)]
pub(crate) struct SourceSnapshot(Vec<(PathBuf, FileStamp)>);

impl SourceSnapshot {
    pub(crate) fn of(project: &Project) -> Self {
        let mut found = Vec::new();
        let mut folders = vec![project.folder.clone()];
        while let Some(folder) = folders.pop() {
            // What cannot be read is the compiler's to report, if it matters.
            for path in files::entries(&folder).unwrap_or_default() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if name.starts_with(['.', '#'])
                    || name.ends_with('~')
                    || GENERATED_NAMES.contains(&&*name)
                {
                    continue;
                }
                if path.is_dir() {
                    let is_own = !path.is_symlink() && !path.join("pyvenv.cfg").exists();
                    folders.extend(is_own.then_some(path));
                } else if is_source(project, &path)
                    && let Ok(Some(stamp)) = FileStamp::of(&path)
                {
                    found.push((path, stamp));
                }
            }
        }
        Self(found)
    }

    /// Waits until the files differ from these, and have stopped changing.
    pub(crate) async fn wait_for_edit(&self, project: &Project) {
        let mut last = None;
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let now = Self::of(project);
            if now != *self && last.as_ref() == Some(&now) {
                return;
            }
            last = Some(now);
        }
    }
}

/// Leaves out other files, since a log, or a tool at work in the project's folder, must not set off
/// builds.
fn is_source(project: &Project, path: &Path) -> bool {
    let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    project.language.source_extensions().contains(&extension)
        || path.starts_with(project.folder.join("src"))
        || is_package_data(project, path)
}

/// A Python build takes every file of a top-level package.
fn is_package_data(project: &Project, path: &Path) -> bool {
    let top = path.ancestors().find(|folder| folder.parent() == Some(&project.folder));
    project.language == Language::Python && top.is_some_and(|top| top.join("__init__.py").exists())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedded::write;

    #[test]
    fn only_sources_count_as_edits() {
        let folder = tempfile::tempdir().unwrap();
        let counts_in = |language, path: &str| {
            let project = Project { folder: folder.path().into(), language };
            let before = SourceSnapshot::of(&project);
            write(&folder.path().join(path), b"new").unwrap();
            SourceSnapshot::of(&project) != before
        };
        let python = ["words/__init__.py", "words/list.txt", "env/pyvenv.cfg", "env/lib/a.py"];
        assert_eq!(python.map(|it| counts_in(Language::Python, it)), [true, true, false, false]);
        let counts = |path| counts_in(Language::Rust, path);
        assert_eq!(["Cargo.toml", "src/a/b.rs", "src/words.txt"].map(counts), [true; 3]);
        let others = ["a.wasm", "dev.log", "target/a.rs", ".agentos/a.rs", "src/.lib.rs.swp"];
        assert_eq!(others.map(counts), [false; 5]);
    }
}
