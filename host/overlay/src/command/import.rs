//! Turns a command's upper layer into changes, and leaves its entries fit to be moved onto the disk.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
};

use agentos_os::{
    files::{MetadataExt, PermissionsExt, is_same_mount},
    overlayfs::{self, Marks},
};

use super::{CommandLayers, LayeredFolder};
use crate::{
    build_output,
    change::Change,
    content::Content,
    disk::{Kind, Stat},
    error::{Error, Refusal},
    extended_metadata::ExtendedSource,
    git::{self, GitIndex},
    layer::{Node, NodeBody},
    overlay::Overlay,
    paths::is_within,
    permissions::{AccessMode, Permissions},
};

/// The set-user-id and set-group-id bits.
const SET_ID_BITS: u32 = 0o6000;

/// The reason why none of a command's changes count.
#[derive(Debug)]
pub enum ImportError {
    /// The command changed what the call may not, or its layer cannot be read.
    Overlay(Error),
    /// The command wrote this entry, which has been changed on the disk since it started.
    Conflict(PathBuf),
}

impl From<io::Error> for ImportError {
    fn from(error: io::Error) -> Self {
        Self::Overlay(error.into())
    }
}

impl Overlay {
    /// Adds a command's changes to the call's, all or none. Returns the files in build output that
    /// it replaced although something else had changed them meanwhile.
    pub fn import(&mut self, layers: CommandLayers) -> Result<Vec<PathBuf>, ImportError> {
        let mut scan = LayerScan {
            overlay: self,
            layers: &layers,
            permissions: layers.permissions.clone(),
            can_move: false,
            changes: Vec::new(),
            output_roots: BTreeSet::new(),
            overwritten_output: Vec::new(),
            copies_without_original: Vec::new(),
            vacated_names: 0,
        };
        for LayeredFolder { path, upper, .. } in &layers.folders {
            if let Some(upper) = upper {
                scan.can_move = is_same_mount(upper, path);
                let top = Surroundings { is_top: true, has_lower: true, ..Surroundings::default() };
                scan.visit(path.clone(), Some((upper.clone(), upper.symlink_metadata()?)), top)?;
            }
        }
        if scan.copies_without_original.len() > scan.vacated_names
            && !scan.overlay.layer.is_in_dry_run()
        {
            return Err(ImportError::Conflict(scan.copies_without_original.swap_remove(0)));
        }
        let LayerScan { changes, output_roots, overwritten_output, .. } = scan;
        if changes.is_empty() {
            return Ok(overwritten_output);
        }
        let is_inside = |path: &PathBuf| layers.folders.iter().any(|it| is_within(path, &it.path));
        let builds_on_staged = self.layer.dry_run.is_some()
            || self.layer.outer.is_some()
            || self.layer.staged.keys().any(is_inside);
        self.stage_pending();
        self.pending = changes;
        if builds_on_staged {
            self.stage_pending();
        }
        self.command_files.output_roots.extend(output_roots);
        self.command_files.layers.push(layers.scratch);
        Ok(overwritten_output)
    }
}

/// What the folders above an entry decide for it.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    is_top: bool,
    /// The entry's folder was a folder before too.
    has_lower: bool,
    /// The command replaced a folder above, so what the layer lacks is gone.
    is_opaque: bool,
    is_output: bool,
}

struct LayerScan<'a> {
    overlay: &'a mut Overlay,
    layers: &'a CommandLayers,
    permissions: Permissions,
    /// An entry can be renamed from the layer to the disk.
    can_move: bool,
    changes: Vec<Change>,
    output_roots: BTreeSet<PathBuf>,
    overwritten_output: Vec<PathBuf>,
    /// The files that came from the disk, at names that it does not have. The command may have
    /// renamed as many as `vacated_names`. Any more were moved or deleted by something else.
    copies_without_original: Vec<PathBuf>,
    vacated_names: usize,
}

impl LayerScan<'_> {
    /// Adds the changes at and beneath `path`, in order. `upper` is the layer's entry, or `None` if
    /// the entry is gone. Returns whether the layer's entry is just as it must land.
    fn visit(
        &mut self,
        path: PathBuf,
        upper: Option<(PathBuf, Metadata)>,
        mut around: Surroundings,
    ) -> Result<bool, ImportError> {
        let mirrored = self.layers.mirrored.get(&path);
        if mirrored.is_some_and(|it| it.is_untouched(upper.as_ref().map(|(_, metadata)| metadata)))
        {
            return Ok(false);
        }
        let before = if around.has_lower { self.overlay.layer.peek(&path)? } else { None };
        let is_folder =
            |node: &Option<Node>| node.as_ref().is_some_and(|it| it.stat.kind == Kind::Folder);
        let mut marks = Marks::default();
        let mut after = None;
        if let Some((source, metadata)) = &upper {
            after = self.read_node(&path, source, metadata, &before, &mut marks)?;
        }
        let is_opaque = around.is_opaque || marks.is_opaque;
        let file = after.as_ref().map(|node| node.stat).filter(|stat| stat.kind == Kind::File);
        match (&before, file.filter(|_| marks.is_copied_up)) {
            (None, Some(copy)) if copy.links == 1 && !around.is_output => {
                self.copies_without_original.push(path.clone());
            }
            (Some(old), None) if old.stat.kind == Kind::File => self.vacated_names += 1,
            _ => {}
        }
        let source = upper.map(|(source, _)| source).filter(|_| after.is_some());
        let was_folder = is_folder(&before);
        let upper_folder = source.as_ref().filter(|_| is_folder(&after));

        let starts_output = !around.is_top
            && !around.is_output
            && (was_folder || (before.is_none() && upper_folder.is_some()))
            && self.is_output_root(&path, was_folder, upper_folder)?;
        around.is_output |= starts_output;
        let mut is_whole = after.as_ref().is_some_and(|node| node.is_in_layer);
        let position = self.changes.len();
        let is_changed = self.add_change(&path, before, after, around.is_output)?;

        let mut names = BTreeMap::<OsString, Option<(PathBuf, Metadata)>>::new();
        if was_folder && (is_opaque || upper_folder.is_none()) {
            names.extend(self.overlay.layer.peek_list(&path)?.into_keys().map(|name| (name, None)));
        }
        for entry in upper_folder.map(fs::read_dir).transpose()?.into_iter().flatten() {
            let entry = entry?;
            names.insert(entry.file_name(), Some((entry.path(), entry.metadata()?)));
        }
        let inside = Surroundings { is_top: false, has_lower: was_folder, is_opaque, ..around };
        for (name, upper) in names {
            is_whole &= self.visit(path.join(name), upper, inside)?;
        }

        if is_changed && (around.is_output || (is_whole && self.can_move)) {
            self.changes[position].source = source;
        }
        if starts_output && self.changes.len() > position {
            self.check_permission(&path, false)?;
            self.output_roots.insert(path);
        }
        Ok(is_whole)
    }

    /// A marker counts only if it was there before, or came with everything else in its folder.
    /// Otherwise a command could take any folder out of the diff and the journal.
    fn is_output_root(
        &mut self,
        path: &Path,
        was_folder: bool,
        upper: Option<&PathBuf>,
    ) -> io::Result<bool> {
        if self.permissions.rules().reserved().iter().any(|ours| is_within(ours, path)) {
            return Ok(false);
        }
        let layer = RefCell::new(&mut self.overlay.layer);
        let holds = |name: &str| matches!(layer.borrow_mut().peek(&path.join(name)), Ok(Some(_)));
        let names = || layer.borrow_mut().peek_list(path).unwrap_or_default().into_keys();
        let was_output = was_folder && build_output::is_root_with(path, holds, names);
        let is_marked = upper.is_some_and(|upper| build_output::is_root(path, upper));
        Ok(was_output || (is_marked && layer.borrow_mut().peek_list(path)?.is_empty()))
    }

    /// Returns `None` for a whiteout, a socket or a pipe, none of which may reach the disk.
    fn read_node(
        &mut self,
        path: &Path,
        source: &Path,
        metadata: &Metadata,
        before: &Option<Node>,
        marks: &mut Marks,
    ) -> io::Result<Option<Node>> {
        let mut stat = Stat::from(metadata);
        let mut is_in_layer = true;
        let body = match stat.kind {
            Kind::Special => return fs::remove_file(source).map(|()| None),
            Kind::Link => NodeBody::Link(fs::read_link(source)?),
            Kind::File => NodeBody::File(Content::Disk(source.into())),
            Kind::Folder => NodeBody::Folder,
        };
        if stat.kind != Kind::Link {
            let found = metadata.mode() & 0o7777;
            let had = before.as_ref().and_then(|node| node.stat.mode).unwrap_or(0);
            // A new set-user-id program would lend the user's rights to everyone on the machine.
            let mode = if stat.kind == Kind::File { found & !(SET_ID_BITS & !had) } else { found };
            let (to_clean, to_land) =
                if stat.kind == Kind::File { (0o600, 0o400) } else { (0o700, 0o700) };
            let set_mode = |mode| fs::set_permissions(source, PermissionsExt::from_mode(mode));
            if found != mode | to_clean {
                set_mode(mode | to_clean)?;
            }
            *marks = overlayfs::take_marks(source)?;
            if let Some(names) = self.layers.skipped.get(path).filter(|_| stat.kind == Kind::File) {
                stat.size = clear_skip_worktree(source, names)?;
                stat.modified = Stat::from(&source.symlink_metadata()?).modified;
            }
            if mode | to_land != mode | to_clean {
                set_mode(mode | to_land)?;
            }
            is_in_layer = mode | to_land == mode;
            stat.mode = Some(mode);
        }
        // A new entry brings its attributes with it, and reading them takes longer than moving it.
        let extended = (stat.kind != Kind::Link && (before.is_some() || !self.can_move))
            .then(|| ExtendedSource::Disk(source.into()));
        Ok(Some(Node { is_in_layer, ..Node::existing(stat, body, extended) }))
    }

    /// Returns whether the entry has changed.
    fn add_change(
        &mut self,
        path: &Path,
        before: Option<Node>,
        after: Option<Node>,
        is_output: bool,
    ) -> Result<bool, ImportError> {
        let was_changed_outside = before.as_ref().is_some_and(|it| self.is_newer(path, it));
        let disk = &mut self.overlay.layer.disk;
        if git::is_index(path)
            && let (Some(old), Some(new)) = (&before, &after)
            && let Some(staged) = old.staged_digest(disk)?
            && new.staged_digest(disk)? == Some(staged)
        {
            return Ok(false);
        }
        // Opening a file to write copies it up, and only the time shows that it was touched.
        let is_touched = matches!((&before, &after), (Some(old), Some(new))
            if new.stat.kind == Kind::File && (old.stat.modified != new.stat.modified || new.stat.links > 1));
        let touched = is_touched.then(|| Change::new(path.into(), before.clone(), after.clone()));
        let change = match Change::between(path.into(), before, after, disk)? {
            Some(change) => change,
            None => match touched.filter(|_| !was_changed_outside) {
                Some(change) => Change { transient: !is_output, ..change },
                None => return Ok(false),
            },
        };
        let kinds = change.kinds();
        if is_output && kinds == [Some(Kind::Folder); 2] {
            return Ok(false);
        }
        if is_output {
            self.overwritten_output.extend(was_changed_outside.then(|| path.to_owned()));
        } else {
            self.check_permission(path, kinds == [None, Some(Kind::Folder)])?;
            if kinds[0] == Some(Kind::Special) {
                return Err(ImportError::Overlay(Refusal::Special.at(path)));
            }
            if was_changed_outside {
                return Err(ImportError::Conflict(path.into()));
            }
        }
        self.changes.push(change);
        Ok(true)
    }

    /// Returns whether an entry on the disk has changed since the command started.
    fn is_newer(&self, path: &Path, before: &Node) -> bool {
        !self.overlay.layer.is_in_dry_run()
            && !self.overlay.layer.has_staged(path)
            && before.stat.changed > self.layers.started
    }

    /// A folder on the way to a granted path may be created, as it may by the call itself.
    fn check_permission(&mut self, path: &Path, is_new_folder: bool) -> Result<(), ImportError> {
        let permissions = &mut self.permissions;
        if is_new_folder && permissions.is_parent_of_argument(path) {
            return Ok(());
        }
        permissions.check_for_command(path, AccessMode::Write).map_err(ImportError::Overlay)
    }
}

/// Takes back the marks that `export` made in an index. Returns the file's size.
fn clear_skip_worktree(file: &Path, names: &[Vec<u8>]) -> io::Result<u64> {
    let mut bytes = fs::read(file)?;
    if let Some(mut index) = GitIndex::parse(&bytes) {
        index.set_skip_worktree(false, |name| names.iter().any(|marked| marked == name));
        bytes = index.to_bytes();
        fs::write(file, &bytes)?;
    }
    Ok(bytes.len() as u64)
}
