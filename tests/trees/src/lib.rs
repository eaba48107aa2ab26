//! Builds folder trees from short descriptions, and takes snapshots to compare.
#![allow(clippy::unwrap_used, reason = "only tests use this")]

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use tempfile::TempDir;

/// Each entry's contents and mode, by its path from the root.
pub type Snapshot = BTreeMap<PathBuf, (String, u32)>;

/// Creates a temporary folder, in memory where the system offers that, for tests that sync
/// thousands of times.
pub fn quick_folder() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// Creates `name=text`, `name/` and `name->target` entries. `@755` at the end sets a mode.
pub fn populate(root: &Path, entries: &[&str]) {
    for entry in entries {
        let (entry, mode) = entry.rsplit_once('@').map_or((*entry, None), |(a, b)| (a, Some(b)));
        let (name, text) = entry.split_once('=').unwrap_or((entry, ""));
        match name.split_once("->") {
            Some((name, target)) => symlink(target, root.join(name)),
            None if name.ends_with('/') => fs::create_dir(root.join(name)),
            None => fs::write(root.join(name), text),
        }
        .unwrap();
        if let Some(mode) = mode {
            let mode = fs::Permissions::from_mode(u32::from_str_radix(mode, 8).unwrap());
            fs::set_permissions(root.join(name), mode).unwrap();
        }
    }
}

/// Returns everything beneath `root`, with no link followed.
pub fn snapshot(root: &Path) -> Snapshot {
    let mut found = Snapshot::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let metadata = fs::symlink_metadata(&path).unwrap();
            let contents = if metadata.is_dir() {
                folders.push(path.clone());
                "folder".to_owned()
            } else if metadata.is_symlink() {
                format!("link to {}", fs::read_link(&path).unwrap().display())
            } else {
                format!("file of {}", fs::read(&path).unwrap().escape_ascii())
            };
            let mode = metadata.permissions().mode() & 0o7777;
            found.insert(path.strip_prefix(root).unwrap().to_owned(), (contents, mode));
        }
    }
    found
}
