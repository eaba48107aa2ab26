//! Staged entries above an outer call's or a dry run's, above the disk. It checks no permissions and
//! follows no links.
//!
//! A folder leaves only once it is empty, with each former entry staged as absent. So a lookup
//! never needs to consult a path's ancestors, and a new folder needs no mark to hide an old one.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    mem,
    ops::Bound,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use agentos_os::files::Errno;
use parking_lot::{Mutex, RwLock};

use crate::{
    content::{Content, Digest},
    disk::{DirListing, Disk, Kind, Stat, now},
    extended_metadata::ExtendedSource,
    git::GitIndex,
    nesting::OuterLayer,
    read_set::ReadSet,
};

#[derive(Clone)]
pub(crate) enum NodeBody {
    File(Content),
    Folder,
    Link(PathBuf),
    Special,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) stat: Stat,
    pub(crate) body: NodeBody,
    /// `None` for something new, which gets what its folder passes on.
    pub(crate) extended: Option<ExtendedSource>,
    /// The node is committed with the modification time in `stat`, and not with that of the commit.
    pub(crate) keeps_time: bool,
    /// The node is an entry in a command's layer, and that has the mode in `stat`.
    pub(crate) is_in_layer: bool,
    /// The call has set the times in `stat`, which is a change in itself.
    pub(crate) has_given_times: bool,
    /// The call has given the node another name.
    pub(crate) is_hard_linked: bool,
    /// A symbolic link that the call made, or moved from where it led within the grant.
    pub(crate) must_lead_within_grant: bool,
    /// An inner call took this open file from its path, so a write to it could land nowhere.
    pub(crate) is_detached: bool,
}

impl Node {
    pub(crate) fn new(body: NodeBody, mode: Option<u32>) -> Self {
        static NEXT_INODE: AtomicU64 = AtomicU64::new(1);
        let (kind, size) = match &body {
            NodeBody::File(Content::Staged(buffer)) => (Kind::File, buffer.size()),
            NodeBody::File(Content::Disk(_)) => (Kind::File, 0),
            NodeBody::Folder => (Kind::Folder, 0),
            NodeBody::Link(target) => (Kind::Link, target.as_os_str().len() as u64),
            NodeBody::Special => (Kind::Special, 0),
        };
        let identity = (u64::MAX, NEXT_INODE.fetch_add(1, Relaxed));
        let modified = now();
        let stat = Stat {
            kind,
            size,
            modified,
            identity,
            accessed: modified,
            changed: modified,
            links: 1,
            mode,
            owner: None,
        };
        Self { keeps_time: false, ..Self::existing(stat, body, None) }
    }

    /// Creates the node of an entry that a disk has.
    pub(crate) fn existing(stat: Stat, body: NodeBody, extended: Option<ExtendedSource>) -> Self {
        Self {
            stat,
            body,
            extended,
            keeps_time: true,
            is_in_layer: false,
            has_given_times: false,
            is_hard_linked: false,
            must_lead_within_grant: false,
            is_detached: false,
        }
    }

    pub(crate) fn on_disk(path: &Path, disk: &mut Disk) -> io::Result<Option<Self>> {
        let Some(stat) = disk.stat(path)? else { return Ok(None) };
        let body = match stat.kind {
            Kind::File => NodeBody::File(Content::Disk(path.into())),
            Kind::Folder => NodeBody::Folder,
            Kind::Link => NodeBody::Link(disk.read_link(path)?),
            Kind::Special => NodeBody::Special,
        };
        let extended = matches!(stat.kind, Kind::File | Kind::Folder)
            .then(|| ExtendedSource::Disk(path.into()));
        Ok(Some(Self::existing(stat, body, extended)))
    }

    pub(crate) fn content(&mut self) -> io::Result<&mut Content> {
        match &mut self.body {
            NodeBody::File(content) => Ok(content),
            _ => Err(Errno::ISDIR.into()),
        }
    }

    /// Returns a file's bytes, unless it is over `max_bytes` or is no file.
    pub(crate) fn bytes(&self, max_bytes: u64, disk: &mut Disk) -> io::Result<Option<Vec<u8>>> {
        let (NodeBody::File(content), true) = (&self.body, self.stat.size <= max_bytes) else {
            return Ok(None);
        };
        let mut bytes = Vec::with_capacity(self.stat.size as usize);
        content.reader(disk)?.take(self.stat.size).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// Returns a digest of what is staged, if this file is a git index.
    pub(crate) fn staged_digest(&self, disk: &mut Disk) -> io::Result<Option<Digest>> {
        let index = self.bytes(u64::MAX, disk)?.and_then(|bytes| GitIndex::parse(&bytes));
        Ok(index.map(|index| index.staged_digest()))
    }

    /// Returns the path on the disk that this file's bytes are still at.
    pub(crate) fn source(&self) -> Option<&Path> {
        match &self.body {
            NodeBody::File(Content::Disk(path)) => Some(path),
            _ => None,
        }
    }
}

/// Open files hold their node too.
pub(crate) type SharedNode = Arc<Mutex<Node>>;

/// `None` marks a path as absent. In this order a folder comes just before all that it holds.
pub(crate) type NodeTree<T> = BTreeMap<PathBuf, Option<T>>;

#[derive(Default)]
pub(crate) struct Layer {
    pub(crate) staged: NodeTree<SharedNode>,
    pub(crate) dry_run: Option<Arc<RwLock<NodeTree<Node>>>>,
    /// For an inner call, this stands for all that is below.
    pub(crate) outer: Option<OuterLayer>,
    pub(crate) disk: Disk,
    /// Kept only by a layer that may be committed.
    pub(crate) read_set: Option<ReadSet>,
}

impl Layer {
    /// Creates a layer that records what it reads, and so may be committed.
    pub(crate) fn tracking_reads() -> Self {
        Self { read_set: Some(ReadSet::default()), ..Self::default() }
    }

    pub(crate) fn get(&mut self, path: &Path) -> io::Result<Option<SharedNode>> {
        match self.staged.get(path) {
            Some(staged) => Ok(staged.clone()),
            None => Ok(self.lower_node(path)?.map(|node| Arc::new(node.into()))),
        }
    }

    pub(crate) fn node(&mut self, path: &Path) -> io::Result<Option<Node>> {
        match self.staged.get(path) {
            Some(staged) => Ok(staged.as_ref().map(|node| node.lock().clone())),
            None => self.lower_node(path),
        }
    }

    /// Returns what is at `path` without this layer.
    pub(crate) fn lower_node(&mut self, path: &Path) -> io::Result<Option<Node>> {
        if let Some(outer) = self.outer_at(path) {
            return outer.with(|layer| layer.node(path));
        }
        if let Some(node) = self.dry_run.as_ref().and_then(|tree| tree.read().get(path).cloned()) {
            return Ok(node);
        }
        let node = Node::on_disk(path, &mut self.disk)?;
        if let Some(read_set) = &mut self.read_set {
            read_set.record_entry(path, node.as_ref().map(|node| node.stat));
        }
        Ok(node)
    }

    /// Works like [`Self::node`], and leaves the read set as it is.
    pub(crate) fn peek(&mut self, path: &Path) -> io::Result<Option<Node>> {
        self.untracked(|layer| layer.node(path))
    }

    /// Works like [`Self::list`], and leaves the read set as it is.
    pub(crate) fn peek_list(&mut self, folder: &Path) -> io::Result<DirListing> {
        self.untracked(|layer| layer.list(folder))
    }

    pub(crate) fn untracked<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let read_set = self.read_set.take();
        let was_tracked = self.outer.as_mut().is_some_and(|outer| mem::take(&mut outer.is_tracked));
        let found = read(self);
        self.read_set = read_set;
        self.outer.iter_mut().for_each(|outer| outer.is_tracked = was_tracked);
        found
    }

    fn outer_at(&self, path: &Path) -> Option<&OuterLayer> {
        self.outer.as_ref().filter(|outer| outer.covers(path))
    }

    /// Returns whether nothing lies between this layer and the disk, and reads are not recorded.
    pub(crate) fn is_straight_on_disk(&self) -> bool {
        self.dry_run.is_none() && self.outer.is_none() && self.read_set.is_none()
    }

    pub(crate) fn is_in_dry_run(&self) -> bool {
        self.dry_run.is_some()
            || self.outer.as_ref().is_some_and(|outer| outer.with(|it| it.is_in_dry_run()))
    }

    /// Returns whether this call or an outer one has staged `path`.
    pub(crate) fn has_staged(&self, path: &Path) -> bool {
        self.staged.contains_key(path)
            || self.outer.as_ref().is_some_and(|outer| outer.with(|it| it.has_staged(path)))
    }

    /// Returns all that lies above the disk.
    pub(crate) fn flattened(&self) -> NodeTree<Node> {
        let mut entries = match (&self.outer, &self.dry_run) {
            (Some(outer), _) => outer.with(|layer| layer.flattened()),
            (None, dry_run) => dry_run.as_ref().map(|it| it.read().clone()).unwrap_or_default(),
        };
        let own = self.staged.iter();
        entries.extend(
            own.map(|(path, node)| (path.clone(), node.as_ref().map(|it| it.lock().clone()))),
        );
        entries
    }

    pub(crate) fn set(&mut self, path: &Path, node: Option<Node>) {
        self.staged.insert(path.into(), node.map(|node| Arc::new(node.into())));
    }

    pub(crate) fn open(&mut self, source: &Path) -> io::Result<File> {
        if let Some(outer) = self.outer_at(source) {
            return outer.with(|layer| layer.open(source));
        }
        if let Some(read_set) = &mut self.read_set {
            read_set.record_content(source, &mut self.disk)?;
        }
        self.disk.open(source)
    }

    pub(crate) fn list(&mut self, folder: &Path) -> io::Result<DirListing> {
        let mut listing = match self.outer_at(folder) {
            Some(outer) => outer.with(|layer| layer.list(folder))?,
            None => self.disk.list(folder)?,
        };
        if let Some(read_set) = &mut self.read_set {
            read_set.record_listing(folder, &listing);
        }
        if let Some(tree) = &self.dry_run {
            apply_staged(&mut listing, folder, &tree.read(), |node| node.stat.kind);
        }
        apply_staged(&mut listing, folder, &self.staged, |node| node.lock().stat.kind);
        Ok(listing)
    }
}

fn apply_staged<T>(
    listing: &mut DirListing,
    folder: &Path,
    tree: &NodeTree<T>,
    kind: impl Fn(&T) -> Kind,
) {
    let after = tree.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    for (path, node) in after.take_while(|(path, _)| path.starts_with(folder)) {
        let Some(name) = path.file_name().filter(|_| path.parent() == Some(folder)) else {
            continue;
        };
        match node {
            Some(node) => listing.insert(name.into(), kind(node)),
            None => listing.remove(name),
        };
    }
}
