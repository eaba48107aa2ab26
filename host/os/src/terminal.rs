//! Terminals and standard input.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, IsTerminal},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::ffi::OsStringExt,
    },
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::Mutex;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{Mode, OFlags},
    io::Errno,
    pty::{self, OpenptFlags},
    termios::{
        LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetwinsize, tcsetattr,
        tcsetwinsize,
    },
};

/// The settings from before [`read_keys`], until they are restored.
static ORIGINAL_SETTINGS: Mutex<Option<Termios>> = Mutex::new(None);

/// Makes the terminal on standard input pass on each key at once, and show none. Ctrl-C and output
/// work as before. Call it again after a suspension, since the shell then has its own settings.
pub fn read_keys() -> io::Result<()> {
    let mut settings = tcgetattr(io::stdin())?;
    if !settings.local_modes.intersects(LocalModes::ICANON | LocalModes::ECHO) {
        return Ok(());
    }
    ORIGINAL_SETTINGS.lock().get_or_insert_with(|| settings.clone());
    settings.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO);
    settings.special_codes[SpecialCodeIndex::VMIN] = 1;
    settings.special_codes[SpecialCodeIndex::VTIME] = 0;
    Ok(tcsetattr(io::stdin(), OptionalActions::Now, &settings)?)
}

/// Takes back [`read_keys`]. Returns whether it was in force.
pub fn restore() -> bool {
    let original = ORIGINAL_SETTINGS.lock().take();
    // It fails only for a terminal that is gone.
    original.is_some_and(|it| tcsetattr(io::stdin(), OptionalActions::Now, &it).is_ok())
}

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
    let size = tcgetwinsize(stream).ok()?;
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

/// Opens a terminal without making it this process's own.
fn open_device(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// Returns this process's three streams for a child. With `device`, that takes the place of each
/// one that is a terminal.
pub fn streams_for_child(device: Option<&Path>) -> io::Result<[File; 3]> {
    let open = |own: BorrowedFd<'_>| match device.filter(|_| own.is_terminal()) {
        Some(device) => open_device(device),
        None => own.try_clone_to_owned().map(File::from),
    };
    Ok([open(io::stdin().as_fd())?, open(io::stdout().as_fd())?, open(io::stderr().as_fd())?])
}

/// A new terminal for a child, which starts out like the one on standard input.
pub struct PseudoTerminal {
    /// The end that gives the child's output, and takes its input.
    pub controller: File,
    /// The path of the child's end.
    pub device: PathBuf,
    /// Keeps the controller readable while no child has its end open.
    _device: File,
    /// The settings that the real terminal had.
    original: Termios,
}

impl PseudoTerminal {
    /// Opens one. It fails unless standard input is a terminal.
    pub fn open() -> io::Result<Self> {
        let original = tcgetattr(io::stdin())?;
        let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&controller, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller))?;
        let device =
            PathBuf::from(OsString::from_vec(pty::ptsname(&controller, Vec::new())?.into_bytes()));
        let held = open_device(&device)?;
        tcsetattr(&held, OptionalActions::Now, &original)?;
        let terminal = Self { controller: controller.into(), device, _device: held, original };
        terminal.copy_size();
        Ok(terminal)
    }

    /// Gives it the real terminal's size.
    pub fn copy_size(&self) {
        // It keeps its old size if that fails.
        tcgetwinsize(io::stdin()).and_then(|size| tcsetwinsize(&self.controller, size)).ok();
    }

    /// Makes the real terminal pass every key on, or with `false` puts it back as it was.
    pub fn set_raw(&self, is_raw: bool) -> io::Result<()> {
        let mut settings = self.original.clone();
        if is_raw {
            settings.make_raw();
        }
        Ok(tcsetattr(io::stdin(), OptionalActions::Drain, &settings)?)
    }

    /// Returns whether these keys would interrupt the child, and not be read by it.
    pub fn is_interrupt(&self, keys: &[u8]) -> bool {
        tcgetattr(&self.controller).is_ok_and(|it| {
            it.local_modes.contains(LocalModes::ISIG)
                && keys.contains(&it.special_codes[SpecialCodeIndex::VINTR])
        })
    }
}
