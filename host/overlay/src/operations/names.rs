//! From a name that a call gives to the real path, with its rights checked at each step.

use std::path::{Path, PathBuf};

use agentos_os::files::Errno;

use super::Overlay;
use crate::{
    disk::Kind,
    error::{Refusal, Result},
    layer::Node,
    resolve::{self, At, Lookup, MAX_PATH_BYTES, Resolved},
    rights::AccessMode,
};

impl Overlay {
    pub(super) fn permit(&mut self, path: &Path, need: AccessMode) -> Result<()> {
        let Err(refusal) = self.rights.check(path, need) else { return Ok(()) };
        match self.rights.sibling_of_argument(path) {
            Some(sibling) if self.layer.below(sibling)?.is_none() => Ok(()),
            _ => Err(refusal),
        }
    }

    /// For a `read` tool the effect is the reason to give, whatever else stands in its way.
    pub(super) fn resolve_to_change(
        &mut self,
        at: At<'_>,
        follow: bool,
        changes: bool,
    ) -> Result<Resolved> {
        match self.resolve(at, follow) {
            Err(crate::Error::Refused { path, .. }) if changes && !self.rights.writes => {
                Err(Refusal::ReadEffect.at(path))
            }
            Err(crate::Error::Refused { path, refusal: Refusal::NoReadGrant }) if changes => {
                Err(Refusal::NoWriteGrant.at(path))
            }
            other => other,
        }
    }

    /// A hidden name is refused even when its folder has gone, since a tool that reads history
    /// asks about such names to learn what it must leave out.
    pub(super) fn resolve(&mut self, at: At<'_>, follow: bool) -> Result<Resolved> {
        self.walk(at, follow).map_err(|error| {
            if matches!(error, crate::Error::Refused { .. })
                || at.name.len() > MAX_PATH_BYTES
                || at.name.split('/').any(|it| it == "..")
            {
                return error;
            }
            let written: PathBuf = at.folder.join(at.name).components().collect();
            match self.rights.check(&written, AccessMode::Stat) {
                Err(hidden @ crate::Error::Refused { refusal: Refusal::Hidden(_), .. }) => hidden,
                _ => error,
            }
        })
    }

    fn walk(&mut self, at: At<'_>, follow: bool) -> Result<Resolved> {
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
            _ => {
                let name = format!("{folder_name}.");
                let found = match resolve::walk(self, at.root, at.folder, name.as_ref(), true) {
                    Err(crate::Error::Refused { path, refusal }) if path == at.folder => {
                        return Err(refusal.at(path.join(at.name)));
                    }
                    other => other?,
                };
                if found.existing()?.stat.kind != Kind::Folder {
                    return Err(Errno::NOTDIR.into());
                }
                (at.folder.into(), folder_name.into(), found.path)
            }
        };
        let found = resolve::walk(self, at.root, &folder.2, last.as_ref(), follow);
        self.last_folder = Some(folder);
        found
    }
}

impl Lookup for Overlay {
    fn look(&mut self, path: &Path) -> Result<Option<Node>> {
        self.permit(path, AccessMode::Stat)?;
        Ok(self.layer.node(path)?)
    }
}
