//! The real file system, through directory handles and never through a link.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::{OsStr, OsString},
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_os::files::{
    EntryType, Errno, HandleMetadataExt, check_writable, list, open_dir_no_symlinks,
    sticky_bit_forbids,
};
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, FileType, Metadata, OpenOptions};

use crate::paths::split;

/// Starts the name of every file that a commit keeps beside its target for a moment.
pub(crate) const TEMPORARY_PREFIX: &str = ".agentos-tmp-";

/// Deeper than any ordinary tree, and small beside the process's limit on open files.
const MAX_CACHED_FOLDERS: usize = 48;

/// The type of an entry itself, with no link followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A regular file.
    File,
    /// A directory.
    Folder,
    /// A symbolic link.
    Link,
    /// A pipe, socket or device.
    Special,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match (kind.is_file(), kind.is_dir(), kind.is_symlink()) {
            (true, ..) => Self::File,
            (_, true, _) => Self::Folder,
            (.., true) => Self::Link,
            _ => Self::Special,
        }
    }
}

/// The metadata of an entry, on the disk or staged.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    /// The entry's type. A link is not taken for its target.
    pub kind: Kind,
    /// The size in bytes.
    pub size: u64,
    /// Seconds and nanoseconds since 1970.
    pub modified: (i64, i64),
    /// Device and inode. Two names for one file have the same.
    pub identity: (u64, u64),
    /// The time at which the contents or the metadata last changed, in the form of `modified`.
    pub changed: (i64, i64),
    /// The time of the last access, in the form of `modified`.
    pub accessed: (i64, i64),
    /// The number of hard links.
    pub links: u64,
    /// `None` for something new, which gets the usual mode when it is committed.
    pub(crate) mode: Option<u32>,
    pub(crate) owner: Option<(u32, u32)>,
}

/// Reading an entry does not make it another, so the time of the last access is left out.
impl PartialEq for Stat {
    fn eq(&self, other: &Self) -> bool {
        let compared = |it: &Self| {
            (it.kind, it.size, it.modified, it.identity, it.changed, it.links, it.mode, it.owner)
        };
        compared(self) == compared(other)
    }
}

impl From<Metadata> for Stat {
    fn from(metadata: Metadata) -> Self {
        Self {
            kind: metadata.file_type().into(),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            identity: (metadata.dev(), metadata.ino()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            accessed: (metadata.atime(), metadata.atime_nsec()),
            links: metadata.nlink(),
            mode: Some(metadata.mode() & 0o7777),
            owner: Some((metadata.uid(), metadata.gid())),
        }
    }
}

impl From<&std::fs::Metadata> for Stat {
    fn from(metadata: &std::fs::Metadata) -> Self {
        Metadata::from_just_metadata(metadata.clone()).into()
    }
}

impl Stat {
    /// Returns whether this folder's sticky bit keeps the user from moving or removing `entry` in
    /// it.
    pub(crate) fn sticky_bit_forbids_removing(&self, entry: &Self) -> bool {
        match (self.mode, self.owner, entry.owner) {
            (Some(mode), Some(folder), Some(entry)) => sticky_bit_forbids(mode, folder.0, entry.0),
            _ => false,
        }
    }
}

/// Returns the current time in the form of [`Stat::modified`].
pub(crate) fn now() -> (i64, i64) {
    let now = jiff::Timestamp::now();
    (now.as_second(), now.subsec_nanosecond().into())
}

/// Converts a time in the form of [`Stat::modified`].
pub(crate) fn system_time((seconds, nanos): (i64, i64)) -> Option<std::time::SystemTime> {
    jiff::Timestamp::new(seconds, nanos as i32).ok()?.try_into().ok()
}

pub(crate) type DirListing = BTreeMap<OsString, Kind>;

#[derive(Default)]
pub(crate) struct Disk {
    /// Keyed by bytes, which hash several times faster than a path's components.
    folders: HashMap<OsString, Arc<Dir>>,
}

impl Disk {
    pub(crate) fn folder(&mut self, path: &Path) -> io::Result<Arc<Dir>> {
        if let Some(folder) = self.folders.get(path.as_os_str()) {
            return Ok(folder.clone());
        }
        let folder = Arc::new(match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => {
                let is_far = !self.folders.contains_key(parent.as_os_str());
                match is_far.then(|| open_dir_no_symlinks(path)).flatten() {
                    Some(folder) => folder,
                    None => self.folder(parent)?.open_dir_nofollow(name)?,
                }
            }
            _ => Dir::open_ambient_dir("/", cap_std::ambient_authority())?,
        });
        if self.folders.len() >= MAX_CACHED_FOLDERS {
            self.clear_cache();
        }
        self.folders.insert(path.into(), folder.clone());
        Ok(folder)
    }

    /// Drops the cached handles. Call it after moving a folder, since its handle goes with it.
    pub(crate) fn clear_cache(&mut self) {
        self.folders.clear();
    }

    /// Returns the folder that holds `path`, and its name there.
    pub(crate) fn parent<'a>(&mut self, path: &'a Path) -> io::Result<(Arc<Dir>, &'a OsStr)> {
        let (folder, name) = split(path).unwrap_or((path, OsStr::new(".")));
        Ok((self.folder(folder)?, name))
    }

    pub(crate) fn stat(&mut self, path: &Path) -> io::Result<Option<Stat>> {
        let found = self.parent(path).and_then(|(folder, name)| folder.symlink_metadata(name));
        Ok(none_if_absent(found)?.map(Stat::from))
    }

    pub(crate) fn read_link(&mut self, path: &Path) -> io::Result<PathBuf> {
        let (folder, name) = self.parent(path)?;
        folder.read_link_contents(name)
    }

    /// Opens for reading. It never waits, even if a pipe has just taken the file's place.
    pub(crate) fn open(&mut self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.parent(path)?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        Ok(folder.open_with(name, &options)?.into_std())
    }

    pub(crate) fn check_writable(&mut self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        check_writable(&folder, name)
    }

    /// Returns an empty listing if there is no such folder.
    pub(crate) fn list(&mut self, path: &Path) -> io::Result<DirListing> {
        let mut listing = DirListing::new();
        let Some(folder) = none_if_absent(self.folder(path))? else { return Ok(listing) };
        for (name, kind) in list(&folder)? {
            let kind = match kind {
                _ if name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()) => None,
                EntryType::RegularFile => Some(Kind::File),
                EntryType::Directory => Some(Kind::Folder),
                EntryType::Symlink => Some(Kind::Link),
                // Some file systems give no type with the name.
                _ => self.stat(&path.join(&name))?.map(|stat| stat.kind),
            };
            listing.extend(kind.map(|kind| (name, kind)));
        }
        Ok(listing)
    }
}

/// Turns "no such entry" into `None`. Nothing is at a real path whose parent is missing, a file or
/// a link.
pub(crate) fn none_if_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result.as_ref().map_err(Errno::from_io_error) {
        Err(Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP)) => Ok(None),
        _ => result.map(Some),
    }
}
