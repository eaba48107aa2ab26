//! An open file. Like a real one, it outlives its name and shares its bytes with other handles.

use std::{fs::File, io, sync::Arc};

use agentos_os::files::{Errno, FileExt, read_vec};
use parking_lot::Mutex;

use crate::{
    content::{Content, Quota, StagedBuffer, from_start},
    disk::{Stat, now},
    error::Result,
    layer::Node,
};

/// A handle whose writes are staged, and never reach the file on the disk.
pub struct OpenFile {
    pub(crate) node: Arc<Mutex<Node>>,
    /// Present if the node's content was on the disk when it was opened.
    pub(crate) original: Option<File>,
    /// Present if the file was opened for writing.
    pub(crate) quota: Option<Quota>,
}

impl OpenFile {
    /// Returns the file's metadata as it is now, with what any handle has written.
    pub fn stat(&self) -> Stat {
        self.node.lock().stat
    }

    /// Gives how many bytes were read, which is 0 at the end.
    pub fn read_at(&self, into: &mut [u8], offset: u64) -> Result<usize> {
        Ok(self.read_content(self.node.lock().content()?, into, offset)?)
    }

    /// Works like [`Self::read_at`], into a new buffer of up to `length` bytes.
    pub fn read_vec(&self, length: usize, offset: u64) -> Result<Vec<u8>> {
        match self.node.lock().content()? {
            Content::Disk(_) => {
                Ok(read_vec(self.original.as_ref().ok_or(Errno::BADF)?, length, offset)?)
            }
            Content::Staged(buffer) => {
                let mut bytes = vec![0; length];
                let count = buffer.read_at(&mut bytes, offset)?;
                bytes.truncate(count);
                Ok(bytes)
            }
        }
    }

    /// Writes at `offset`, or with `None` appends.
    pub fn write_at(&self, bytes: &[u8], offset: Option<u64>) -> Result<()> {
        self.change(u64::MAX, |buffer| match bytes {
            [] => Ok(()),
            bytes => buffer.write_at(bytes, offset.unwrap_or(buffer.size())),
        })
    }

    /// Truncates the file, or pads it with zeros. It must be open for writing.
    pub fn resize(&self, size: u64) -> Result<()> {
        self.change(size, |buffer| buffer.resize(size))
    }

    fn read_content(&self, content: &Content, into: &mut [u8], offset: u64) -> io::Result<usize> {
        match content {
            Content::Disk(_) => self.original.as_ref().ok_or(Errno::BADF)?.read_at(into, offset),
            Content::Staged(buffer) => buffer.read_at(into, offset),
        }
    }

    /// Applies `edit` to a buffer of this file's own, first copying up to `keep` bytes if need be.
    fn change(
        &self,
        keep: u64,
        edit: impl FnOnce(&mut StagedBuffer) -> io::Result<()>,
    ) -> Result<()> {
        let quota = self.quota.as_ref().ok_or(Errno::BADF)?;
        let mut node = self.node.lock();
        if node.is_detached {
            return Err(Errno::IO.into());
        }
        let content = node.content()?;
        if !matches!(content, Content::Staged(buffer) if Arc::strong_count(buffer) == 1) {
            let old = from_start(|into, offset| self.read_content(content, into, offset));
            *content =
                Content::Staged(StagedBuffer::filled(io::Read::take(old, keep), quota)?.into());
        }
        let Content::Staged(buffer) = content else { return Err(Errno::BADF.into()) };
        let outcome = edit(Arc::get_mut(buffer).ok_or(Errno::BUSY)?);
        node.stat.size = buffer.size();
        node.stat.modified = now();
        node.keeps_time = false;
        node.has_given_times = false;
        Ok(outcome?)
    }
}
