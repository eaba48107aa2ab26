//! Setting an entry's times and its executable bit.

use std::path::{Path, PathBuf};

use agentos_os::files::{Errno, may_change_modes_of, umask};

use super::Overlay;
use crate::{
    disk::{Kind, now},
    error::{Refusal, Result},
    layer::SharedNode,
    open_file::OpenFile,
    permissions::AccessMode,
    resolve::PathAt,
};

const READ_BITS: u32 = 0o444;
const EXECUTE_BITS: u32 = 0o111;
const PERMISSION_BITS: u32 = 0o777;
const NEW_FILE_MODE: u32 = 0o666;

/// The value to give one of an entry's times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewTime {
    /// The time stays as it is.
    Keep,
    /// The current time.
    Now,
    /// Seconds and nanoseconds since 1970.
    At(i64, i64),
}

/// The times to give an entry.
#[derive(Clone, Copy, Debug)]
pub struct NewTimes {
    /// The time of the last access.
    pub accessed: NewTime,
    /// The time of the last modification.
    pub modified: NewTime,
}

impl Overlay {
    /// Sets an entry's times. With `follow`, a link in the last part stands for its target.
    pub fn set_times(&mut self, at: PathAt<'_>, follow: bool, times: NewTimes) -> Result<()> {
        let (path, node) = self.stage_unchanged(at, follow)?;
        self.apply_times(&path, &node, times)
    }

    /// Sets the times of a file that was opened at `path`, even if only for reading.
    pub fn set_file_times(&mut self, path: &Path, file: &OpenFile, times: NewTimes) -> Result<()> {
        self.check_access(path, AccessMode::Write)?;
        self.apply_times(path, &file.node, times)
    }

    /// Lets whoever may read a file run it too, or lets nobody run it.
    pub fn set_executable(&mut self, at: PathAt<'_>, executable: bool) -> Result<()> {
        self.change_mode(at, |mode| {
            let mode = mode & !EXECUTE_BITS;
            if executable { mode | (mode & READ_BITS) >> 2 } else { mode }
        })
    }

    /// Gives the file `to` the permissions of `source`, but never its set-ID or sticky bits.
    pub fn copy_permissions(&mut self, source: PathAt<'_>, to: PathAt<'_>) -> Result<()> {
        let mode = self.stat(source, true)?.mode.unwrap_or(NEW_FILE_MODE & !umask());
        self.change_mode(to, |_| mode & PERMISSION_BITS)
    }

    fn change_mode(&mut self, at: PathAt<'_>, change: impl FnOnce(u32) -> u32) -> Result<()> {
        let (_, node) = self.stage_unchanged(at, true)?;
        let stat = &mut node.lock().stat;
        if stat.kind != Kind::File {
            return Err(Errno::ISDIR.into());
        }
        if !stat.owner.is_none_or(|(owner, _)| may_change_modes_of(owner)) {
            return Err(Errno::PERM.into());
        }
        stat.mode = Some(change(stat.mode.unwrap_or(NEW_FILE_MODE & !umask())));
        Ok(())
    }

    /// Stages an entry as it is, so that its metadata can be changed.
    fn stage_unchanged(&mut self, at: PathAt<'_>, follow: bool) -> Result<(PathBuf, SharedNode)> {
        let found = self.resolve_to_change(at, follow || at.name.ends_with('/'), true)?;
        if found.existing()?.stat.kind == Kind::Special {
            return Err(Refusal::Special.at(found.path));
        }
        self.check_access(&found.path, AccessMode::Write)?;
        self.reserve_change(&found.path)?;
        let node = self.layer.get(&found.path)?.ok_or(Errno::NOENT)?;
        self.layer.staged.insert(found.path.clone(), Some(node.clone()));
        Ok((found.path, node))
    }

    fn apply_times(&mut self, path: &Path, node: &SharedNode, times: NewTimes) -> Result<()> {
        let mut node = node.lock();
        if !node.stat.owner.is_none_or(|(owner, _)| may_change_modes_of(owner)) {
            self.layer.disk.check_writable(node.source().unwrap_or(path))?;
        }
        let stat = &mut node.stat;
        for (time, new) in
            [(&mut stat.accessed, times.accessed), (&mut stat.modified, times.modified)]
        {
            *time = match new {
                NewTime::Keep => *time,
                NewTime::Now => now(),
                NewTime::At(seconds, nanoseconds) => (seconds, nanoseconds),
            };
        }
        node.has_given_times |= [times.accessed, times.modified] != [NewTime::Keep; 2];
        Ok(())
    }
}
