//! From a name, with its links and dots, to the real path that it means.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use agentos_os::files::{Errno, OsStrExt};

use crate::{
    disk::Kind,
    error::{Refusal, Result},
    layer::{Node, NodeBody},
};

/// Linux's own limits.
pub(crate) const MAX_SYMLINKS: usize = 40;
const MAX_NAME_BYTES: usize = 255;
/// The maximum length of a path, as on Linux.
pub const MAX_PATH_BYTES: usize = 4096;
/// The maximum number of parts in a path. Making a path's folders one by one takes time that grows
/// with the cube of its depth.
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
pub struct PathAt<'a> {
    /// The real path of the mount that `folder` is in. `..` cannot leave it.
    pub root: &'a Path,
    /// The real path that `name` is relative to.
    pub folder: &'a Path,
    /// The name, which may have several parts, with links and dots among them.
    pub name: &'a str,
}

pub(crate) struct ResolvedPath {
    pub(crate) path: PathBuf,
    pub(crate) node: Option<Node>,
    /// The name ended with a slash, so it must be a folder.
    pub(crate) slash: bool,
    /// The name ended with `.` or `..`, so it cannot be created, moved or removed.
    pub(crate) dots: bool,
}

impl ResolvedPath {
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

/// A walk's view of the tree.
pub(crate) trait Lookup {
    fn lookup(&mut self, path: &Path) -> Result<Option<Node>>;

    /// Decides whether the walk goes on through `path`, which is not a folder.
    fn on_non_folder(&mut self, _path: &Path, node: Option<&Node>) -> Result<()> {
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
) -> Result<ResolvedPath> {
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
        let node = tree.lookup(&path)?;
        let last = pending.is_empty();
        match node.as_ref().map(|node| &node.body) {
            Some(NodeBody::Link(target)) if follow || !last => {
                tree.on_non_folder(&path, node.as_ref())?;
                links += 1;
                if links > MAX_SYMLINKS {
                    return Err(Errno::LOOP.into());
                }
                slash |= last && target.as_os_str().as_bytes().ends_with(b"/");
                pending.extend(parts(target.as_os_str(), true)?);
                path.pop();
                if target.is_absolute() {
                    path = "/".into();
                }
            }
            _ if last => return Ok(ResolvedPath { path, node, slash, dots: false }),
            Some(NodeBody::Folder) => {}
            _ => tree.on_non_folder(&path, node.as_ref())?,
        }
    }
    Ok(ResolvedPath { node: tree.lookup(&path)?, path, slash, dots: true })
}

/// Returns the parts of a name, last first.
fn parts(name: &OsStr, from_link: bool) -> Result<Vec<(OsString, bool)>> {
    if name.len() > MAX_PATH_BYTES {
        return Err(Errno::NAMETOOLONG.into());
    }
    let parts = name.as_bytes().rsplit(|byte| *byte == b'/').filter(|part| !part.is_empty());
    let checked = parts.map(|part| match part {
        part if part.len() > MAX_NAME_BYTES => Err(Errno::NAMETOOLONG.into()),
        part if part.contains(&0) => Err(Errno::INVAL.into()),
        part => Ok((OsStr::from_bytes(part).into(), from_link)),
    });
    checked.collect()
}
