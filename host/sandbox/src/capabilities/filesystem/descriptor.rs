//! The methods of a WASI descriptor.

use agentos_overlay::{Errno, OpenOptions, Overlay, PathAt};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, FsResult,
    bindings::sync::filesystem::types::{
        Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
        DirectoryEntryStream, HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags,
        PathFlags,
    },
};

use super::{
    DirEntries, cast_resource,
    handle::{Handle, Result},
    streams::FileStream,
    translate,
};
use crate::state::{CallState, InstanceState};

type Fd = Resource<Descriptor>;

impl InstanceState {
    fn with<T>(
        &self,
        fd: &Fd,
        operation: impl FnOnce(&Handle, &mut CallState) -> Result<T>,
    ) -> FsResult<T> {
        operation(self.table.get(&cast_resource(fd))?, &mut self.call_state.lock())
            .map_err(translate::error)
    }

    fn at<T>(
        &self,
        fd: &Fd,
        name: &str,
        operation: impl FnOnce(&mut Overlay, PathAt<'_>) -> Result<T>,
    ) -> FsResult<T> {
        self.with(fd, |handle, call_state| handle.with_path(call_state, name, operation))
    }

    fn stream(
        &self,
        fd: &Fd,
        offset: Option<u64>,
        needed: DescriptorFlags,
    ) -> FsResult<Box<FileStream>> {
        self.with(fd, |handle, _| match () {
            () if handle.is_folder() => Err(Errno::ISDIR.into()),
            () if !handle.flags().contains(needed) => Err(Errno::BADF.into()),
            () => Ok(Box::new(FileStream {
                call_state: self.call_state.clone(),
                handle: handle.clone(),
                offset,
            })),
        })
    }

    fn between(
        &self,
        from: (&Fd, &str),
        to: (&Fd, &str),
        operation: impl FnOnce(&mut Overlay, PathAt<'_>, PathAt<'_>) -> Result<()>,
    ) -> FsResult<()> {
        let target: &Handle = self.table.get(&cast_resource(to.0))?;
        self.with(from.0, |source, call_state| {
            Handle::with_paths(call_state, (source, from.1), (target, to.1), operation)
        })
    }
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

impl HostDescriptor for InstanceState {
    fn open_at(
        &mut self,
        fd: Fd,
        path: PathFlags,
        name: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let options = OpenOptions {
            follow: follows(path),
            write: flags.contains(DescriptorFlags::WRITE),
            create: open.contains(OpenFlags::CREATE),
            exclusive: open.contains(OpenFlags::EXCLUSIVE),
            truncate: open.contains(OpenFlags::TRUNCATE),
            folder: open.contains(OpenFlags::DIRECTORY),
        };
        let opened =
            self.with(&fd, |handle, call_state| handle.open(call_state, &name, options, flags))?;
        Ok(cast_resource(&self.table.push(opened)?))
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        Ok(self.table.delete::<Handle>(cast_resource(&fd)).map(drop)?)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        Ok(self
            .table
            .push(self.stream(&fd, Some(offset), DescriptorFlags::READ)? as DynInputStream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        Ok(self
            .table
            .push(self.stream(&fd, Some(offset), DescriptorFlags::WRITE)? as DynOutputStream)?)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        Ok(self.table.push(self.stream(&fd, None, DescriptorFlags::WRITE)? as DynOutputStream)?)
    }

    fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        self.with(&fd, |handle, call_state| handle.read(call_state, offset, length))
    }

    fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.with(&fd, |handle, call_state| {
            handle.with_file(call_state, |file| file.write_at(&bytes, Some(offset)))
        })?;
        Ok(bytes.len() as u64)
    }

    fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.with(&fd, |handle, call_state| handle.with_file(call_state, |file| file.resize(size)))
    }

    fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let entry = |(name, kind)| DirectoryEntry { type_: translate::kind(kind), name };
        let entries: Vec<_> = self.with(&fd, Handle::list)?.into_iter().map(entry).collect();
        Ok(cast_resource(&self.table.push::<DirEntries>(entries.into_iter())?))
    }

    fn create_directory_at(&mut self, fd: Fd, name: String) -> FsResult<()> {
        self.at(&fd, &name, Overlay::create_folder)
    }

    fn remove_directory_at(&mut self, fd: Fd, name: String) -> FsResult<()> {
        self.at(&fd, &name, Overlay::remove_folder)
    }

    fn unlink_file_at(&mut self, fd: Fd, name: String) -> FsResult<()> {
        self.at(&fd, &name, Overlay::remove_file)
    }

    fn rename_at(&mut self, fd: Fd, from: String, target: Fd, to: String) -> FsResult<()> {
        self.between((&fd, &from), (&target, &to), Overlay::rename)
    }

    fn link_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        from: String,
        target: Fd,
        to: String,
    ) -> FsResult<()> {
        if follows(flags) {
            return Err(translate::error(Errno::INVAL.into()));
        }
        self.between((&fd, &from), (&target, &to), Overlay::create_hard_link)
    }

    fn symlink_at(&mut self, fd: Fd, target: String, name: String) -> FsResult<()> {
        self.at(&fd, &name, |overlay, at| overlay.create_symlink(at, &target))
    }

    fn readlink_at(&mut self, fd: Fd, name: String) -> FsResult<String> {
        Ok(self.at(&fd, &name, Overlay::read_link)?.to_string_lossy().into())
    }

    fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        self.with(&fd, Handle::stat).map(translate::stat)
    }

    fn stat_at(&mut self, fd: Fd, flags: PathFlags, name: String) -> FsResult<DescriptorStat> {
        self.at(&fd, &name, |overlay, at| overlay.stat(at, follows(flags))).map(translate::stat)
    }

    fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        self.with(&fd, Handle::stat).map(translate::hash)
    }

    fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        name: String,
    ) -> FsResult<MetadataHashValue> {
        self.at(&fd, &name, |overlay, at| overlay.stat(at, follows(flags))).map(translate::hash)
    }

    fn is_same_object(&mut self, left: Fd, right: Fd) -> wasmtime::Result<bool> {
        let [left, right] =
            [left, right].map(|fd| self.with(&fd, Handle::stat).ok().map(|it| it.identity));
        Ok(left.is_some() && left == right)
    }

    fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        let is_folder = self.with(&fd, |handle, _| Ok(handle.is_folder()))?;
        Ok(if is_folder { DescriptorType::Directory } else { DescriptorType::RegularFile })
    }

    fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        self.with(&fd, |handle, _| Ok(handle.flags()))
    }

    fn set_times(
        &mut self,
        fd: Fd,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = translate::times(accessed, modified)?;
        self.with(&fd, |handle, call_state| handle.set_times(call_state, times))
    }

    fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        name: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = translate::times(accessed, modified)?;
        self.at(&fd, &name, |overlay, at| overlay.set_times(at, follows(flags), times))
    }

    // The commit syncs everything, and nothing is on the disk before it.

    fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    fn sync_data(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }
}
