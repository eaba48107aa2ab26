//! From a name, with its links and dots, to the real path that it means.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use agentos_os::files::{Errno, OsStrExt};

use crate::{
    disk::Kind,
    error::{Refusal, Result},
    layer::{Body, Layer, Node},
    transaction::DryRun,
};

/// Linux's own limits.
const MOST_LINKS: usize = 40;
const LONGEST_NAME: usize = 255;
/// As on Linux.
pub const MAX_PATH_BYTES: usize = 4096;
/// Making a path's folders one by one takes time that grows with the cube of its depth.
pub const MAX_PATH_DEPTH: usize = 256;

pub(crate) fn check_length(path: &Path) -> Result<()> {
    let bytes = path.as_os_str().as_bytes();
    let is_too_deep = || bytes.iter().filter(|byte| **byte == b'/').count() > MAX_PATH_DEPTH;
    match bytes.len() > MAX_PATH_BYTES || (bytes.len() > MAX_PATH_DEPTH && is_too_deep()) {
        true => Err(Errno::NAMETOOLONG.into()),
        false => Ok(()),
    }
}

/// A name as a guest gives it.
#[derive(Clone, Copy)]
pub struct At<'a> {
    /// The real path of the mount that `folder` is in. `..` cannot leave it.
    pub root: &'a Path,
    /// The real path that `name` is relative to.
    pub folder: &'a Path,
    /// It may have several parts, with links and dots among them.
    pub name: &'a str,
}

pub(crate) struct Resolved {
    pub(crate) path: PathBuf,
    pub(crate) node: Option<Node>,
    /// The name ended with a slash, so it must be a folder.
    pub(crate) slash: bool,
    /// The name ended with `.` or `..`, so it cannot be created, moved or removed.
    pub(crate) dots: bool,
}

impl Resolved {
    pub(crate) fn kind(&self) -> Option<Kind> {
        self.node.as_ref().map(|node| node.stat.kind)
    }

    pub(crate) fn existing(&self) -> Result<&Node> {
        match &self.node {
            None => Err(Errno::NOENT.into()),
            Some(node) if self.slash && node.stat.kind != Kind::Folder => Err(Errno::NOTDIR.into()),
            Some(node) => Ok(node),
        }
    }
}

/// How a walk sees the tree.
pub(crate) trait Lookup {
    fn look(&mut self, path: &Path) -> Result<Option<Node>>;

    /// Decides whether the walk goes on through `path`, which is not a folder.
    fn obstacle(&mut self, _path: &Path, node: Option<&Node>) -> Result<()> {
        match node.map(|node| node.stat.kind) {
            Some(Kind::Link) => Ok(()),
            Some(_) => Err(Errno::NOTDIR.into()),
            None => Err(Errno::NOENT.into()),
        }
    }
}

/// Walks `name` from `start`. A link in the last part is followed only with `follow`. The name's
/// own `..` cannot leave `root`; one in a link's target can, and is judged by where it leads.
pub(crate) fn walk(
    tree: &mut impl Lookup,
    root: &Path,
    start: &Path,
    name: &OsStr,
    follow: bool,
) -> Result<Resolved> {
    let mut path =
        PathBuf::from(if name.as_bytes().starts_with(b"/") { "/".as_ref() } else { start });
    let mut slash = name.as_bytes().ends_with(b"/");
    let mut pending: Vec<(OsString, bool)> = parts(name, false)?;
    let mut links = 0;
    while let Some((part, from_link)) = pending.pop() {
        if part == ".." && path == root && !from_link && root.parent().is_some() {
            return Err(Refusal::NoReadGrant.at(path.join("..")));
        } else if part == ".." {
            path.pop();
            continue;
        } else if part == "." {
            continue;
        }
        path.push(part);
        check_length(&path)?;
        let node = tree.look(&path)?;
        let last = pending.is_empty();
        match node.as_ref().map(|node| &node.body) {
            Some(Body::Link(target)) if follow || !last => {
                tree.obstacle(&path, node.as_ref())?;
                links += 1;
                if links > MOST_LINKS {
                    return Err(Errno::LOOP.into());
                }
                slash |= last && target.as_os_str().as_bytes().ends_with(b"/");
                pending.extend(parts(target.as_os_str(), true)?);
                path.pop();
                if target.is_absolute() {
                    path = "/".into();
                }
            }
            _ if last => return Ok(Resolved { path, node, slash, dots: false }),
            Some(Body::Folder) => {}
            _ => tree.obstacle(&path, node.as_ref())?,
        }
    }
    Ok(Resolved { node: tree.look(&path)?, path, slash, dots: true })
}

/// The folder and the name of a real path, at a fraction of what `Path`'s own methods cost.
pub(crate) fn split(path: &Path) -> Option<(&Path, &OsStr)> {
    let bytes = path.as_os_str().as_bytes();
    match bytes.iter().rposition(|byte| *byte == b'/').map(|slash| (slash, &bytes[slash + 1..])) {
        Some((slash, name)) if !matches!(name, b"" | b"." | b"..") => {
            Some((OsStr::from_bytes(&bytes[..slash.max(1)]).as_ref(), OsStr::from_bytes(name)))
        }
        _ => path.parent().zip(path.file_name()),
    }
}

/// The parts of a name, last first.
fn parts(name: &OsStr, from_link: bool) -> Result<Vec<(OsString, bool)>> {
    if name.len() > MAX_PATH_BYTES {
        return Err(Errno::NAMETOOLONG.into());
    }
    let parts = name.as_bytes().rsplit(|byte| *byte == b'/').filter(|part| !part.is_empty());
    let checked = parts.map(|part| match part {
        part if part.len() > LONGEST_NAME => Err(Errno::NAMETOOLONG.into()),
        part if part.contains(&0) => Err(Errno::INVAL.into()),
        part => Ok((OsStr::from_bytes(part).into(), from_link)),
    });
    checked.collect()
}

/// Where a path argument leads, whether or not anything is there yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// The entry that it names, which may be a link.
    pub entry: PathBuf,
    /// Of the entry. `None` if nothing is there.
    pub kind: Option<Kind>,
    /// Where that entry leads. The same, unless it is a link.
    pub target: PathBuf,
    /// The links from the entry to the target.
    pub links: Vec<PathBuf>,
    /// What stands in for a folder on the way: files, and parents that do not exist.
    pub missing: Vec<PathBuf>,
}

/// Resolves path arguments for the host, before a call has any rights. It keeps handles to
/// folders, so make a new one once folders may have moved.
pub struct Locator {
    layer: Layer,
    links: Vec<PathBuf>,
    missing: Vec<PathBuf>,
}

impl Locator {
    /// With a dry run, it sees what that has staged.
    pub fn new(dry_run: Option<&DryRun>) -> Self {
        let layer = Layer { dry_run: dry_run.map(DryRun::tree), ..Layer::default() };
        Self { layer, links: Vec::new(), missing: Vec::new() }
    }

    /// A relative `name` starts from `folder`, which must be a real path.
    pub fn locate(&mut self, folder: &Path, name: &Path) -> Result<Located> {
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
        Ok(Located { entry: entry.path, kind, target, links, missing })
    }
}

impl Lookup for Locator {
    fn look(&mut self, path: &Path) -> Result<Option<Node>> {
        Ok(self.layer.below(path)?)
    }

    fn obstacle(&mut self, path: &Path, node: Option<&Node>) -> Result<()> {
        match node.map(|node| node.stat.kind) {
            Some(Kind::Link) => self.links.push(path.into()),
            _ => self.missing.push(path.into()),
        }
        Ok(())
    }
}
