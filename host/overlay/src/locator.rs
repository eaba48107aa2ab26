//! Resolves a call's path arguments, so that the call can be scheduled and narrowed to them.

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use agentos_lookalike::fold_name;
use agentos_os::files::OsStrExt;

use crate::{
    disk::Kind,
    dry_run::DryRun,
    error::Result,
    layer::{Layer, Node},
    resolve::{Lookup, MAX_PATH_DEPTH, walk},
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
    /// The entries that look like a name on the way which does not exist, if there are several.
    pub lookalikes: Vec<PathBuf>,
    /// The entry as it was typed, if `entry` only looks the same.
    pub typed: Option<PathBuf>,
}

/// Resolves path arguments for the host, before a call has any permissions. It keeps handles to
/// folders, so make a new one once folders may have moved.
pub struct Locator {
    layer: Layer,
    links: Vec<PathBuf>,
    missing: Vec<PathBuf>,
    /// For each folder that has been listed, the names that nobody would type as they are.
    unusual_names: HashMap<PathBuf, Vec<String>>,
}

impl Locator {
    /// Creates a locator that sees the disk, and what `dry_run` has staged.
    pub fn new(dry_run: Option<&DryRun>) -> Self {
        Self::on(Layer { dry_run: dry_run.map(DryRun::tree), ..Layer::default() })
    }

    pub(crate) fn on(layer: Layer) -> Self {
        Self { layer, links: Vec::new(), missing: Vec::new(), unusual_names: HashMap::new() }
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
        Ok(ResolvedArgument {
            entry: entry.path,
            kind,
            target,
            links,
            missing,
            lookalikes: Vec::new(),
            typed: None,
        })
    }

    /// Works like [`Self::locate`]. A name that does not exist stands for the one entry that looks
    /// the same, among those that `is_candidate` accepts.
    pub fn locate_lookalike(
        &mut self,
        folder: &Path,
        name: &Path,
        mut is_candidate: impl FnMut(&Path) -> bool,
    ) -> Result<ResolvedArgument> {
        let mut found = self.locate(folder, name)?;
        for _ in 0..MAX_PATH_DEPTH {
            let absent = found.missing.first().unwrap_or(&found.entry);
            if found.kind.is_some() || self.kind_of(absent).is_some() {
                break;
            }
            let mut lookalikes = self.lookalikes(absent);
            lookalikes.retain(|path| is_candidate(path));
            let [meant] = &lookalikes[..] else {
                return Ok(ResolvedArgument { lookalikes, ..found });
            };
            let mut path = meant.clone();
            path.extend(found.entry.components().skip(absent.components().count()));
            let typed = found.typed.or(Some(found.entry));
            found = ResolvedArgument { typed, ..self.locate(folder, &path)? };
        }
        Ok(found)
    }

    /// Returns the kind of the entry at a real path, if there is one.
    pub fn kind_of(&mut self, path: &Path) -> Option<Kind> {
        Some(self.layer.lower_node(path).ok()??.stat.kind)
    }

    fn lookalikes(&mut self, path: &Path) -> Vec<PathBuf> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name().and_then(OsStr::to_str))
        else {
            return Vec::new();
        };
        let unusual = self.unusual_names.entry(folder.into()).or_insert_with(|| {
            let names = self.layer.list(folder).unwrap_or_default().into_keys();
            let names = names.filter_map(|name| name.into_string().ok());
            names.filter(|name| fold_name(name) != *name).collect()
        });
        let typed = fold_name(name);
        let alike = unusual.iter().filter(|it| fold_name(it) == typed);
        let plain = Some(&typed)
            .filter(|typed| *typed != name && !["", ".", ".."].contains(&typed.as_str()));
        let mut paths: Vec<_> = alike.chain(plain).map(|name| folder.join(name)).collect();
        paths.retain(|path| self.kind_of(path).is_some());
        paths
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
