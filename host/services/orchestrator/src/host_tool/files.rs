//! The working folder as a host tool sees it: through its call's overlay.

use std::path::{Component, Path, PathBuf};

use agentos_overlay::{Errno, Error, Kind, OpenOptions, OpenedEntry, Overlay, PathAt};
use agentos_protocol::{Code, Failure};
use tokio_util::sync::CancellationToken;

const READ_CHUNK_BYTES: usize = 64 << 10;

/// The working folder, inside one call's transaction.
///
/// Writes are staged. They land together when the call succeeds, a dry run only shows them, and an
/// undo takes them back. Hidden and read-only names, and an agent's grants, hold as for a plugin.
/// A relative path starts at the working folder.
pub struct Files {
    pub(super) overlay: Overlay,
    pub(super) folder: PathBuf,
    pub(super) cancellation: CancellationToken,
}

pub(super) fn failure(verb: &str, path: &Path, error: &Error) -> Failure {
    let (code, cause) = match error {
        Error::Refused { refusal, .. } => (Code::DENIED, refusal.to_string()),
        Error::Os(Errno::NOENT) => (Code::NOT_FOUND, "it does not exist".into()),
        Error::Os(errno) => (Code::FAILED, errno.to_string()),
    };
    Failure::new(code, format!("cannot {verb} {}: {cause}", path.display()))
}

impl Files {
    /// Returns a file's bytes, with what this call or its dry run has written.
    pub fn read(&mut self, path: impl AsRef<Path>) -> Result<Vec<u8>, Failure> {
        self.at("read", path.as_ref(), |overlay, at| {
            let options = OpenOptions { follow: true, ..OpenOptions::default() };
            let (_, OpenedEntry::File(file)) = overlay.open(at, options)? else {
                return Err(Errno::ISDIR.into());
            };
            let mut bytes = Vec::new();
            let mut chunk = vec![0; READ_CHUNK_BYTES];
            while let count @ 1.. = file.read_at(&mut chunk, bytes.len() as u64)? {
                bytes.extend_from_slice(&chunk[..count]);
            }
            Ok(bytes)
        })
    }

    /// Returns a file's text, which must be UTF-8.
    pub fn read_to_string(&mut self, path: impl AsRef<Path>) -> Result<String, Failure> {
        let path = path.as_ref();
        String::from_utf8(self.read(path)?).map_err(|_| {
            Failure::failed(format!("cannot read {}: it is not UTF-8 text", path.display()))
        })
    }

    /// Creates or replaces a file, and creates the folders above it.
    pub fn write(
        &mut self,
        path: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
    ) -> Result<(), Failure> {
        self.put(path.as_ref(), contents.as_ref(), true)
    }

    /// Adds to the end of a file, which is created if it is missing.
    pub fn append(
        &mut self,
        path: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
    ) -> Result<(), Failure> {
        self.put(path.as_ref(), contents.as_ref(), false)
    }

    /// Removes a regular file.
    pub fn remove_file(&mut self, path: impl AsRef<Path>) -> Result<(), Failure> {
        let path = path.as_ref();
        // Calls that run beside this one have had their paths resolved through the links.
        if self.at("remove", path, |overlay, at| overlay.stat(at, false))?.kind == Kind::Link {
            return Err(Failure::denied(format!("cannot remove {}: it is a link", path.display())));
        }
        self.at("remove", path, Overlay::remove_file)
    }

    /// Returns whether there is a file or a folder at the path.
    pub fn exists(&mut self, path: impl AsRef<Path>) -> Result<bool, Failure> {
        self.at("look for", path.as_ref(), |overlay, at| match overlay.stat(at, true) {
            Err(Error::Os(Errno::NOENT | Errno::NOTDIR)) => Ok(false),
            other => other.map(|_| true),
        })
    }

    /// Returns the names in a folder, sorted. A folder's name ends with `/`.
    pub fn list(&mut self, path: impl AsRef<Path>) -> Result<Vec<String>, Failure> {
        self.at("list", path.as_ref(), |overlay, at| {
            let options = OpenOptions { follow: true, folder: true, ..OpenOptions::default() };
            let (folder, _) = overlay.open(at, options)?;
            let names = overlay.list(&folder)?.into_iter().map(|(name, kind)| {
                format!("{}{}", name.display(), if kind == Kind::Folder { "/" } else { "" })
            });
            Ok(names.collect())
        })
    }

    /// Returns whether the call has been cancelled. Nothing can stop a closure, so a slow one
    /// should look at this. Its writes are dropped in any case.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    fn put(&mut self, path: &Path, contents: &[u8], truncate: bool) -> Result<(), Failure> {
        let inside = path.strip_prefix(&self.folder).unwrap_or(path);
        let mut parent = PathBuf::new();
        for part in inside.parent().into_iter().flat_map(Path::components) {
            parent.push(part);
            // If it cannot even be looked at, the write says why.
            if matches!(part, Component::Normal(_)) && self.exists(&parent) == Ok(false) {
                self.at("create", &parent, Overlay::create_folder)?;
            }
        }
        self.at("write", path, |overlay, at| {
            let options = OpenOptions {
                follow: true,
                write: true,
                create: true,
                truncate,
                ..Default::default()
            };
            match overlay.open(at, options)? {
                (_, OpenedEntry::File(file)) => file.write_at(contents, None),
                (_, OpenedEntry::Folder) => Err(Errno::ISDIR.into()),
            }
        })
    }

    fn at<T>(
        &mut self,
        verb: &str,
        path: &Path,
        operation: impl FnOnce(&mut Overlay, PathAt<'_>) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        let root = Path::new("/");
        let (folder, name) = match (path.strip_prefix(&self.folder), path.strip_prefix(root)) {
            (Ok(inside), _) => (self.folder.as_path(), inside),
            (_, Ok(outside)) => (root, outside),
            _ => (self.folder.as_path(), path),
        };
        let name = name.to_str().map(|name| if name.is_empty() { "." } else { name });
        name.ok_or(Error::Os(Errno::ILSEQ))
            .and_then(|name| operation(&mut self.overlay, PathAt { root, folder, name }))
            .map_err(|error| failure(verb, path, &error))
    }
}
