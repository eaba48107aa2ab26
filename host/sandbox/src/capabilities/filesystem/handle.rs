//! What a descriptor stands for. It carries no permissions of its own: each use goes through the overlay
//! of the call that is running then.

use std::{path::PathBuf, sync::Arc};

use agentos_overlay::{
    Errno, Error, Kind, NewTimes, OpenFile, OpenOptions, OpenedEntry, Overlay, PathAt, Refusal,
    Stat,
};
use parking_lot::Mutex;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::DescriptorFlags;

use crate::{
    FileSystem, Mounts,
    mounts::Mount,
    state::{CallState, HostError},
};

/// Bounds what a guest can make the host allocate in one read.
pub(crate) const MAX_READ_BYTES: u64 = 1 << 20;
/// The read size for files such as those in /proc, which say that they are empty and are not.
const UNKNOWN_SIZE_READ_BYTES: u64 = 4096;

pub(super) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub(crate) struct Handle(Arc<HandleInner>);

struct HandleInner {
    mount: Mount,
    /// `None` is the mount's root, wherever that is in the current call.
    path: Option<PathBuf>,
    /// What the guest asked for when it opened a file.
    flags: DescriptorFlags,
    /// `..` cannot leave this folder. Otherwise it can go as far up as the mount's root.
    is_root: bool,
    /// The open file, with the number of the call that opened it. `None` for a folder.
    file: Option<Mutex<(u64, OpenFile)>>,
}

impl CallState {
    /// Runs an operation on the overlay, and remembers a refusal to explain later.
    pub(crate) fn with_overlay<T>(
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
    pub(crate) fn root(mount: Mount) -> Self {
        Self(Arc::new(HandleInner {
            mount,
            path: None,
            flags: folder_flags(),
            is_root: true,
            file: None,
        }))
    }

    /// Keeps `..` from leaving a folder that has just been opened, as preview 1 has it.
    pub(crate) fn into_root(mut self) -> Self {
        Arc::get_mut(&mut self.0).into_iter().for_each(|inner| inner.is_root = true);
        self
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.0.file.is_none()
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.0.flags.contains(DescriptorFlags::WRITE)
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.0.flags.contains(DescriptorFlags::READ)
    }

    pub(super) fn flags(&self) -> DescriptorFlags {
        self.0.flags
    }

    pub(crate) fn at<'a>(&'a self, mounts: &'a Mounts, name: &'a str) -> Result<PathAt<'a>> {
        if !self.is_folder() {
            return Err(Errno::NOTDIR.into());
        }
        let Some(folder) = &self.0.path else { return Ok(mounts.at(self.0.mount, name)) };
        let root = if self.0.is_root { folder } else { mounts.real_path(self.0.mount) };
        Ok(PathAt { root, folder, name })
    }

    /// Runs an operation on a name in this folder.
    pub(crate) fn with_path<T>(
        &self,
        call_state: &mut CallState,
        name: &str,
        operation: impl FnOnce(&mut Overlay, PathAt<'_>) -> Result<T>,
    ) -> Result<T> {
        call_state.with_overlay(|overlay, mounts| operation(overlay, self.at(mounts, name)?))
    }

    /// Runs an operation from a name in one folder to a name in another.
    pub(crate) fn with_paths(
        call_state: &mut CallState,
        from: (&Self, &str),
        to: (&Self, &str),
        operation: impl FnOnce(&mut Overlay, PathAt<'_>, PathAt<'_>) -> Result<()>,
    ) -> Result<()> {
        call_state.with_overlay(|overlay, mounts| {
            operation(overlay, from.0.at(mounts, from.1)?, to.0.at(mounts, to.1)?)
        })
    }

    pub(crate) fn open(
        &self,
        call_state: &mut CallState,
        name: &str,
        options: OpenOptions,
        mut flags: DescriptorFlags,
    ) -> Result<Self> {
        if !options.write {
            flags |= DescriptorFlags::READ;
        }
        let (path, opened) =
            self.with_path(call_state, name, |overlay, at| overlay.open(at, options))?;
        let file = match opened {
            OpenedEntry::File(file) => Some(Mutex::new((call_state.number, file))),
            OpenedEntry::Folder => None,
        };
        call_state.last_error_is_fresh = false;
        Ok(Self(Arc::new(HandleInner {
            mount: self.0.mount,
            path: Some(path),
            flags: if file.is_some() { flags } else { folder_flags() },
            is_root: false,
            file,
        })))
    }

    /// A file that was opened in an earlier call is opened again, under this call's permissions.
    pub(crate) fn with_file<T>(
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
                let options = OpenOptions { write: self.is_writable(), ..OpenOptions::default() };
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

    pub(crate) fn stat(&self, call_state: &mut CallState) -> Result<Stat> {
        match self.is_folder() {
            true => self.with_path(call_state, ".", |overlay, at| overlay.stat(at, true)),
            false => self.with_file(call_state, |file| Ok(file.stat())),
        }
    }

    pub(crate) fn set_times(&self, call_state: &mut CallState, times: NewTimes) -> Result<()> {
        let (Some(file), Some(path)) = (&self.0.file, &self.0.path) else {
            return self
                .with_path(call_state, ".", |overlay, at| overlay.set_times(at, true, times));
        };
        // The file may be from an earlier call.
        self.with_file(call_state, |_| Ok(()))?;
        call_state.with_overlay(|overlay, _| overlay.set_file_times(path, &file.lock().1, times))
    }

    /// Returns a folder's entries. Names that WASI cannot carry are noted, and left out.
    pub(crate) fn list(&self, call_state: &mut CallState) -> Result<Vec<(String, Kind)>> {
        let listing = self.with_path(call_state, ".", |overlay, at| overlay.list(at.folder))?;
        let mut entries = Vec::with_capacity(listing.len());
        for (name, kind) in listing {
            match name.into_string() {
                Ok(name) => entries.push((name, kind)),
                Err(name) => call_state.note_skipped(format!("{name:?}")),
            }
        }
        Ok(entries)
    }

    /// Returns the bytes, and whether they reach the end, which for an unchanged file is where it
    /// was when it was opened.
    pub(crate) fn read(
        &self,
        call_state: &mut CallState,
        offset: u64,
        wanted: u64,
    ) -> Result<(Vec<u8>, bool)> {
        if !self.is_readable() {
            return Err(Errno::BADF.into());
        }
        self.with_file(call_state, |file| {
            let size = file.stat().size;
            let left =
                if size == 0 { UNKNOWN_SIZE_READ_BYTES } else { size.saturating_sub(offset) };
            let bytes = match wanted.min(left).min(MAX_READ_BYTES) {
                0 => Vec::new(),
                length => file.read_vec(length as usize, offset)?,
            };
            let ended =
                (bytes.is_empty() && wanted > 0) || (size > 0 && bytes.len() as u64 == left);
            Ok((bytes, ended))
        })
    }
}

fn folder_flags() -> DescriptorFlags {
    DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY
}
