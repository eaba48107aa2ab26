//! Finds the hidden entries in a tree. A cache lets it list only the folders that have changed.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
};

use agentos_os::files::MetadataExt;
use serde::{Deserialize, Serialize};

use crate::{
    build_output,
    content::Digest,
    disk::{none_if_absent, now},
    git,
    path_rules::PathRules,
    read_set::TIMESTAMP_RESOLUTION_SECONDS,
    serde_path::StoredPath,
};

/// A folder that changed more recently than this can change again and keep its time.
const CLOCK_TICK_NANOS: i128 = 50_000_000;

/// A folder's inode, and the time of its last change.
type FolderStamp = (u64, i64, i64);

/// A folder's stamp, the folders in it to look into, and its hidden names.
#[derive(Serialize, Deserialize)]
struct Listing(FolderStamp, Vec<StoredPath>, Vec<StoredPath>);

/// Returns the hidden entries beneath `root`. Build output and repositories' data are not searched.
/// `cache` is a folder in which to keep the index.
pub fn hidden_entries(root: &Path, rules: &PathRules, cache: &Path) -> io::Result<Vec<PathBuf>> {
    let key = [root.as_os_str().as_encoded_bytes(), b"\0", rules.identity().as_bytes()].concat();
    let file = cache.join(Digest::of(&key[..])?.0);
    let saved: Option<Vec<(StoredPath, Listing)>> =
        fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let saved = saved.into_iter().flatten().map(|(path, it)| (path.0.into_os_string(), it));
    let mut known: HashMap<OsString, Listing> = saved.collect();

    let mut hidden = Vec::new();
    let mut settled = Vec::new();
    let mut has_news = false;
    let mut pending = vec![PathBuf::new()];
    while let Some(inside) = pending.pop() {
        let folder = root.join(&inside);
        let metadata = match none_if_absent(folder.symlink_metadata()) {
            Ok(Some(metadata)) if metadata.is_dir() => metadata,
            _ => continue,
        };
        let stamp = (metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
        let can_be_kept = is_settled(stamp);
        let listing = match known.remove(inside.as_os_str()).filter(|it| it.0 == stamp) {
            Some(listing) => listing,
            None => match list(&folder, stamp, inside.as_os_str().is_empty(), rules) {
                Ok(listing) => {
                    has_news |= can_be_kept;
                    listing
                }
                // A name in it could still be opened, or its mode be changed.
                Err(_) if !inside.as_os_str().is_empty() => {
                    hidden.push(folder);
                    continue;
                }
                Err(error) => return Err(error),
            },
        };
        pending.extend(listing.1.iter().map(|name| inside.join(&name.0)));
        hidden.extend(listing.2.iter().map(|name| folder.join(&name.0)));
        settled.extend(can_be_kept.then_some((StoredPath(inside), listing)));
    }
    if has_news {
        // Without it, the next search lists every folder.
        save(&file, cache, &settled).ok();
    }
    Ok(hidden)
}

fn is_settled((_, seconds, nanos): FolderStamp) -> bool {
    let in_nanos =
        |(seconds, nanos): (i64, i64)| i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
    let resolution = match nanos {
        0 => in_nanos((TIMESTAMP_RESOLUTION_SECONDS, 0)),
        _ => CLOCK_TICK_NANOS,
    };
    in_nanos(now()) - in_nanos((seconds, nanos)) > resolution
}

fn list(folder: &Path, stamp: FolderStamp, is_top: bool, rules: &PathRules) -> io::Result<Listing> {
    let mut folders = Vec::new();
    let mut hidden = Vec::new();
    if is_top || !build_output::is_root(folder, folder) {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = PathBuf::from(entry.file_name());
            if rules.hides(&entry.path(), false).is_some() {
                hidden.push(StoredPath(name));
            } else if entry.file_type()?.is_dir() && !git::is_repository_data(&name) {
                folders.push(StoredPath(name));
            }
        }
    }
    Ok(Listing(stamp, folders, hidden))
}

fn save(file: &Path, cache: &Path, listings: &[(StoredPath, Listing)]) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let temporary = tempfile::NamedTempFile::new_in(cache)?;
    fs::write(&temporary, serde_json::to_vec(listings)?)?;
    Ok(temporary.persist(file).map(drop)?)
}
