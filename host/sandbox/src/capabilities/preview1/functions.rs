//! The functions that a module imports.

use agentos_overlay::{OpenOptions, Overlay};
use wasmtime_wasi::{
    I32Exit,
    p1::{types::*, wasi_snapshot_preview1::WasiSnapshotPreview1},
    p2::bindings::sync::filesystem::types::DescriptorFlags,
};
use wiggle::{GuestMemory, GuestPtr};

use super::{
    ModuleState, Result,
    descriptors::Descriptor,
    memory::{bytes_mut, sizes, text, write_strings},
    translate::{self, error, path_error},
};

const MAX_SUBSCRIPTIONS: u32 = 4096;

type Memory<'a> = GuestMemory<'a>;
type Name = GuestPtr<str>;

fn follows(flags: Lookupflags) -> bool {
    flags.contains(Lookupflags::SYMLINK_FOLLOW)
}

impl WasiSnapshotPreview1 for ModuleState {
    /// No function here copies more than a fixed amount of the guest's memory.
    fn set_hostcall_fuel(&mut self, _: usize) {}

    fn args_get(
        &mut self,
        memory: &mut Memory<'_>,
        pointers: GuestPtr<GuestPtr<u8>>,
        buffer: GuestPtr<u8>,
    ) -> Result<()> {
        write_strings(memory, &self.process.argv, pointers, buffer)
    }

    fn args_sizes_get(&mut self, _: &mut Memory<'_>) -> Result<(Size, Size)> {
        sizes(&self.process.argv)
    }

    fn environ_get(
        &mut self,
        memory: &mut Memory<'_>,
        pointers: GuestPtr<GuestPtr<u8>>,
        buffer: GuestPtr<u8>,
    ) -> Result<()> {
        write_strings(memory, &self.process.environment, pointers, buffer)
    }

    fn environ_sizes_get(&mut self, _: &mut Memory<'_>) -> Result<(Size, Size)> {
        sizes(&self.process.environment)
    }

    fn clock_res_get(&mut self, _: &mut Memory<'_>, _: Clockid) -> Result<Timestamp> {
        Ok(1)
    }

    fn clock_time_get(&mut self, _: &mut Memory<'_>, id: Clockid, _: u64) -> Result<Timestamp> {
        self.now(id)
    }

    async fn fd_advise(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        _: u64,
        _: u64,
        _: Advice,
    ) -> Result<()> {
        self.process.descriptors.file(fd).map(drop)
    }

    fn fd_allocate(&mut self, _: &mut Memory<'_>, fd: Fd, _: u64, _: u64) -> Result<()> {
        self.process.descriptors.file(fd).and(Err(Errno::Notsup.into()))
    }

    async fn fd_close(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<()> {
        self.process.descriptors.remove(fd).map(drop)
    }

    // The commit syncs everything, and nothing is on the disk before it.

    async fn fd_datasync(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<()> {
        self.process.descriptors.get(fd).map(drop)
    }

    async fn fd_sync(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<()> {
        self.process.descriptors.get(fd).map(drop)
    }

    async fn fd_fdstat_get(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<Fdstat> {
        Ok(self.process.descriptors.get(fd)?.fdstat())
    }

    fn fd_fdstat_set_flags(&mut self, _: &mut Memory<'_>, fd: Fd, flags: Fdflags) -> Result<()> {
        self.process.descriptors.file(fd).map(|file| file.flags = flags)
    }

    fn fd_fdstat_set_rights(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        _: Rights,
        _: Rights,
    ) -> Result<()> {
        self.process.descriptors.get(fd).and(Err(Errno::Notsup.into()))
    }

    async fn fd_filestat_get(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<Filestat> {
        self.process.descriptors.handle(fd)?.map_or(Ok(translate::STREAM_STAT), |handle| {
            handle.stat(&mut self.call_state.lock()).map(translate::stat).map_err(error)
        })
    }

    async fn fd_filestat_set_size(&mut self, _: &mut Memory<'_>, fd: Fd, size: u64) -> Result<()> {
        let handle = &self.process.descriptors.file(fd)?.handle;
        handle.with_file(&mut self.call_state.lock(), |file| file.resize(size)).map_err(error)
    }

    async fn fd_filestat_set_times(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        accessed: Timestamp,
        modified: Timestamp,
        flags: Fstflags,
    ) -> Result<()> {
        let times = translate::times(accessed, modified, flags)?;
        let handle = self.process.descriptors.handle(fd)?.ok_or(Errno::Badf)?;
        handle.set_times(&mut self.call_state.lock(), times).map_err(error)
    }

    async fn fd_read(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: IovecArray,
    ) -> Result<Size> {
        self.read(memory, fd, buffers, None)
    }

    async fn fd_pread(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: IovecArray,
        offset: u64,
    ) -> Result<Size> {
        self.read(memory, fd, buffers, Some(offset))
    }

    async fn fd_write(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: CiovecArray,
    ) -> Result<Size> {
        self.write(memory, fd, buffers, None)
    }

    async fn fd_pwrite(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: CiovecArray,
        offset: u64,
    ) -> Result<Size> {
        self.write(memory, fd, buffers, Some(offset))
    }

    fn fd_prestat_get(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<Prestat> {
        let name = self.process.descriptors.preopened(fd)?.guest_path();
        Ok(Prestat::Dir(PrestatDir { pr_name_len: name.len().try_into()? }))
    }

    fn fd_prestat_dir_name(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffer: GuestPtr<u8>,
        length: Size,
    ) -> Result<()> {
        let name = self.process.descriptors.preopened(fd)?.guest_path();
        let into = bytes_mut(memory, buffer.as_array(length))?.get_mut(..name.len());
        into.ok_or(Errno::Nametoolong)?.copy_from_slice(name.as_bytes());
        Ok(())
    }

    async fn fd_renumber(&mut self, _: &mut Memory<'_>, from: Fd, to: Fd) -> Result<()> {
        self.process.descriptors.renumber(from, to)
    }

    async fn fd_seek(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        distance: i64,
        whence: Whence,
    ) -> Result<u64> {
        let file = self.process.descriptors.seekable_file(fd)?;
        let origin = match whence {
            Whence::Set => 0,
            Whence::Cur => file.position,
            Whence::End => file.handle.stat(&mut self.call_state.lock()).map_err(error)?.size,
        };
        let position = origin.checked_add_signed(distance).filter(|it| i64::try_from(*it).is_ok());
        file.position = position.ok_or(Errno::Inval)?;
        Ok(file.position)
    }

    fn fd_tell(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<u64> {
        Ok(self.process.descriptors.seekable_file(fd)?.position)
    }

    async fn fd_readdir(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffer: GuestPtr<u8>,
        length: Size,
        cookie: Dircookie,
    ) -> Result<Size> {
        let into = bytes_mut(memory, buffer.as_array(length))?;
        let folder = self.process.descriptors.folder(fd)?;
        Ok(folder.read(&mut self.call_state.lock(), cookie, into)?.try_into()?)
    }

    async fn path_create_directory(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        name: Name,
    ) -> Result<()> {
        self.at(fd, text(memory, name)?, Overlay::create_folder)
    }

    async fn path_filestat_get(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        flags: Lookupflags,
        name: Name,
    ) -> Result<Filestat> {
        let stat = self.at(fd, text(memory, name)?, |overlay, at| overlay.stat(at, follows(flags)));
        stat.map(translate::stat)
    }

    async fn path_filestat_set_times(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        lookup: Lookupflags,
        name: Name,
        accessed: Timestamp,
        modified: Timestamp,
        flags: Fstflags,
    ) -> Result<()> {
        let times = translate::times(accessed, modified, flags)?;
        self.at(fd, text(memory, name)?, |overlay, at| {
            overlay.set_times(at, follows(lookup), times)
        })
    }

    async fn path_link(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        flags: Lookupflags,
        name: Name,
        new_fd: Fd,
        new_name: Name,
    ) -> Result<()> {
        if follows(flags) {
            return Err(Errno::Inval.into());
        }
        let from = (fd, text(memory, name)?);
        self.between(from, (new_fd, text(memory, new_name)?), Overlay::create_hard_link)
    }

    async fn path_open(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        lookup: Lookupflags,
        name: Name,
        open: Oflags,
        rights: Rights,
        _: Rights,
        flags: Fdflags,
    ) -> Result<Fd> {
        let options = OpenOptions {
            follow: follows(lookup),
            write: rights.contains(Rights::FD_WRITE),
            create: open.contains(Oflags::CREAT),
            exclusive: open.contains(Oflags::EXCL),
            truncate: open.contains(Oflags::TRUNC),
            folder: open.contains(Oflags::DIRECTORY),
        };
        let mut access = DescriptorFlags::empty();
        if rights.contains(Rights::FD_READ) {
            access |= DescriptorFlags::READ;
        }
        if options.write {
            access |= DescriptorFlags::WRITE;
        }
        let name = text(memory, name)?;
        let folder = &self.process.descriptors.folder(fd)?.handle;
        let opened = folder.open(&mut self.call_state.lock(), name, options, access);
        let handle = opened.map_err(|cause| path_error(cause, name))?;
        self.process.descriptors.insert(Descriptor::opened(handle.into_root(), flags))
    }

    async fn path_readlink(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        name: Name,
        buffer: GuestPtr<u8>,
        length: Size,
    ) -> Result<Size> {
        let target = self.at(fd, text(memory, name)?, Overlay::read_link)?;
        let target = target.as_os_str().as_encoded_bytes();
        let length = length.min(target.len().try_into()?);
        memory.copy_from_slice(&target[..length as usize], buffer.as_array(length))?;
        Ok(length)
    }

    async fn path_remove_directory(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        name: Name,
    ) -> Result<()> {
        self.at(fd, text(memory, name)?, Overlay::remove_folder)
    }

    async fn path_rename(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        name: Name,
        new_fd: Fd,
        new_name: Name,
    ) -> Result<()> {
        self.between((fd, text(memory, name)?), (new_fd, text(memory, new_name)?), Overlay::rename)
    }

    async fn path_symlink(
        &mut self,
        memory: &mut Memory<'_>,
        target: Name,
        fd: Fd,
        name: Name,
    ) -> Result<()> {
        let target = text(memory, target)?;
        self.at(fd, text(memory, name)?, |overlay, at| overlay.create_symlink(at, target))
    }

    async fn path_unlink_file(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        name: Name,
    ) -> Result<()> {
        self.at(fd, text(memory, name)?, Overlay::remove_file)
    }

    async fn poll_oneoff(
        &mut self,
        memory: &mut Memory<'_>,
        subscriptions: GuestPtr<Subscription>,
        into: GuestPtr<Event>,
        count: Size,
    ) -> Result<Size> {
        if count > MAX_SUBSCRIPTIONS {
            return Err(Errno::Inval.into());
        }
        let subscriptions = (0..count).map(|index| Ok(memory.read(subscriptions.add(index)?)?));
        let events = self.poll(subscriptions.collect::<Result<_>>()?).await?;
        let count = events.len().try_into()?;
        for (index, event) in (0..).zip(events) {
            memory.write(into.add(index)?, event)?;
        }
        Ok(count)
    }

    fn proc_exit(&mut self, _: &mut Memory<'_>, status: Exitcode) -> wasmtime::Error {
        I32Exit(status as i32).into()
    }

    fn proc_raise(&mut self, _: &mut Memory<'_>, _: Signal) -> Result<()> {
        Err(Errno::Notsup.into())
    }

    fn sched_yield(&mut self, _: &mut Memory<'_>) -> Result<()> {
        Ok(())
    }

    fn random_get(
        &mut self,
        memory: &mut Memory<'_>,
        buffer: GuestPtr<u8>,
        length: Size,
    ) -> Result<()> {
        getrandom::fill(bytes_mut(memory, buffer.as_array(length))?).map_err(|_| Errno::Io.into())
    }

    fn sock_accept(&mut self, _: &mut Memory<'_>, fd: Fd, _: Fdflags) -> Result<Fd> {
        self.socket(fd)
    }

    fn sock_recv(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        _: IovecArray,
        _: Riflags,
    ) -> Result<(Size, Roflags)> {
        self.socket(fd)
    }

    fn sock_send(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        _: CiovecArray,
        _: Siflags,
    ) -> Result<Size> {
        self.socket(fd)
    }

    fn sock_shutdown(&mut self, _: &mut Memory<'_>, fd: Fd, _: Sdflags) -> Result<()> {
        self.socket(fd)
    }
}
