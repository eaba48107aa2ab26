//! Builds a view from its list of mounts.
//!
//! A mount point is reached with no link followed, since a command can have put one in its `/tmp`.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
};

use agentos_overlay::StoredPath;
use nix::{
    mount::{MntFlags, MsFlags, mount, umount2},
    unistd::pivot_root,
};
use rustix::fs::{Mode, OFlags, mkdirat, open, openat, symlinkat};

use super::Step;
use crate::messages::{Mount, SandboxSpec};

const DEVICES: [&str; 6] = ["full", "null", "random", "tty", "urandom", "zero"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];
/// Root could change the machine through these, with no capability.
const KERNEL_SETTINGS: [&str; 5] = ["sys", "sysrq-trigger", "irq", "bus", "fs"];
/// Bounds each folder that is kept in memory.
const TEMPORARY_OPTIONS: &str = "mode=755,size=2g";
const NONE: Option<&str> = None;
const NO_PRIVILEGES: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

pub(super) fn build(sandbox: &SandboxSpec) -> io::Result<()> {
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .step("make mounts private")?;
    let root = sandbox.root.as_ref().map(|root| root.0.as_path());
    if let Some(root) = root {
        mount_new("tmpfs", root, NO_PRIVILEGES, TEMPORARY_OPTIONS).step("mount a tmpfs")?;
        mount(NONE, root, NONE, MsFlags::MS_UNBINDABLE, NONE)?;
    }
    let builder = ViewBuilder { root: handle(root.unwrap_or(Path::new("/")))? };
    for (StoredPath(target), mount) in &sandbox.mounts {
        match (builder.add(target, mount), mount) {
            // Something else is in its place.
            (Err(_), Mount::Link(_) | Mount::File(_)) => {}
            (added, _) => added.step(format_args!("mount {}", target.display()))?,
        }
    }
    if let Some(root) = root {
        make_read_only(&builder.root, false).step("make a mount read-only")?;
        std::env::set_current_dir(root)?;
        pivot_root(".", ".")
            .and_then(|()| umount2(".", MntFlags::MNT_DETACH))
            .step("change the root")?;
    }
    std::env::set_current_dir("/")
}

struct ViewBuilder {
    root: OwnedFd,
}

impl ViewBuilder {
    fn add(&self, target: &Path, mount: &Mount) -> io::Result<()> {
        match mount {
            Mount::ReadOnly(StoredPath(source)) => {
                // A toolchain that has gone, or whose place is taken, is left out.
                let Ok(()) = self.bind(source, target) else { return Ok(()) };
                make_read_only(&self.reach(target, None)?, true)
            }
            Mount::Writable(StoredPath(source)) => self.bind(source, target),
            Mount::Layers { lower, writes } => self.layers(target, lower, writes.as_ref()),
            Mount::Temporary => self.mount_new("tmpfs", target, NO_PRIVILEGES, TEMPORARY_OPTIONS),
            Mount::Folder => self.mount_new("tmpfs", target, MsFlags::MS_RDONLY, TEMPORARY_OPTIONS),
            Mount::Link(StoredPath(destination)) => {
                let folder = self.reach(target.parent().unwrap_or(target), Some(true))?;
                Ok(symlinkat(destination, folder, target.file_name().unwrap_or_default())?)
            }
            Mount::File(text) => {
                let folder = self.reach(target.parent().unwrap_or(target), Some(true))?;
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let file = openat(
                    folder,
                    target.file_name().unwrap_or_default(),
                    flags,
                    Mode::RUSR | Mode::WUSR,
                )?;
                File::from(file).write_all(text.as_bytes())
            }
            Mount::Cover => self.cover(target),
            Mount::Processes => {
                self.mount_new("proc", target, NO_PRIVILEGES | MsFlags::MS_NOEXEC, "")?;
                let settings = KERNEL_SETTINGS.iter().map(|name| target.join(name));
                let mut present =
                    settings.filter_map(|path| Some((self.reach(&path, None).ok()?, path)));
                present.try_for_each(|(handle, path)| {
                    self.bind(&path_of(&handle), &path)?;
                    make_read_only(&self.reach(&path, None)?, true)
                })
            }
            Mount::Devices => {
                self.add(target, &Mount::Temporary)?;
                for name in DEVICES {
                    self.add(
                        &target.join(name),
                        &Mount::ReadOnly(StoredPath(Path::new("/dev").join(name))),
                    )?;
                }
                for (name, destination) in DEVICE_LINKS {
                    self.add(&target.join(name), &Mount::Link(StoredPath(destination.into())))?;
                }
                self.add(&target.join("shm"), &Mount::Temporary)?;
                self.mount_new(
                    "devpts",
                    &target.join("pts"),
                    MsFlags::MS_NOSUID,
                    "newinstance,ptmxmode=666",
                )
            }
        }
    }

    /// Opens a path in the view. With `create`, what is missing is made, and the last part is a
    /// folder if that is true.
    fn reach(&self, target: &Path, create: Option<bool>) -> io::Result<OwnedFd> {
        let mut reached = self.root.try_clone()?;
        let mut names = target.iter().skip(1).peekable();
        while let Some(name) = names.next() {
            let is_folder = names.peek().is_some() || create == Some(true);
            let mut flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            flags.set(OFlags::DIRECTORY, is_folder);
            let open = || openat(&reached, name, flags, Mode::empty());
            reached = match open() {
                Err(rustix::io::Errno::NOENT) if create.is_some() && is_folder => {
                    mkdirat(&reached, name, Mode::RWXU).and_then(|()| open())?
                }
                Err(rustix::io::Errno::NOENT) if create.is_some() => openat(
                    &reached,
                    name,
                    OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC,
                    Mode::RUSR,
                )?,
                opened => opened?,
            };
        }
        Ok(reached)
    }

    fn bind(&self, source: &Path, target: &Path) -> io::Result<()> {
        let point = self.reach(target, Some(source.metadata()?.is_dir()))?;
        Ok(mount(Some(source), &path_of(&point), NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?)
    }

    fn mount_new(
        &self,
        kind: &str,
        target: &Path,
        flags: MsFlags,
        options: &str,
    ) -> io::Result<()> {
        mount_new(kind, &path_of(&self.reach(target, Some(true))?), flags, options)
    }

    fn layers(
        &self,
        target: &Path,
        lower: &[StoredPath],
        writes: Option<&[StoredPath; 2]>,
    ) -> io::Result<()> {
        let mut lower: Vec<_> = lower.iter().map(|layer| layer.0.clone()).collect();
        if let [mask, folder] = &mut lower[..]
            && mask.starts_with(&folder)
        {
            *folder = stand_in(folder, mask)?;
        }
        if let Some([_, StoredPath(work)]) = writes {
            fs::create_dir(work)?;
        }
        mount_layers(&path_of(&self.reach(target, Some(true))?), &lower, writes)
    }

    fn cover(&self, target: &Path) -> io::Result<()> {
        let Ok(point) = self.reach(target, None) else { return Ok(()) };
        let kind = File::from(point.try_clone()?).metadata()?.file_type();
        if kind.is_dir() {
            return mount_new("tmpfs", &path_of(&point), MsFlags::MS_RDONLY, "mode=0,size=4k");
        }
        // A device cannot be opened on a mount that allows none, not even by root.
        mount(Some("/dev/null"), &path_of(&point), NONE, MsFlags::MS_BIND, NONE)?;
        set_attributes(
            &self.reach(target, None)?,
            libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV,
            false,
        )
    }
}

/// Returns a read-only mount of `folder`, made beside `mask`. overlayfs refuses a layer that lies
/// inside another, as our home's do when the working folder is `~`.
fn stand_in(folder: &Path, mask: &Path) -> io::Result<PathBuf> {
    let [empty, copy] = ["empty", "lower"].map(|ending| mask.with_extension(ending));
    fs::create_dir(&empty).and_then(|()| fs::create_dir(&copy))?;
    mount_new("tmpfs", &empty, NO_PRIVILEGES, TEMPORARY_OPTIONS)?;
    mount_layers(&copy, &[folder.into(), empty], None).map(|()| copy)
}

/// The layers are named by handles, since the options have no way to quote every path.
fn mount_layers(
    point: &Path,
    lower: &[PathBuf],
    writes: Option<&[StoredPath; 2]>,
) -> io::Result<()> {
    let paths = lower.iter().chain(writes.into_iter().flatten().map(|path| &path.0));
    let handles: Vec<_> = paths.map(|path| handle(path)).collect::<io::Result<_>>()?;
    let names: Vec<_> = handles.iter().map(|it| path_of(it).display().to_string()).collect();
    let mut options = format!("userxattr,lowerdir={}", names[..lower.len()].join(":"));
    if let [upper, work] = &names[lower.len()..] {
        // Otherwise unmounting would sync the whole disk. A commit syncs what it needs.
        options += &format!(",upperdir={upper},workdir={work},volatile");
    }
    mount_new("overlay", point, NO_PRIVILEGES, &options)
}

fn mount_new(kind: &str, point: &Path, flags: MsFlags, options: &str) -> io::Result<()> {
    Ok(mount(Some(kind), point, Some(kind), flags, Some(options))?)
}

fn handle(path: &Path) -> io::Result<OwnedFd> {
    Ok(open(
        path,
        OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )?)
}

fn path_of(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

fn make_read_only(mount: &OwnedFd, is_recursive: bool) -> io::Result<()> {
    set_attributes(mount, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, is_recursive)
}

#[allow(unsafe_code)]
fn set_attributes(mount: &OwnedFd, attr_set: u64, is_recursive: bool) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if is_recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: the descriptor is open, and the path and the structure outlive the call.
    let outcome = unsafe {
        let size = size_of_val(&attributes);
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            flags,
            &raw const attributes,
            size,
        )
    };
    Ok(nix::errno::Errno::result(outcome).map(drop)?)
}
