//! From a name that a call gives to the real path, with its permissions checked at each step.

use std::path::{Path, PathBuf};

use agentos_os::files::Errno;

use super::Overlay;
use crate::{
    disk::Kind,
    error::{Error, Refusal, Result},
    layer::Node,
    observer::Seen,
    permissions::AccessMode,
    resolve::{self, Lookup, MAX_PATH_BYTES, PathAt, ResolvedPath, check_length},
};

impl Overlay {
    pub(super) fn check_access(&mut self, path: &Path, need: AccessMode) -> Result<()> {
        let Err(refusal) = self.permissions.check(path, need) else { return Ok(()) };
        match self.permissions.sibling_of_argument(path) {
            Some(sibling) if self.layer.lower_node(sibling)?.is_none() => Ok(()),
            _ => Err(refusal),
        }
    }

    /// Resolves a name that may be changed. For a `read` tool the effect is the reason to give,
    /// whatever else stands in its way.
    pub(super) fn resolve_to_change(
        &mut self,
        at: PathAt<'_>,
        follow: bool,
        changes: bool,
    ) -> Result<ResolvedPath> {
        match self.resolve(at, follow) {
            Err(Error::Refused { path, .. }) if changes && !self.permissions.writes => {
                Err(Refusal::ReadEffect.at(path))
            }
            Err(Error::Refused { path, refusal: Refusal::NoReadGrant }) if changes => {
                Err(Refusal::NoWriteGrant.at(path))
            }
            other => other,
        }
    }

    /// A hidden name is refused even when its folder has gone, since a tool that reads history
    /// asks about such names to learn what it must leave out.
    pub(super) fn resolve(&mut self, at: PathAt<'_>, follow: bool) -> Result<ResolvedPath> {
        self.stage_pending();
        self.walk(at, follow).map_err(|error| {
            if matches!(error, Error::Refused { .. })
                || at.name.len() > MAX_PATH_BYTES
                || at.name.split('/').any(|it| it == "..")
            {
                return error;
            }
            let written: PathBuf = at.folder.join(at.name).components().collect();
            match self.permissions.check(&written, AccessMode::Stat) {
                Err(hidden @ Error::Refused { refusal: Refusal::Hidden(_), .. }) => hidden,
                _ => error,
            }
        })
    }

    fn walk(&mut self, at: PathAt<'_>, follow: bool) -> Result<ResolvedPath> {
        match at.name.as_bytes() {
            [] => return Err(Errno::NOENT.into()),
            name if name.len() > MAX_PATH_BYTES => return Err(Errno::NAMETOOLONG.into()),
            [b'/', ..] => return Err(Refusal::NoReadGrant.at(at.name)),
            _ => {}
        }
        let split = at.name.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
        let (folder_name, last) = at.name.split_at(split);
        let folder = match self.last_folder.take() {
            Some(known)
                if known.0.as_os_str() == at.folder.as_os_str() && known.1 == folder_name =>
            {
                known
            }
            known => {
                let shared = known.map_or(0, |known| plain_prefix(&known, at.folder, folder_name));
                let (resolved, rest) = folder_name.split_at(shared);
                let start: PathBuf = at.folder.join(resolved).components().collect();
                let real = match self.plain_folder(&start, rest) {
                    Some(real) => real,
                    None => self.walk_to_folder(at, &start, rest)?,
                };
                (at.folder.into(), folder_name.into(), real)
            }
        };
        let found = resolve::walk(self, at.root, &folder.2, last.as_ref(), follow);
        self.last_folder = Some(folder);
        found
    }

    fn walk_to_folder(&mut self, at: PathAt<'_>, start: &Path, name: &str) -> Result<PathBuf> {
        let name = format!("{}.", name.trim_start_matches('/'));
        let found = match resolve::walk(self, at.root, start, name.as_ref(), true) {
            Err(Error::Refused { path, refusal }) if path == at.folder => {
                return Err(refusal.at(path.join(at.name)));
            }
            other => other?,
        };
        match found.existing()?.stat.kind {
            Kind::Folder => Ok(found.path),
            _ => Err(Errno::NOTDIR.into()),
        }
    }

    /// Gives what [`Self::walk_to_folder`] would, if every part is allowed and a folder on the disk.
    /// Opening the folder shows that, so a call that keeps no record of what it sees needs no `stat`.
    fn plain_folder(&mut self, start: &Path, name: &str) -> Option<PathBuf> {
        if self.observer.is_some() || !self.layer.is_straight_on_disk() {
            return None;
        }
        let mut path = start.to_owned();
        let mut parts = name.split('/').filter(|part| !part.is_empty());
        while !self.layer.staged.contains_key(&path)
            && self.permissions.check(&path, AccessMode::Stat).is_ok()
        {
            match parts.next() {
                Some("." | "..") => break,
                Some(part) => path.push(part),
                None if check_length(&path).is_err() => break,
                None => return self.layer.disk.folder(&path).ok().map(|_| path),
            }
        }
        None
    }
}

/// Returns how much of `name` is folders that the last lookup went through, with no link among them.
/// So a walk of a tree resolves one part of each path, not all.
fn plain_prefix(
    (base, last, real): &(PathBuf, String, PathBuf),
    folder: &Path,
    name: &str,
) -> usize {
    if base != folder || base.join(last) != *real {
        return 0;
    }
    let shared = last.bytes().zip(name.bytes()).take_while(|(left, right)| left == right).count();
    name.as_bytes()[..shared].iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1)
}

impl Lookup for Overlay {
    fn lookup(&mut self, path: &Path) -> Result<Option<Node>> {
        self.check_access(path, AccessMode::Stat)?;
        self.note_seen(path, Seen::Metadata);
        Ok(self.layer.node(path)?)
    }
}
