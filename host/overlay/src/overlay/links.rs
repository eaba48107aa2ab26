//! Making symbolic and hard links. Neither may lead anywhere that the call's grant does not.

use std::path::{Component, Path, PathBuf};

use agentos_os::files::Errno;

use super::Overlay;
use crate::{
    disk::Kind,
    error::{Error, Refusal, Result},
    layer::{Layer, Node, NodeBody, SharedNode},
    permissions::AccessMode,
    resolve::{self, Lookup, PathAt},
};

impl Overlay {
    /// Creates a symbolic link. Its target is relative, and need not exist.
    pub fn create_symlink(&mut self, at: PathAt<'_>, target: &str) -> Result<()> {
        if target.is_empty() {
            return Err(Errno::NOENT.into());
        }
        let path = self.vacant_path(at)?;
        self.check_link_target(&path, target.as_ref())?;
        let link = Node::new(NodeBody::Link(target.into()), None);
        self.stage(&path, Some(Node { must_lead_within_grant: true, ..link }))
    }

    /// Gives a file or a symbolic link another name. A write through either name changes both, so
    /// both must be writable.
    pub fn create_hard_link(&mut self, from: PathAt<'_>, to: PathAt<'_>) -> Result<()> {
        let from = self.resolve_to_change(from, false, true)?;
        match from.existing()?.stat.kind {
            Kind::Folder => return Err(Errno::PERM.into()),
            Kind::Special => return Err(Refusal::Special.at(from.path)),
            Kind::File | Kind::Link => self.check_access(&from.path, AccessMode::Write)?,
        }
        let to = self.vacant_path(to)?;
        if !self.permissions.may_link(&to, &from.path) {
            return Err(Refusal::Link.at(to));
        }
        if let NodeBody::Link(target) = &from.existing()?.body {
            self.check_link_target(&to, target)?;
        }
        self.reserve_change(&from.path).and_then(|()| self.reserve_change(&to))?;
        let shared = self.layer.get(&from.path)?.ok_or(Errno::NOENT)?;
        {
            let mut node = shared.lock();
            node.stat.links += 1;
            node.is_hard_linked = true;
        }
        self.layer.staged.insert(from.path, Some(shared.clone()));
        self.layer.staged.insert(to, Some(shared));
        Ok(())
    }

    /// Notes that the entry at `path` is about to lose that name.
    pub(super) fn drop_hard_link(&mut self, path: &Path) {
        if let Some(Some(shared)) = self.layer.staged.get(path) {
            let mut node = shared.lock();
            node.stat.links -= u64::from(node.is_hard_linked && node.stat.links > 1);
        }
    }

    /// Notes that a link which is about to move must not come to lead out of the grant. One that
    /// leads out already is the user's own.
    pub(super) fn watch_moving_link(&mut self, path: &Path, node: &SharedNode) {
        let NodeBody::Link(target) = node.lock().body.clone() else { return };
        let leads_within = self.check_link_target(path, &target).is_ok();
        node.lock().must_lead_within_grant |= leads_within;
    }

    /// Checks links again at the end, since moving one changes where it leads.
    pub(super) fn check_new_links(&mut self) -> Result<()> {
        let links = self.layer.staged.iter().filter_map(|(path, node)| {
            let node = node.as_ref()?.lock();
            let NodeBody::Link(target) = &node.body else { return None };
            node.must_lead_within_grant.then(|| (path.clone(), target.clone()))
        });
        let links: Vec<_> = links.collect();
        links.iter().try_for_each(|(path, target)| self.check_link_target(path, target))
    }

    fn vacant_path(&mut self, at: PathAt<'_>) -> Result<PathBuf> {
        let found = self.resolve_to_change(at, false, true)?;
        if found.node.is_some() {
            return Err(found.existing().err().unwrap_or(Errno::EXIST.into()));
        }
        if found.slash {
            return Err(Errno::NOENT.into());
        }
        self.check_access(&found.path, AccessMode::Write).map(|()| found.path)
    }

    fn check_link_target(&mut self, link: &Path, target: &Path) -> Result<()> {
        // After a name, where `..` leads would change when that name became a link.
        let mut descent = target
            .components()
            .skip_while(|part| matches!(part, Component::ParentDir | Component::CurDir));
        if !descent.all(|part| matches!(part, Component::Normal(_))) {
            return Err(Refusal::Link.at(link));
        }
        let folder = link.parent().unwrap_or(link);
        let mut tree = WholeTree(&mut self.layer);
        let destination =
            match resolve::walk(&mut tree, "/".as_ref(), folder, target.as_ref(), true) {
                // A loop leads nowhere.
                Err(Error::Os(Errno::LOOP)) => link.into(),
                found => found?.path,
            };
        match self.permissions.may_link(link, &destination) {
            true => Ok(()),
            false => Err(Refusal::Link.at(link)),
        }
    }
}

/// Shows a walk everything, and lets it go on through what does not exist yet.
struct WholeTree<'a>(&'a mut Layer);

impl Lookup for WholeTree<'_> {
    fn lookup(&mut self, path: &Path) -> Result<Option<Node>> {
        Ok(self.0.peek(path)?)
    }

    fn on_non_folder(&mut self, _: &Path, _: Option<&Node>) -> Result<()> {
        Ok(())
    }
}
