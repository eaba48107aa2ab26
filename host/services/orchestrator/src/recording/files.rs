//! Copies what a call has seen of the disk into its recording.

use std::{
    collections::BTreeMap,
    fs::{self, Metadata},
    path::Path,
};

use agentos_os::files::MetadataExt;
use agentos_overlay::{Observer, Seen};
use agentos_protocol::{
    Code, Failure,
    recording::{MAX_RECORDED_BYTES, RecordedBytes, RecordedEntry},
    secret::Mask,
};
use agentos_sandbox::Mounts;
use agentos_storage::files::PathContext;
use agentos_text as text;

/// Call it before the commit, while the disk is still as the call found it.
pub(super) fn capture(
    observer: &Observer,
    mounts: &Mounts,
    mask: &Mask,
) -> Result<BTreeMap<String, RecordedEntry>, Failure> {
    let mut entries = BTreeMap::new();
    let mut bytes = 0;
    for (path, seen) in observer.entries() {
        if seen == Seen::Hidden {
            // A replay must count it too, and needs nothing of it but a name that is hidden.
            let name =
                mounts.own_name(&path.with_file_name(format!(".env-hidden-{}", entries.len())));
            let stand_in = RecordedEntry::UnreadFile { size: 0, modified: Default::default() };
            entries.extend(name.map(|name| (name, stand_in)));
            continue;
        }
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let is_read = seen == Seen::Contents && metadata.is_file();
        let Some(name) = mounts.own_name(&path) else { continue };
        bytes += if is_read { metadata.len() } else { 0 };
        if bytes > MAX_RECORDED_BYTES {
            let problem = format!("it used more than {} of files", text::size(MAX_RECORDED_BYTES));
            return Err(Failure::new(Code::LIMIT, problem).hint("Record it among smaller files."));
        }
        entries.extend(entry(&path, &metadata, is_read, mask)?.map(|entry| (name, entry)));
    }
    Ok(entries)
}

fn entry(
    path: &Path,
    metadata: &Metadata,
    is_read: bool,
    mask: &Mask,
) -> Result<Option<RecordedEntry>, Failure> {
    let modified = metadata.modified().ok().and_then(|it| it.try_into().ok()).unwrap_or_default();
    Ok(Some(match metadata.file_type() {
        kind if kind.is_dir() => RecordedEntry::Folder { modified },
        kind if kind.is_symlink() => {
            RecordedEntry::Link { target: path.read_link().path_context("read", path)? }
        }
        _ if is_read => {
            let bytes = fs::read(path).path_context("read", path)?;
            let contents = RecordedBytes::new(&mask.bytes(&bytes));
            RecordedEntry::File { contents, modified, executable: metadata.mode() & 0o100 != 0 }
        }
        kind if kind.is_file() => RecordedEntry::UnreadFile { size: metadata.len(), modified },
        _ => return Ok(None),
    }))
}
