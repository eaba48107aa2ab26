//! Finds a repository's data when it lies outside the working folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// What git reads in the folders above the working folder.
const FILES_ABOVE: [&str; 2] = [".gitignore", ".gitattributes"];

/// The parts of the working folder's repository that are outside it.
#[derive(Default)]
pub struct RepositoryData {
    /// The data of the linked worktree or submodule that the working folder is the whole of.
    pub own: Option<PathBuf>,
    /// The data of a larger repository, and of those that it borrows objects from. It has the
    /// history of files beyond the working folder.
    pub enclosing: Vec<PathBuf>,
}

impl RepositoryData {
    /// Looks at `folder`, which must be a real path, and at the folders above it.
    pub fn find(folder: &Path) -> Self {
        let Some(top) = folder.ancestors().find(|above| above.join(".git").exists()) else {
            return Self::default();
        };
        let linked = linked_data(top);
        let data = linked.clone().unwrap_or_else(|| top.join(".git"));
        let alternates =
            fs::read_to_string(data.join("objects/info/alternates")).unwrap_or_default();
        let borrowed = alternates
            .lines()
            .filter_map(|line| data.join("objects").join(line).canonicalize().ok());
        let mut enclosing: Vec<_> =
            borrowed.filter(|it| it.ends_with("objects") && it.join("pack").is_dir()).collect();
        if top == folder {
            return Self { own: linked.filter(|it| !it.starts_with(folder)), enclosing };
        }
        let above = folder.ancestors().skip(1).take_while(|above| above.starts_with(top));
        enclosing.extend(above.flat_map(|above| FILES_ABOVE.map(|name| above.join(name))));
        enclosing.extend([top.join(".git"), data]);
        Self { own: None, enclosing }
    }
}

/// Returns the data that a `.git` file leads to. Anyone can write such a file, so the data must
/// name `top` in turn.
fn linked_data(top: &Path) -> Option<PathBuf> {
    let follow = |folder: &Path, text: &str| folder.join(text.trim()).canonicalize().ok();
    let read = |file: PathBuf| fs::read_to_string(file).ok();
    let data = follow(top, read(top.join(".git"))?.strip_prefix("gitdir:")?)?;
    if let Some(back) = read(data.join("gitdir")) {
        let common = follow(&data, &read(data.join("commondir"))?)?;
        return (follow(&data, &back)? == top.join(".git") && data.parent()?.parent()? == common)
            .then_some(common);
    }
    let config = read(data.join("config"))?;
    let setting = config
        .lines()
        .filter_map(|line| line.split_once('='))
        .find(|it| it.0.trim() == "worktree")?;
    (follow(&data, setting.1)? == top).then_some(data)
}
