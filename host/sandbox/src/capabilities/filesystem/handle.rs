//! What a descriptor stands for. It carries no permissions of its own: each use goes through the overlay
//! of the call that is running then.

use std::{path::PathBuf, sync::Arc};

use agentos_overlay::{
    Errno, Error, OpenFile, OpenOptions, OpenedEntry, Overlay, PathAt, Refusal, Stat,
};
use parking_lot::Mutex;

use crate::{
    FileSystem, Mounts,
    mounts::Mount,
    state::{CallState, HostError},
};

/// Bounds what a guest can make the host allocate in one read.
const MAX_READ_BYTES: u64 = 1 << 20;
/// The read size for files such as those in /proc, which say that they are empty and are not.
const UNKNOWN_SIZE_READ_BYTES: u64 = 4096;

pub(super) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub(super) struct Handle(Arc<HandleInner>);

struct HandleInner {
    mount: Mount,
    /// `None` is the mount's root, wherever that is in the current call.
    path: Option<PathBuf>,
    writable: bool,
    /// The open file, with the number of the call that opened it. `None` for a folder.
    file: Option<Mutex<(u64, OpenFile)>>,
}

impl CallState {
    /// Runs an operation on the overlay, and remembers a refusal to explain later.
    pub(super) fn with_overlay<T>(
        &mut self,
        operation: impl FnOnce(&mut Overlay, &Mounts) -> Result<T>,
    ) -> Result<T> {
        let outcome = match &mut self.files {
            Some(FileSystem { overlay, mounts }) => operation(overlay, mounts),
            None => Err(Refusal::NoReadGrant.at("/")),
        };
        match &outcome {
            Err(refusal @ Error::Refused { .. }) => {
                self.record_error(HostError::File(refusal.clone()))
            }
            Err(Error::Os(_)) => self.last_error_is_fresh = false,
            Ok(_) => {}
        }
        outcome
    }
}

impl Handle {
    pub(super) fn root(mount: Mount) -> Self {
        Self(Arc::new(HandleInner { mount, path: None, writable: false, file: None }))
    }

    pub(super) fn is_folder(&self) -> bool {
        self.0.file.is_none()
    }

    pub(super) fn is_writable(&self) -> bool {
        self.0.writable
    }

    pub(super) fn at<'a>(&'a self, mounts: &'a Mounts, name: &'a str) -> Result<PathAt<'a>> {
        if !self.is_folder() {
            return Err(Errno::NOTDIR.into());
        }
        let root = mounts.real_path(self.0.mount);
        Ok(PathAt { root, folder: self.0.path.as_deref().unwrap_or(root), name })
    }

    pub(super) fn open(
        &self,
        call_state: &mut CallState,
        name: &str,
        options: OpenOptions,
    ) -> Result<Self> {
        let (path, opened) = call_state
            .with_overlay(|overlay, mounts| overlay.open(self.at(mounts, name)?, options))?;
        let file = match opened {
            OpenedEntry::File(file) => Some(Mutex::new((call_state.number, file))),
            OpenedEntry::Folder => None,
        };
        call_state.last_error_is_fresh = false;
        Ok(Self(Arc::new(HandleInner {
            mount: self.0.mount,
            path: Some(path),
            writable: options.write,
            file,
        })))
    }

    /// A file that was opened in an earlier call is opened again, under this call's permissions.
    pub(super) fn with_file<T>(
        &self,
        call_state: &mut CallState,
        operation: impl FnOnce(&OpenFile) -> Result<T>,
    ) -> Result<T> {
        let (Some(file), Some(path)) = (&self.0.file, &self.0.path) else {
            return Err(Errno::ISDIR.into());
        };
        let mut file = file.lock();
        let number = call_state.number;
        let outcome = call_state.with_overlay(|overlay, _| {
            if file.0 != number {
                let (folder, name) = path
                    .parent()
                    .zip(path.file_name().and_then(|it| it.to_str()))
                    .ok_or(Errno::BADF)?;
                let at = PathAt { root: folder, folder, name };
                let options = OpenOptions { write: self.0.writable, ..OpenOptions::default() };
                let (_, OpenedEntry::File(reopened)) = overlay.open(at, options)? else {
                    return Err(Errno::BADF.into());
                };
                *file = (number, reopened);
            }
            operation(&file.1)
        });
        if let Err(refusal @ Error::Refused { .. }) = &outcome {
            call_state.record_error(HostError::OpenFile(refusal.clone()));
        }
        outcome
    }

    pub(super) fn stat(&self, call_state: &mut CallState) -> Result<Stat> {
        match self.is_folder() {
            true => {
                call_state.with_overlay(|overlay, mounts| overlay.stat(self.at(mounts, ".")?, true))
            }
            false => self.with_file(call_state, |file| Ok(file.stat())),
        }
    }

    /// Returns the bytes, and whether they reach the end, which for an unchanged file is where it
    /// was when it was opened.
    pub(super) fn read(
        &self,
        call_state: &mut CallState,
        offset: u64,
        wanted: u64,
    ) -> Result<(Vec<u8>, bool)> {
        self.with_file(call_state, |file| {
            let size = file.stat().size;
            let left =
                if size == 0 { UNKNOWN_SIZE_READ_BYTES } else { size.saturating_sub(offset) };
            let mut bytes = vec![0; wanted.min(left).min(MAX_READ_BYTES) as usize];
            if !bytes.is_empty() {
                let count = file.read_at(&mut bytes, offset)?;
                bytes.truncate(count);
            }
            let ended =
                (bytes.is_empty() && wanted > 0) || (size > 0 && bytes.len() as u64 == left);
            Ok((bytes, ended))
        })
    }
}
