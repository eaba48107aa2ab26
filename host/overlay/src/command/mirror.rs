//! Shows a long-running command the edits that are made on the disk meanwhile.
//!
//! overlayfs does not notice when a lower layer changes, and tells no watcher. So each edit is made
//! again through the command's own mount, and `import` later passes over those copies.

use std::{
    collections::BTreeMap,
    fs::{self, File, Metadata},
    io,
    path::{Path, PathBuf},
};

use agentos_os::files::PermissionsExt;
use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

use super::{CommandLayers, LayeredFolder};
use crate::{
    build_output,
    disk::{Disk, Kind, Stat},
    git,
    permissions::{AccessMode, Permissions},
};

/// An entry that the mirror has written or removed in the command's layer.
pub(super) struct Mirrored {
    /// The change time of the copy, or `None` if the entry was removed.
    copied: Option<(i64, i64)>,
}

impl Mirrored {
    /// Returns whether the layer's entry is still the mirror's work, and not the command's.
    pub(super) fn is_untouched(&self, upper: Option<&Metadata>) -> bool {
        let stat = upper.map(Stat::from).filter(|stat| stat.kind != Kind::Special);
        stat.map(|stat| stat.changed) == self.copied
    }
}

/// Keeps one command's view up to date. Build output and repositories' data are left as they are.
pub struct Mirror {
    /// The root of the command's file system.
    view: Dir,
    permissions: Permissions,
    /// Each entry as it was last seen on the disk, and whether the command may see it.
    known: BTreeMap<PathBuf, (Stat, bool)>,
}

impl Mirror {
    /// Creates a mirror for a command that has just started. `view` is its root folder.
    pub fn new(layers: &CommandLayers, view: File) -> Self {
        let permissions = layers.permissions.clone();
        let mut mirror =
            Self { view: Dir::from_std_file(view), permissions, known: BTreeMap::new() };
        mirror.known = mirror.scan(layers);
        mirror
            .known
            .retain(|_, (stat, _)| stat.kind == Kind::Folder || stat.changed <= layers.started);
        mirror
    }

    /// Passes on what has changed since the last call. An entry that the command itself has written
    /// stays as it is, and so does one that cannot be copied. Both conflict if they are to land.
    pub fn update(&mut self, layers: &mut CommandLayers) {
        let current = self.scan(layers);
        let known = std::mem::take(&mut self.known);
        for (path, (stat, _)) in
            known.iter().rev().filter(|it| it.1.1 && !current.contains_key(it.0))
        {
            self.pass_on(layers, path, stat, false).ok();
        }
        for (path, (stat, is_visible)) in &current {
            let is_same = known.get(path).is_some_and(|(old, _)| {
                old == stat
                    || !is_visible
                    || ([old.kind, stat.kind] == [Kind::Folder; 2] && old.mode == stat.mode)
            });
            if !is_same {
                self.pass_on(layers, path, stat, *is_visible).ok();
            }
        }
        self.known = current;
    }

    fn scan(&mut self, layers: &CommandLayers) -> BTreeMap<PathBuf, (Stat, bool)> {
        let mut found = BTreeMap::new();
        let writable = layers.folders.iter().filter(|folder| folder.upper.is_some());
        let mut pending: Vec<_> = writable.map(|folder| folder.path.clone()).collect();
        while let Some(folder) = pending.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                let Ok(stat) = entry.metadata().map(|it| Stat::from(&it)) else { continue };
                let is_folder = stat.kind == Kind::Folder;
                if git::is_repository_data(&path)
                    || (is_folder && build_output::is_root(&path, &path))
                {
                    continue;
                }
                let is_visible =
                    self.permissions.check_for_command(&path, AccessMode::Stat).is_ok();
                pending.extend((is_folder && is_visible).then(|| path.clone()));
                found.insert(path, (stat, is_visible));
            }
        }
        found
    }

    fn pass_on(
        &self,
        layers: &mut CommandLayers,
        path: &Path,
        stat: &Stat,
        is_present: bool,
    ) -> io::Result<()> {
        let in_layer =
            |it: &LayeredFolder| Some(it.upper.as_ref()?.join(path.strip_prefix(&it.path).ok()?));
        let Some(upper) = layers.folders.iter().find_map(in_layer) else { return Ok(()) };
        let name = path.strip_prefix("/").unwrap_or(path);
        let own = upper.symlink_metadata().ok();
        let is_mirrors = layers.mirrored.get(path).is_some_and(|it| it.is_untouched(own.as_ref()));
        if own.as_ref().is_some_and(|it| !it.is_dir()) && !is_mirrors {
            return Ok(());
        }
        match stat.kind {
            Kind::Folder if is_present => {
                layers.mirrored.remove(path);
                self.view.create_dir_all(name)?;
                let folder = self.view.open(name)?.into_std();
                return stat.mode.map_or(Ok(()), |mode| {
                    folder.set_permissions(PermissionsExt::from_mode(mode))
                });
            }
            Kind::Folder if own.is_none() => self.view.remove_dir_all(name)?,
            Kind::Folder => self.view.remove_dir(name)?,
            Kind::File if is_present => self.copy_file(path, name, stat)?,
            Kind::Link if is_present => {
                self.view.remove_file(name).ok();
                self.view.symlink_contents(fs::read_link(path)?, name)?;
            }
            _ => self.view.remove_file(name)?,
        }
        let copy = upper.symlink_metadata().ok().filter(|_| is_present);
        let copied = copy.map(|metadata| Stat::from(&metadata).changed);
        layers.mirrored.insert(path.into(), Mirrored { copied });
        Ok(())
    }

    /// Writes in place, so that a program which watches or follows the file itself is told.
    fn copy_file(&self, path: &Path, name: &Path, stat: &Stat) -> io::Result<()> {
        let mut original = Disk::default().open(path)?;
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).follow(FollowSymlinks::No).nonblock(true);
        let opened = self.view.open_with(name, &options).or_else(|_| {
            self.view.remove_file(name)?;
            self.view.open_with(name, &options)
        });
        let mut copy = opened?.into_std();
        io::copy(&mut original, &mut copy)?;
        stat.mode.map_or(Ok(()), |mode| copy.set_permissions(PermissionsExt::from_mode(mode)))
    }
}
