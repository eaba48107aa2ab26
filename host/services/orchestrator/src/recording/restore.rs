//! Puts a recording's files in place for its replay. A recording may come from anyone, so no name in
//! it may lead out of its folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use agentos_os::files::{PermissionsExt, symlink};
use agentos_protocol::{Failure, recording::RecordedEntry};
use agentos_sandbox::Mounts;
use agentos_storage::files::{self, PathContext};

/// The folders must be empty, so that nothing of a real home can be replaced.
pub(super) fn restore(
    entries: &BTreeMap<String, RecordedEntry>,
    mounts: &Mounts,
) -> Result<(), Failure> {
    for root in [&mounts.folder, &mounts.data, &mounts.cache, &mounts.knowledge] {
        if !files::entries(root)?.is_empty() {
            return Err(Failure::failed(format!(
                "cannot replay in {}: it is in use",
                root.display()
            )));
        }
    }
    let mut placed = Vec::new();
    for (name, entry) in entries {
        let path = place(name, mounts)?;
        create(&path, entry)
            .map_err(|failure| failure.hint(format!("It is `{name}` in `files`.")))?;
        placed.push((path, entry));
    }
    // Last, since making an entry changes its folder's time.
    for (path, entry) in placed {
        if let RecordedEntry::File { modified, .. }
        | RecordedEntry::UnreadFile { modified, .. }
        | RecordedEntry::Folder { modified } = entry
        {
            let time = SystemTime::try_from(*modified).map_err(Failure::failed)?;
            File::open(&path).and_then(|it| it.set_modified(time)).path_context("write", &path)?;
        }
    }
    Ok(())
}

/// Returns where an entry goes, once the folders above it exist.
fn place(name: &str, mounts: &Mounts) -> Result<PathBuf, Failure> {
    let (root, inside) = mounts.own_path(name);
    let is_plain = inside.components().all(|part| matches!(part, Component::Normal(_)));
    let is_linked = inside.ancestors().any(|part| root.join(part).is_symlink());
    if !is_plain || is_linked || inside.as_os_str().is_empty() {
        return Err(Failure::failed(format!("its file `{name}` is not inside the working folder"))
            .hint("Give a relative path, with no `..` and no link on the way."));
    }
    let path = root.join(inside);
    files::create_folder(path.parent().unwrap_or(root))?;
    Ok(path)
}

fn create(path: &Path, entry: &RecordedEntry) -> Result<(), Failure> {
    let created = match entry {
        RecordedEntry::Folder { .. } => fs::create_dir_all(path),
        RecordedEntry::Link { target } => symlink(target, path),
        RecordedEntry::UnreadFile { size, .. } => {
            File::create_new(path).and_then(|file| file.set_len(*size))
        }
        RecordedEntry::File { contents, executable, .. } => {
            let bytes = contents.decode()?;
            let mode = PermissionsExt::from_mode(if *executable { 0o755 } else { 0o644 });
            File::create_new(path).and_then(|mut file| {
                file.write_all(&bytes).and_then(|()| file.set_permissions(mode))
            })
        }
    };
    created.path_context("write", path)
}
