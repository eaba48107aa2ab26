//! Staged entries above a dry run's, above the disk. It checks no rights and follows no links.
//!
//! A folder leaves only once it is empty, with each former entry staged as absent. So a lookup
//! never needs to consult a path's ancestors, and a new folder needs no mark to hide an old one.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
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
    content::Content,
    disk::{Disk, Kind, Listing, Stat},
    extended::ExtendedSource,
    observed::Observed,
};

#[derive(Clone)]
pub(crate) enum Body {
    File(Content),
    Folder,
    Link(PathBuf),
    Special,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) stat: Stat,
    pub(crate) body: Body,
    /// `None` for something new, which gets what its folder passes on.
    pub(crate) extended: Option<ExtendedSource>,
    /// It lands with the modification time in `stat`, and not with that of the commit.
    pub(crate) keeps_time: bool,
}

impl Node {
    pub(crate) fn new(body: Body, mode: Option<u32>) -> Self {
        static NEXT_INODE: AtomicU64 = AtomicU64::new(1);
        let (kind, size) = match &body {
            Body::File(Content::Staged(buffer)) => (Kind::File, buffer.size()),
            Body::File(Content::Disk(_)) => (Kind::File, 0),
            Body::Folder => (Kind::Folder, 0),
            Body::Link(target) => (Kind::Link, target.as_os_str().len() as u64),
            Body::Special => (Kind::Special, 0),
        };
        let identity = (u64::MAX, NEXT_INODE.fetch_add(1, Relaxed));
        let modified = now();
        let stat =
            Stat { kind, size, modified, identity, changed: modified, links: 1, mode, owner: None };
        Self { stat, body, extended: None, keeps_time: false }
    }

    pub(crate) fn on_disk(path: &Path, disk: &mut Disk) -> io::Result<Option<Self>> {
        let Some(stat) = disk.stat(path)? else { return Ok(None) };
        let body = match stat.kind {
            Kind::File => Body::File(Content::Disk(path.into())),
            Kind::Folder => Body::Folder,
            Kind::Link => Body::Link(disk.read_link(path)?),
            Kind::Special => Body::Special,
        };
        let extended = matches!(stat.kind, Kind::File | Kind::Folder)
            .then(|| ExtendedSource::Disk(path.into()));
        Ok(Some(Self { stat, body, extended, keeps_time: true }))
    }

    pub(crate) fn content(&mut self) -> io::Result<&mut Content> {
        match &mut self.body {
            Body::File(content) => Ok(content),
            _ => Err(Errno::ISDIR.into()),
        }
    }

    /// Returns a file's bytes, unless it is over `max_bytes` or is no file.
    pub(crate) fn bytes(&self, max_bytes: u64, disk: &mut Disk) -> io::Result<Option<Vec<u8>>> {
        let (Body::File(content), true) = (&self.body, self.stat.size <= max_bytes) else {
            return Ok(None);
        };
        let mut bytes = Vec::with_capacity(self.stat.size as usize);
        content.reader(disk)?.take(self.stat.size).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// The path on the disk that this file's bytes are still at.
    pub(crate) fn source(&self) -> Option<&Path> {
        match &self.body {
            Body::File(Content::Disk(path)) => Some(path),
            _ => None,
        }
    }
}

pub(crate) fn now() -> (i64, i64) {
    let now = jiff::Timestamp::now();
    (now.as_second(), now.subsec_nanosecond().into())
}

/// Open files hold their node too.
pub(crate) type Shared = Arc<Mutex<Node>>;

/// `None` marks a path as absent. In this order a folder comes just before all that it holds.
pub(crate) type Tree<T> = BTreeMap<PathBuf, Option<T>>;

#[derive(Default)]
pub(crate) struct Layer {
    pub(crate) staged: Tree<Shared>,
    pub(crate) dry_run: Option<Arc<RwLock<Tree<Node>>>>,
    pub(crate) disk: Disk,
    /// Kept only by a layer that may be committed.
    pub(crate) observed: Option<Observed>,
}

impl Layer {
    /// A layer that may be committed.
    pub(crate) fn recording() -> Self {
        Self { observed: Some(Observed::default()), ..Self::default() }
    }

    pub(crate) fn get(&mut self, path: &Path) -> io::Result<Option<Shared>> {
        match self.staged.get(path) {
            Some(staged) => Ok(staged.clone()),
            None => Ok(self.below(path)?.map(|node| Arc::new(node.into()))),
        }
    }

    pub(crate) fn node(&mut self, path: &Path) -> io::Result<Option<Node>> {
        match self.staged.get(path) {
            Some(staged) => Ok(staged.as_ref().map(|node| node.lock().clone())),
            None => self.below(path),
        }
    }

    /// What is at `path` without this layer.
    pub(crate) fn below(&mut self, path: &Path) -> io::Result<Option<Node>> {
        if let Some(node) = self.dry_run.as_ref().and_then(|tree| tree.read().get(path).cloned()) {
            return Ok(node);
        }
        let node = Node::on_disk(path, &mut self.disk)?;
        if let Some(observed) = &mut self.observed {
            observed.entry(path, node.as_ref().map(|node| node.stat));
        }
        Ok(node)
    }

    pub(crate) fn set(&mut self, path: &Path, node: Option<Node>) {
        self.staged.insert(path.into(), node.map(|node| Arc::new(node.into())));
    }

    pub(crate) fn open(&mut self, source: &Path) -> io::Result<File> {
        if let Some(observed) = &mut self.observed {
            observed.content(source, &mut self.disk)?;
        }
        self.disk.open(source)
    }

    pub(crate) fn list(&mut self, folder: &Path) -> io::Result<Listing> {
        let mut listing = self.disk.list(folder)?;
        if let Some(observed) = &mut self.observed {
            observed.listing(folder, &listing);
        }
        if let Some(tree) = &self.dry_run {
            amend(&mut listing, folder, &tree.read(), |node| node.stat.kind);
        }
        amend(&mut listing, folder, &self.staged, |node| node.lock().stat.kind);
        Ok(listing)
    }
}

fn amend<T>(listing: &mut Listing, folder: &Path, tree: &Tree<T>, kind: impl Fn(&T) -> Kind) {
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
