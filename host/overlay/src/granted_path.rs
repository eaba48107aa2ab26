//! From a path as a grant spells it to the real path that it opens.

use std::{
    env,
    path::{Component, Path, PathBuf},
};

use crate::resolve::MAX_SYMLINKS;

/// Resolves a granted path, which need not exist. A relative one starts from `working_folder`, and
/// follows no link. An absolute one follows only those outside that folder, since a command can make
/// any link inside it. `None` if the links loop, or `~` is unknown.
pub fn granted_path(granted: &Path, working_folder: &Path) -> Option<PathBuf> {
    let granted = match granted.strip_prefix("~") {
        Ok(rest) => env::home_dir()?.join(rest),
        Err(_) => granted.into(),
    };
    let follows = |link: &Path| granted.is_absolute() && !link.starts_with(working_folder);
    let mut unresolved = working_folder.join(&granted);
    'links: for _ in 0..=MAX_SYMLINKS {
        let mut path = PathBuf::new();
        let mut parts = unresolved.components();
        while let Some(part) = parts.next() {
            match part {
                Component::ParentDir => drop(path.pop()),
                _ => path.push(part),
            }
            if follows(&path)
                && let Ok(target) = path.read_link()
            {
                unresolved = path.parent()?.join(target).join(parts.as_path());
                continue 'links;
            }
        }
        return Some(path);
    }
    None
}
