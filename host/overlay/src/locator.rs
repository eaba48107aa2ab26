//! Resolves a call's path arguments, so that the call can be scheduled and narrowed to them.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use agentos_os::files::OsStrExt;

use crate::{
    disk::Kind,
    dry_run::DryRun,
    error::Result,
    layer::{Layer, Node},
    resolve::{Lookup, walk},
};

/// The destination of a path argument, whether or not anything is there yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedArgument {
    /// The entry that the argument names, which may be a link.
    pub entry: PathBuf,
    /// The entry's kind. `None` if nothing is there.
    pub kind: Option<Kind>,
    /// The path that the entry leads to, which is its own unless it is a link.
    pub target: PathBuf,
    /// The links from the entry to the target.
    pub links: Vec<PathBuf>,
    /// The entries that stand in for a folder on the way: files, and parents that do not exist.
    pub missing: Vec<PathBuf>,
}

/// Resolves path arguments for the host, before a call has any permissions. It keeps handles to
/// folders, so make a new one once folders may have moved.
pub struct Locator {
    layer: Layer,
    links: Vec<PathBuf>,
    missing: Vec<PathBuf>,
}

impl Locator {
    /// Creates a locator that sees the disk, and what `dry_run` has staged.
    pub fn new(dry_run: Option<&DryRun>) -> Self {
        let layer = Layer { dry_run: dry_run.map(DryRun::tree), ..Layer::default() };
        Self { layer, links: Vec::new(), missing: Vec::new() }
    }

    /// Resolves a path argument. A relative `name` starts from `folder`, which must be a real path.
    pub fn locate(&mut self, folder: &Path, name: &Path) -> Result<ResolvedArgument> {
        let root = Path::new("/");
        // Other agents send absolute paths, and the folder is known to have no link in it.
        let name = name.as_os_str().as_bytes();
        let inside =
            name.strip_prefix(folder.as_os_str().as_bytes()).and_then(|it| it.strip_prefix(b"/"));
        let name = inside.filter(|it| it.first().is_some_and(|it| *it != b'/')).unwrap_or(name);
        let entry = walk(self, root, folder, OsStr::from_bytes(name), false)?;
        // The guest is given the entry itself, so how its parent was reached no longer matters.
        self.links.clear();
        let mut missing = std::mem::take(&mut self.missing);
        missing.retain(|parent| entry.path.starts_with(parent));
        let kind = entry.kind();
        let target = match kind {
            // A link that loops can still be moved or deleted.
            Some(Kind::Link) => match walk(self, root, root, entry.path.as_os_str(), true) {
                Ok(target) => target.path,
                Err(_) => entry.path.clone(),
            },
            _ => entry.path.clone(),
        };
        missing.append(&mut self.missing);
        let links = std::mem::take(&mut self.links);
        Ok(ResolvedArgument { entry: entry.path, kind, target, links, missing })
    }
}

impl Lookup for Locator {
    fn lookup(&mut self, path: &Path) -> Result<Option<Node>> {
        Ok(self.layer.lower_node(path)?)
    }

    fn on_non_folder(&mut self, path: &Path, node: Option<&Node>) -> Result<()> {
        match node.map(|node| node.stat.kind) {
            Some(Kind::Link) => self.links.push(path.into()),
            _ => self.missing.push(path.into()),
        }
        Ok(())
    }
}
