//! Modes, owners, inodes, names as bytes, and reading or writing at an offset.

pub use std::os::unix::{
    ffi::{OsStrExt, OsStringExt},
    fs::{
        DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown, lchown,
        symlink,
    },
};
use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    path::Path,
    sync::LazyLock,
};

use cap_std::fs::Dir;
pub use cap_std::fs::{
    DirBuilderExt as HandleDirBuilderExt, MetadataExt as HandleMetadataExt,
    OpenOptionsExt as HandleOpenOptionsExt,
};
pub use rustix::fs::FileType as EntryType;
/// The overlay fails as Linux would, in these terms.
pub use rustix::io::Errno;
use rustix::{
    fs::{
        Access, AtFlags, FlockOperation, Mode, OFlags, Timespec, Timestamps, accessat, fcntl_lock,
        openat, utimensat,
    },
    process::{
        Flock, FlockType, Resource, Rlimit, fcntl_getlk, getegid, geteuid, getrlimit, setrlimit,
    },
};

/// Returns whether `path` is this user's, and nobody else can write it. A link is not followed.
pub fn is_private(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.uid() == geteuid().as_raw() && it.mode() & 0o022 == 0)
}

/// Returns whether this process runs as root.
pub fn is_root() -> bool {
    geteuid().is_root()
}

/// Returns whether what is made in `folder` gets a group that is not this user's primary one.
pub fn passes_on_other_group(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|it| it.mode() & 0o2000 != 0 && it.gid() != getegid().as_raw())
}

/// Returns whether this user is the one with that id, or is root, and so may change its files' modes.
pub fn may_change_modes_of(owner: u32) -> bool {
    [0, owner].contains(&geteuid().as_raw())
}

/// Returns whether an entry could be renamed from one folder into the other.
pub fn is_same_mount(from: &Path, to: &Path) -> bool {
    // The system compares the mounts before it looks for the entry, or refuses the name.
    rustix::fs::rename(from.join("."), to.join(".")) != Err(Errno::XDEV)
}

/// Fails as opening `name` for writing would, but wakes no program that watches the file.
pub fn check_writable(folder: &Dir, name: &OsStr) -> io::Result<()> {
    Ok(accessat(folder, name, Access::WRITE_OK, AtFlags::empty())?)
}

/// Returns a folder's entries, in half the system calls that [`Dir::entries`] takes.
pub fn list(folder: &Dir) -> io::Result<Vec<(OsString, EntryType)>> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let mut entries = Vec::new();
    for entry in rustix::fs::Dir::new(openat(folder, c".", flags, Mode::empty())?)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if !matches!(name, b"." | b"..") {
            entries.push((OsStr::from_bytes(name).into(), entry.file_type()));
        }
    }
    Ok(entries)
}

/// Reads up to `length` bytes at `offset`, into memory that is not zeroed first.
pub fn read_vec(file: &File, length: usize, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    rustix::io::pread(file, rustix::buffer::spare_capacity(&mut bytes), offset)?;
    bytes.truncate(length);
    Ok(bytes)
}

/// Sets an entry's times, each as seconds and nanoseconds since 1970. A link is not followed.
pub fn set_times(
    folder: &Dir,
    name: &OsStr,
    accessed: (i64, i64),
    modified: (i64, i64),
) -> io::Result<()> {
    let [last_access, last_modification] =
        [accessed, modified].map(|(tv_sec, tv_nsec)| Timespec { tv_sec, tv_nsec });
    let times = Timestamps { last_access, last_modification };
    Ok(utimensat(folder, name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Returns the bits that the system takes from the mode of a new file.
pub fn umask() -> u32 {
    // It can be read only by setting it. A file that is made in that instant is merely private.
    static UMASK: LazyLock<Mode> = LazyLock::new(|| {
        let mask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
        rustix::process::umask(mask);
        mask
    });
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    UMASK.bits().into()
}

/// Returns whether a folder's sticky bit keeps this user from moving or removing an entry of
/// `owner`.
pub fn sticky_bit_forbids(folder_mode: u32, folder_owner: u32, owner: u32) -> bool {
    folder_mode & 0o1000 != 0 && ![0, folder_owner, owner].contains(&geteuid().as_raw())
}

/// Returns whether some process is known to have `file` open for writing. `file` must be open only
/// to read.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn has_writer(file: &File) -> bool {
    use std::os::fd::AsRawFd;

    /// Declared here because the libc crate lacks it.
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: the descriptor is open, and each of these commands takes one integer.
    let control =
        |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) == 0 };
    // A writer that came during the lease would raise SIGIO, which ends a process.
    if !control(F_SETSIG, libc::SIGURG) {
        return false;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
}

/// Returns `false`, since only Linux can tell.
#[cfg(not(target_os = "linux"))]
pub fn has_writer(_: &File) -> bool {
    false
}

/// Opens a folder whose path has no link, in one system call. `None` leaves it to be opened by
/// parts.
#[cfg(target_os = "linux")]
pub fn open_dir_no_symlinks(path: &Path) -> Option<Dir> {
    use rustix::fs::{CWD, ResolveFlags, openat2};

    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let handle = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
    Some(Dir::from_std_file(handle.into()))
}

/// Returns `None`, since only Linux has a call for this.
#[cfg(not(target_os = "linux"))]
pub fn open_dir_no_symlinks(_: &Path) -> Option<Dir> {
    None
}

/// Leaves a mark that ends with this process, and that others can ask about without taking it.
pub fn mark(file: &File) -> io::Result<()> {
    Ok(fcntl_lock(file, FlockOperation::LockShared)?)
}

/// Returns whether another process holds a [`mark`] on `file`.
pub fn is_marked(file: &File) -> bool {
    matches!(fcntl_getlk(file, &Flock::from(FlockType::WriteLock)), Ok(Some(_)))
}

/// Raises the limit on open files. The usual soft limit, 256 or 1024, is less than a few calls'
/// handles or a crowd of clients.
pub fn allow_more_open() {
    const MIN_OPEN_FILES: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < MIN_OPEN_FILES) {
        let current = Some(maximum.unwrap_or(MIN_OPEN_FILES).min(MIN_OPEN_FILES));
        // If this fails, whoever opens too much gets an ordinary error sooner.
        setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
    }
}
