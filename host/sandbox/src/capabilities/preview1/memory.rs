//! Reads and writes the structures in a module's memory.

use wasmtime_wasi::p1::types::{Ciovec, Errno, Iovec, Size};
use wiggle::{GuestMemory, GuestPtr};

use super::Result;

/// As on Linux.
const MAX_BUFFERS: u32 = 1024;

pub(super) type Buffer = GuestPtr<[u8]>;

/// Only a shared memory cannot be borrowed, and the engine loads no module that has one.
pub(super) fn bytes<'a>(memory: &'a GuestMemory<'_>, buffer: Buffer) -> Result<&'a [u8]> {
    Ok(memory.as_slice(buffer)?.ok_or(Errno::Fault)?)
}

pub(super) fn bytes_mut<'a>(
    memory: &'a mut GuestMemory<'_>,
    buffer: Buffer,
) -> Result<&'a mut [u8]> {
    Ok(memory.as_slice_mut(buffer)?.ok_or(Errno::Fault)?)
}

pub(super) fn text<'a>(memory: &'a GuestMemory<'_>, text: GuestPtr<str>) -> Result<&'a str> {
    Ok(memory.as_str(text)?.ok_or(Errno::Fault)?)
}

/// Calls `read` with each buffer and the count so far, until one is not filled. Returns the count.
pub(super) fn scatter(
    memory: &mut GuestMemory<'_>,
    buffers: GuestPtr<[Iovec]>,
    mut read: impl FnMut(&mut [u8], u64) -> Result<usize>,
) -> Result<Size> {
    let mut total = 0;
    for entry in buffers.iter().take(MAX_BUFFERS as usize) {
        let Iovec { buf, buf_len } = memory.read(entry?)?;
        let count = read(bytes_mut(memory, buf.as_array(buf_len))?, total)? as u64;
        total += count;
        if count < buf_len.into() {
            break;
        }
    }
    Ok(total.try_into()?)
}

/// Calls `write` with each buffer that is not empty, and the count so far. Returns the count.
pub(super) fn gather(
    memory: &GuestMemory<'_>,
    buffers: GuestPtr<[Ciovec]>,
    mut write: impl FnMut(&[u8], u64) -> Result<()>,
) -> Result<Size> {
    let mut total = 0;
    for entry in buffers.iter().take(MAX_BUFFERS as usize) {
        let Ciovec { buf, buf_len } = memory.read(entry?)?;
        if buf_len > 0 {
            write(bytes(memory, buf.as_array(buf_len))?, total)?;
            total += u64::from(buf_len);
        }
    }
    Ok(total.try_into()?)
}

/// Returns how many strings there are, and how many bytes [`write_strings`] needs for them.
pub(super) fn sizes(strings: &[String]) -> Result<(Size, Size)> {
    let bytes: usize = strings.iter().map(|string| string.len() + 1).sum();
    Ok((strings.len().try_into()?, bytes.try_into()?))
}

/// Writes C strings from `next` on, and a pointer to each in `pointers`.
pub(super) fn write_strings(
    memory: &mut GuestMemory<'_>,
    strings: &[String],
    pointers: GuestPtr<GuestPtr<u8>>,
    mut next: GuestPtr<u8>,
) -> Result<()> {
    for (index, string) in (0..).zip(strings) {
        let terminated = [string.as_bytes(), &[0]].concat();
        let length = terminated.len().try_into()?;
        memory.write(pointers.add(index)?, next)?;
        memory.copy_from_slice(&terminated, next.as_array(length))?;
        next = next.add(length)?;
    }
    Ok(())
}
