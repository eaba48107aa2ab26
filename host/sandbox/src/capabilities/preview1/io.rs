//! Reading, writing and resolving names through a module's descriptors.

use agentos_overlay::{OpenFile, Overlay, PathAt};
use wasmtime_wasi::p1::types::{CiovecArray, Errno, Error, Fd, Fdflags, IovecArray, Size};
use wiggle::GuestMemory;

use super::{
    ModuleState, Result,
    descriptors::Descriptor,
    memory::{gather, scatter},
    translate::{error, path_error},
};
use crate::{capabilities::filesystem::Handle, state::Stream};

type OverlayResult<T> = std::result::Result<T, agentos_overlay::Error>;

impl ModuleState {
    pub(super) fn at<T>(
        &mut self,
        fd: Fd,
        name: &str,
        operation: impl FnOnce(&mut Overlay, PathAt<'_>) -> OverlayResult<T>,
    ) -> Result<T> {
        let handle = &self.process.descriptors.folder(fd)?.handle;
        let outcome = handle.with_path(&mut self.call_state.lock(), name, operation);
        outcome.map_err(|cause| path_error(cause, name))
    }

    pub(super) fn between(
        &mut self,
        from: (Fd, &str),
        to: (Fd, &str),
        operation: impl FnOnce(&mut Overlay, PathAt<'_>, PathAt<'_>) -> OverlayResult<()>,
    ) -> Result<()> {
        let source = self.process.descriptors.folder(from.0)?.handle.clone();
        let target = &self.process.descriptors.folder(to.0)?.handle;
        Handle::with_paths(
            &mut self.call_state.lock(),
            (&source, from.1),
            (target, to.1),
            operation,
        )
        .map_err(error)
    }

    /// With no `offset`, reads at the descriptor's position and advances it.
    pub(super) fn read(
        &mut self,
        memory: &mut GuestMemory<'_>,
        fd: Fd,
        buffers: IovecArray,
        offset: Option<u64>,
    ) -> Result<Size> {
        let stdin = &mut self.process.stdin;
        match self.process.descriptors.get(fd)? {
            Descriptor::File(file) if file.handle.is_readable() => {
                let start = offset.unwrap_or(file.position);
                let count = scatter(memory, buffers, |into, done| {
                    let read = |open: &OpenFile| open.read_at(into, start.saturating_add(done));
                    file.handle.with_file(&mut self.call_state.lock(), read).map_err(error)
                })?;
                file.position += offset.map_or(count.into(), |_| 0);
                Ok(count)
            }
            Descriptor::Stdin if offset.is_some() => Err(Errno::Spipe.into()),
            Descriptor::Stdin => scatter(memory, buffers, |into, _| {
                let next = stdin.split_to(into.len().min(stdin.len()));
                into[..next.len()].copy_from_slice(&next);
                Ok(next.len())
            }),
            _ => Err(Errno::Badf.into()),
        }
    }

    /// With no `offset`, writes at the descriptor's position and advances it.
    pub(super) fn write(
        &mut self,
        memory: &GuestMemory<'_>,
        fd: Fd,
        buffers: CiovecArray,
        offset: Option<u64>,
    ) -> Result<Size> {
        let call_state = &mut *self.call_state.lock();
        let stream = match self.process.descriptors.get(fd)? {
            Descriptor::File(file) if file.handle.is_writable() => {
                // As on Linux, a file that is open for appending ignores even a given offset.
                let start = Some(offset.unwrap_or(file.position))
                    .filter(|_| !file.flags.contains(Fdflags::APPEND));
                return gather(memory, buffers, |bytes, done| {
                    let at = start.map(|start| start.saturating_add(done));
                    let write =
                        |open: &OpenFile| open.write_at(bytes, at).map(|()| open.stat().size);
                    let size = file.handle.with_file(call_state, write).map_err(error)?;
                    if offset.is_none() {
                        file.position = at.map_or(size, |at| at + bytes.len() as u64);
                    }
                    Ok(())
                });
            }
            Descriptor::Stdout | Descriptor::Stderr if offset.is_some() => {
                return Err(Errno::Spipe.into());
            }
            Descriptor::Stdout => Stream::Stdout,
            Descriptor::Stderr => Stream::Stderr,
            _ => return Err(Errno::Badf.into()),
        };
        gather(memory, buffers, |bytes, _| {
            call_state.print(stream, bytes).map_err(|failure| Error::trap(failure.into()))
        })
    }

    /// No descriptor is a socket. Programs expect none to be open after the standard streams.
    pub(super) fn socket<T>(&mut self, fd: Fd) -> Result<T> {
        let is_open = self.process.descriptors.get(fd).is_ok()
            && self.process.descriptors.preopened(fd).is_err();
        Err(if is_open { Errno::Notsock } else { Errno::Badf }.into())
    }
}
