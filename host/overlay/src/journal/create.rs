//! Makes an entry as a record describes it, with no more access than that gives.

use std::{
    fs::{File, Permissions},
    io::{self, Read},
    path::Path,
};

use agentos_os::{
    files::{Errno, HandleOpenOptionsExt, MetadataExt, PermissionsExt, fchown},
    xattrs,
};
use cap_std::fs::OpenOptions;

use super::{commit_fs::CommitFs, fail_point::fail_point, recorded_node::RecordedNode};
use crate::{content::copy_with_holes, disk::system_time, signature::ContentSignature};

impl CommitFs {
    /// Creates the entry that `recorded` describes. `contents` is read only for a file.
    pub(super) fn create(
        &mut self,
        path: &Path,
        recorded: &RecordedNode,
        mut contents: impl Read,
    ) -> io::Result<()> {
        let (folder, name) = self.disk.parent(path)?;
        fail_point()?;
        let file = match &recorded.signature {
            ContentSignature::File { size, .. } => {
                let mut options = OpenOptions::new();
                // Private until it has its real mode. A new file gets what the umask leaves.
                options.write(true).create_new(true).mode(recorded.mode.map_or(0o666, |_| 0o600));
                let mut file =
                    self.overriding_modes(&[path], || folder.open_with(name, &options))?.into_std();
                fail_point()?;
                if recorded.is_sparse() {
                    file.set_len(*size)?;
                    copy_with_holes(contents, &mut file)?;
                } else {
                    io::copy(&mut contents, &mut file)?;
                }
                file
            }
            ContentSignature::Folder => {
                self.overriding_modes(&[path], || folder.create_dir(name))?;
                self.disk.open(path)?
            }
            ContentSignature::Link(target) => {
                return self.overriding_modes(&[path], || folder.symlink_contents(target, name));
            }
            ContentSignature::Special => return Err(Errno::PERM.into()),
        };
        set_metadata(&file, recorded)?;
        file.sync_all()
    }
}

fn set_metadata(file: &File, recorded: &RecordedNode) -> io::Result<()> {
    let mut mode = recorded.mode;
    if let Some((user, group)) = recorded.owner {
        // Only root can give a file away. Others keep the group if they can, as editors do.
        let is_kept = fchown(file, Some(user), Some(group)).is_ok()
            || fchown(file, None, Some(group)).is_ok()
            || file.metadata()?.gid() == group;
        // Another group gets no more than everyone had.
        mode = mode.map(|mode| if is_kept { mode } else { mode & (0o1707 | (mode & 0o7) << 3) });
    }
    if let Some(extended) = &recorded.extended {
        xattrs::replace(file, &extended.attributes)?;
    }
    if let Some(mode) = mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    recorded.modified.and_then(system_time).map_or(Ok(()), |time| file.set_modified(time))
}
