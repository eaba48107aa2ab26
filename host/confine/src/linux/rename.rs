//! Renames a folder that a lower layer has. Without privileges, overlayfs refuses that.

use std::{fs, io, os::unix::fs::PermissionsExt, path::Path};

use agentos_os::files::is_same_mount;
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

const TEMPORARY_NAME: &str = ".agentos-tmp-rename";

pub(super) fn folder(from: &Path, to: &Path, flags: RenameFlags) -> rustix::io::Result<()> {
    let rename = || renameat_with(CWD, from, CWD, to, flags);
    let parents = from.parent().zip(to.parent());
    match rename() {
        Err(Errno::XDEV) if parents.is_some_and(|(from, to)| is_same_mount(from, to)) => {}
        outcome => return outcome,
    }
    let also = Some(to).filter(|to| flags.contains(RenameFlags::EXCHANGE) && to.is_dir());
    for folder in [from].into_iter().chain(also) {
        let copy = folder.with_file_name(TEMPORARY_NAME);
        if move_tree(folder, &copy).is_err() {
            // The command can then fall back on copying, as `mv` does.
            move_tree(&copy, folder).ok();
            return Err(Errno::XDEV);
        }
        rustix::fs::rename(&copy, folder)?;
    }
    rename()
}

/// Moves what `from` holds into `to`, which brings each file into the upper layer.
fn move_tree(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    fs::DirBuilder::new().recursive(true).create(to)?;
    fs::set_permissions(from, PermissionsExt::from_mode(metadata.permissions().mode() | 0o700))?;
    let names: Vec<_> =
        fs::read_dir(from)?.map(|it| Ok(it?.file_name())).collect::<io::Result<_>>()?;
    for name in names {
        let from = from.join(&name);
        match fs::rename(&from, to.join(&name)) {
            Err(_) if from.symlink_metadata()?.is_dir() => move_tree(&from, &to.join(&name))?,
            moved => moved?,
        }
    }
    fs::remove_dir(from)?;
    let folder = fs::File::open(to)?;
    folder.set_modified(metadata.modified()?)?;
    folder.set_permissions(metadata.permissions())
}
