//! A connection between two processes, whose messages can carry open files.

use std::{
    fs::File,
    io::{self, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    net::{Shutdown, TcpListener},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    process::Stdio,
};

use parking_lot::Mutex;
use rustix::{
    io::{FdFlags, fcntl_setfd, retry_on_intr},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
    },
};

const MAX_FILES: usize = 8;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_FILES));

/// One end of the connection. Any thread may send, and one at a time may receive.
pub struct Channel {
    socket: UnixStream,
    sending: Mutex<()>,
}

impl Channel {
    /// Returns one end, and the other as the standard input for a child.
    pub fn pair() -> io::Result<(Self, Stdio)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Self { socket: ours, sending: Mutex::default() }, OwnedFd::from(theirs).into()))
    }

    /// Returns the child's end.
    pub fn from_standard_input() -> io::Result<Self> {
        let socket = io::stdin().as_fd().try_clone_to_owned()?.into();
        Ok(Self { socket, sending: Mutex::default() })
    }

    /// Sends a message, with copies of `files`.
    pub fn send(&self, message: &[u8], files: &[&File]) -> io::Result<()> {
        let _sending = self.sending.lock();
        let handles: Vec<_> = files.iter().map(|file| file.as_fd()).collect();
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !handles.is_empty() && !control.push(SendAncillaryMessage::ScmRights(&handles)) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let framed = [&message.len().to_le_bytes(), message].concat();
        let parts = [IoSlice::new(&framed)];
        let sent =
            retry_on_intr(|| sendmsg(&self.socket, &parts, &mut control, SendFlags::empty()))?;
        (&self.socket).write_all(&framed[sent..])
    }

    /// Waits for a message. It fails once the other end has closed.
    pub fn receive(&self) -> io::Result<(Vec<u8>, Vec<File>)> {
        #[cfg(target_os = "linux")]
        let flags = RecvFlags::CMSG_CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = RecvFlags::empty();
        let mut length = [0; size_of::<usize>()];
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            recvmsg(&self.socket, &mut [IoSliceMut::new(&mut length)], &mut control, flags)
        })?;
        let mut files = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(handles) = message {
                files.extend(handles.map(File::from));
            }
        }
        files.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::CLOEXEC))?;
        (&self.socket).read_exact(&mut length[received.bytes..])?;
        let mut message = vec![0; usize::from_le_bytes(length)];
        (&self.socket).read_exact(&mut message)?;
        Ok((message, files))
    }

    /// Tells the other end that no more will come, as the end of this process would.
    pub fn close(&self) {
        // It fails only if the other end has gone already.
        self.socket.shutdown(Shutdown::Write).ok();
    }
}

/// Converts a listening socket that came with a message.
pub fn into_listener(file: File) -> TcpListener {
    OwnedFd::from(file).into()
}
