//! A commit's way forward: write everything beside its target, then only rename.

use std::{fs::Permissions, io, path::Path};

use agentos_home::files::Doing;
use agentos_os::files::{Errno, HandleOpenOptionsExt, PermissionsExt, fchown};
use agentos_protocol::Failure;
use cap_std::fs::OpenOptions;

use super::{
    site::{Method, Site},
    step,
};
use crate::{
    change::Change,
    disk::{Kind, Stat},
    layer::{Body, Node},
};

impl Site<'_> {
    pub(super) fn prepare(&mut self, changes: &[Change]) -> Result<(), Failure> {
        for (slot, change) in self.slots.clone().iter().zip(changes) {
            let Some(node) =
                change.after.as_ref().filter(|_| slot.change.method() != Method::SetMode)
            else {
                continue;
            };
            // A moved file keeps its inode where links can be made, and is copied elsewhere.
            let same_mode = |source: &&Change| {
                source.before.as_ref().map(|it| it.stat.mode) == Some(node.stat.mode)
            };
            let source = change.moved_from(changes).filter(same_mode);
            if source.is_none_or(|source| self.link(&source.path, &slot.new).is_err()) {
                self.create(&slot.new, node).doing("write", &change.path)?;
            }
        }
        Ok(())
    }

    fn create(&mut self, path: &Path, node: &Node) -> io::Result<()> {
        let (folder, name) = self.disk.parent(path)?;
        step()?;
        let file = match &node.body {
            Body::File(content) => {
                let mut options = OpenOptions::new();
                // Private until it has its real mode. A new file gets what the umask leaves.
                options.write(true).create_new(true).mode(node.stat.mode.map_or(0o666, |_| 0o600));
                let mut file = folder.open_with(name, &options)?.into_std();
                step()?;
                io::copy(&mut content.reader(&mut self.disk)?, &mut file)?;
                file
            }
            Body::Folder => {
                folder.create_dir(name)?;
                self.disk.folder(path)?.open(".")?.into_std()
            }
            Body::Link(target) => return folder.symlink_contents(target, name),
            Body::Special => return Err(Errno::PERM.into()),
        };
        if let Some((user, group)) = node.stat.owner {
            // Only root can give a file away. Others keep the group if they can, as editors do.
            fchown(&file, Some(user), Some(group))
                .or_else(|_| fchown(&file, None, Some(group)))
                .ok();
        }
        if let Some(mode) = node.stat.mode {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        file.sync_all()
    }

    /// A target that is no longer what the commit means to replace.
    pub(super) fn first_disturbed<'a>(
        &mut self,
        changes: &'a [Change],
    ) -> Result<Option<&'a Path>, Failure> {
        // Our own links and temporary files alter change times and folders' times.
        let essence = |stat: Stat| match stat.kind {
            Kind::Folder => (stat.identity, None),
            _ => (stat.identity, Some((stat.size, stat.modified))),
        };
        for Change { path, before, .. } in changes {
            let now = self.disk.stat(path).doing("check", path)?;
            if now.map(essence) != before.as_ref().map(|node| essence(node.stat)) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Sets the old entries aside from the deepest up, then places the new ones from the top down.
    pub(super) fn swap(&mut self) -> Result<(), Failure> {
        let slots = self.slots.clone();
        for slot in slots.iter().rev().filter(|slot| slot.change.before.is_some()) {
            let path = &slot.change.path;
            match slot.change.method() {
                Method::SetMode => Ok(()),
                Method::Replace => {
                    self.link(path, &slot.old).or_else(|_| self.rename(path, &slot.old))
                }
                Method::Exchange => self.rename(path, &slot.old),
            }
            .doing("change", path)?;
        }
        for slot in &slots {
            let path = &slot.change.path;
            match (&slot.change.after, slot.change.method()) {
                (None, _) => Ok(()),
                (Some(after), Method::SetMode) => self.set_folder_mode(path, after.mode),
                (Some(_), _) => self.rename(&slot.new, path),
            }
            .doing("write", path)?;
        }
        self.sync()
    }
}
