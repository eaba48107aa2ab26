//! Writes the layer between the disk and a command: staged entries, and whiteouts.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_os::{
    files::{OsStrExt, PermissionsExt, is_root, lchown, symlink},
    overlayfs,
};

use super::{CommandLayers, LayeredFolder, hidden_entries};
use crate::{
    content::{Content, StagedBuffer},
    disk::{Disk, Kind, now, system_time},
    git::{self, GitIndex},
    layer::{Node, NodeBody, NodeTree},
    overlay::Overlay,
    paths::is_within,
    permissions::{AccessMode, PathSet},
    scratch_folder::ScratchFolder,
};

impl Overlay {
    /// Writes the layers through which a command sees what this call does. `extra` is a
    /// repository's data outside the grant, and `index_cache` is for [`hidden_entries`].
    pub fn export(
        &mut self,
        scratch: ScratchFolder,
        working_folder: &Path,
        extra: PathSet,
        index_cache: &Path,
    ) -> io::Result<CommandLayers> {
        let started = now();
        self.stage_pending();
        self.permissions.add_for_commands(extra);
        let reach = self.permissions.reach_of_commands();
        let mut tops = outermost(reach.paths().cloned());
        tops.retain(|top| self.permissions.check_for_command(top, AccessMode::Read).is_ok());

        let mut entries = self.staged_entries();
        let mut hidden = Vec::new();
        let mut roots = Vec::new();
        let mut files = Vec::new();
        for top in tops {
            let kind = self.layer.disk.stat(&top)?.map(|stat| stat.kind);
            if kind == Some(Kind::Folder) && !git::is_repository_data(&top) {
                hidden.extend(hidden_entries(&top, self.permissions.rules(), index_cache)?);
            }
            match kind {
                _ if is_within(&top, working_folder) => {
                    self.mask_siblings(&top, working_folder, &mut entries)?;
                    roots.push(working_folder.to_owned());
                }
                Some(Kind::Folder) => roots.push(top),
                Some(Kind::File) => files.push(top),
                _ => {}
            }
        }
        // Ours may lie in build output, which is not searched.
        let reserved = self.permissions.rules().reserved().iter().filter(|it| !hidden.contains(it));
        let reserved = Vec::from_iter(
            reserved.filter(|it| roots.iter().any(|root| is_within(it, root))).cloned(),
        );
        hidden.extend(reserved);
        entries.extend(hidden.iter().map(|path| (path.clone(), None)));
        let skipped = self.skip_in_git(&hidden, &mut entries)?;

        let mut folders = Vec::new();
        for (number, path) in outermost(roots.into_iter()).into_iter().enumerate() {
            let mask = scratch.path().join(format!("mask-{number}"));
            self.write_layer(&path, &mask, &entries)?;
            let is_writable = reach.write.iter().any(|granted| is_within(granted, &path));
            let upper = is_writable.then(|| scratch.path().join(format!("upper-{number}")));
            if let Some(upper) = &upper {
                self.write_layer(&path, upper, &NodeTree::new())?;
            }
            folders.push(LayeredFolder { path, mask, upper });
        }
        let scratch = Arc::new(scratch);
        Ok(CommandLayers {
            folders,
            files,
            hidden,
            scratch,
            permissions: self.permissions.clone(),
            started,
            skipped,
            mirrored: HashMap::new(),
        })
    }

    /// Returns what has been staged, less what the call may not see.
    fn staged_entries(&mut self) -> NodeTree<Node> {
        let mut entries = self.layer.flattened();
        let roots = &self.command_files.output_roots;
        entries.retain(|path, node| {
            let judged = crate::build_output::root_of(path, roots).unwrap_or(path);
            let is_only_opened = node.as_ref().is_some_and(|it| it.source() == Some(path));
            !is_only_opened && self.permissions.check_for_command(judged, AccessMode::Stat).is_ok()
        });
        entries
    }

    /// Leaves out what lies beside the way from the working folder down to a granted path.
    fn mask_siblings(
        &mut self,
        granted: &Path,
        working_folder: &Path,
        entries: &mut NodeTree<Node>,
    ) -> io::Result<()> {
        for folder in granted.ancestors().skip(1).take_while(|it| is_within(it, working_folder)) {
            for path in self.layer.disk.list(folder)?.into_keys().map(|name| folder.join(name)) {
                if self.permissions.check_for_command(&path, AccessMode::Stat).is_err() {
                    entries.insert(path, None);
                }
            }
        }
        Ok(())
    }

    /// Marks each hidden file that git tracks as skip-worktree, so that git does not take it for
    /// deleted. Returns the names that were marked in each index.
    fn skip_in_git(
        &mut self,
        hidden: &[PathBuf],
        entries: &mut NodeTree<Node>,
    ) -> io::Result<HashMap<PathBuf, Vec<Vec<u8>>>> {
        let above: BTreeSet<_> = hidden.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let mut skipped = HashMap::new();
        for top in above {
            let Some(path) = git::index_path(top) else { continue };
            if self.permissions.check_for_command(&path, AccessMode::Read).is_err() {
                continue;
            }
            let Some(mut node) = self.layer.peek(&path)? else { continue };
            let bytes = node.bytes(u64::MAX, &mut self.layer.disk)?;
            let Some(mut index) = bytes.and_then(|bytes| GitIndex::parse(&bytes)) else { continue };
            let inside: Vec<_> = hidden.iter().filter_map(|it| it.strip_prefix(top).ok()).collect();
            let names = index.set_skip_worktree(true, |name| {
                inside.iter().any(|it| is_within(std::ffi::OsStr::from_bytes(name).as_ref(), it))
            });
            if !names.is_empty() {
                let buffer = StagedBuffer::filled(&index.to_bytes()[..], &self.quota)?;
                node.body = NodeBody::File(Content::Staged(buffer.into()));
                entries.insert(path.clone(), Some(node));
                skipped.insert(path, names);
            }
        }
        Ok(skipped)
    }

    /// Makes `layer` stand for `root`, with those of `entries` that are beneath it.
    fn write_layer(
        &mut self,
        root: &Path,
        layer: &Path,
        entries: &NodeTree<Node>,
    ) -> io::Result<()> {
        let mut folders = vec![(root.to_owned(), layer.to_owned())];
        fs::create_dir(layer)?;
        let mut covered = None::<&Path>;
        for (path, node) in entries.range(root.to_owned()..) {
            let Ok(inside) = path.strip_prefix(root) else { break };
            if path == root || covered.is_some_and(|it| is_within(path, it)) {
                continue;
            }
            let is_folder = node.as_ref().is_some_and(|it| it.stat.kind == Kind::Folder);
            let needed = inside.ancestors().skip(usize::from(!is_folder));
            let missing: Vec<_> = needed.take_while(|it| !layer.join(it).exists()).collect();
            for folder in missing.into_iter().rev() {
                fs::create_dir(layer.join(folder))?;
                folders.push((root.join(folder), layer.join(folder)));
            }
            match node {
                _ if is_folder => continue,
                Some(node) => write_entry(node, &layer.join(inside), &mut self.layer.disk)?,
                None => overlayfs::create_whiteout(&layer.join(inside))?,
            }
            covered = Some(path);
        }
        // The uppermost layer that has a folder decides its mode and its time.
        for (path, copy) in folders.iter().rev() {
            if let Some(node) = self.layer.peek(path)? {
                copy_metadata(&node, &File::open(copy)?, copy)?;
            }
        }
        Ok(())
    }
}

fn outermost(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(paths.collect::<BTreeSet<_>>());
    paths.dedup_by(|inner, outer| is_within(inner, outer));
    paths
}

/// Makes a file or a link at `target` that is like `node`.
pub(crate) fn write_entry(node: &Node, target: &Path, disk: &mut Disk) -> io::Result<()> {
    match &node.body {
        NodeBody::Link(destination) => symlink(destination, target),
        NodeBody::File(content) => {
            let in_layer = node.source().filter(|_| node.is_in_layer);
            if in_layer.is_some_and(|source| fs::hard_link(source, target).is_ok()) {
                return Ok(());
            }
            let mut file = File::create_new(target)?;
            io::copy(&mut content.reader(disk)?, &mut file)?;
            copy_metadata(node, &file, target)
        }
        NodeBody::Folder | NodeBody::Special => Ok(()),
    }
}

fn copy_metadata(node: &Node, file: &File, path: &Path) -> io::Result<()> {
    // In the sandbox only root has ids besides its own, and an entry with another cannot be written.
    if let Some((user, group)) = node.stat.owner.filter(|_| is_root()) {
        lchown(path, Some(user), Some(group)).ok();
    }
    if let Some(mode) = node.stat.mode {
        file.set_permissions(PermissionsExt::from_mode(mode))?;
    }
    system_time(node.stat.modified).map_or(Ok(()), |time| file.set_modified(time))
}
