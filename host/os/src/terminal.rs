//! Terminals and standard input.

use std::{fs::File, io, os::fd::AsFd, time::Duration};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr},
};

/// Returns standard input with no buffer, so that a read takes no more than it asks for.
pub fn unbuffered_input() -> Option<File> {
    Some(io::stdin().as_fd().try_clone_to_owned().ok()?.into())
}

/// Returns the terminal that this process was started from, wherever its streams lead.
pub fn controlling() -> Option<File> {
    File::open("/dev/tty").ok()
}

/// Returns the width in columns, or `None` unless `stream` is a terminal that knows it.
pub fn width(stream: impl AsFd) -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(stream).ok()?;
    Some(size.ws_col.into()).filter(|width| *width > 0)
}

/// Returns whether a read would not block, after waiting up to this long for that.
pub fn is_ready(source: impl AsFd, wait: Duration) -> io::Result<bool> {
    let wait = Timespec::try_from(wait).map_err(io::Error::other)?;
    match poll(&mut [PollFd::new(&source, PollFlags::IN)], Some(&wait)) {
        Err(Errno::INTR) => Ok(false),
        count => Ok(count? > 0),
    }
}

/// Takes all that has been typed at a terminal and not yet read, an unfinished line included.
pub fn take_typed(terminal: impl AsFd) -> io::Result<Vec<u8>> {
    let original = tcgetattr(&terminal)?;
    let mut immediate = original.clone();
    immediate.local_modes.remove(LocalModes::ICANON);
    immediate.special_codes[SpecialCodeIndex::VMIN] = 0;
    immediate.special_codes[SpecialCodeIndex::VTIME] = 0;
    // It waits for the output, so what was printed before has gone to the screen.
    tcsetattr(&terminal, OptionalActions::Drain, &immediate)?;
    let mut typed = Vec::new();
    let mut chunk = [0; 4096];
    while let Ok(count @ 1..) = rustix::io::read(&terminal, &mut chunk) {
        typed.extend(&chunk[..count]);
    }
    tcsetattr(&terminal, OptionalActions::Flush, &original)?;
    Ok(typed)
}
