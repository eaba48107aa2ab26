//! Saves what a call staged in its cache. Nothing is synced, journalled or checked for conflicts,
//! but each file changes in one step, so a reader never sees half of one.

use std::{fs, io, path::Path};

use tempfile::NamedTempFile;

use super::Overlay;
use crate::{
    disk::{Kind, none_if_absent},
    layer::{Node, NodeBody},
    usage::{charged_bytes, list_recursively},
};

impl Overlay {
    /// Does nothing if the call has no cache, or went over its quota. The oldest files make way for
    /// the new ones, and it fails with `QuotaExceeded` if those alone are over `max_bytes`.
    pub fn save_cache(&mut self, max_bytes: u64) -> io::Result<()> {
        let Some(cache) = self.permissions.cache.as_deref().filter(|_| !self.quota.was_exceeded())
        else {
            return Ok(());
        };
        let staged = self.layer.staged.iter().filter(|(path, _)| path.starts_with(cache));
        let nodes = staged.clone().filter_map(|(_, node)| Some(node.as_ref()?.lock()));
        let written: u64 = nodes
            .filter(|node| node.source().is_none())
            .map(|node| charged_bytes(&node.stat))
            .sum();
        if written > max_bytes {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        // Every file is copied before any is replaced, since one may have been moved from another.
        let mut changes = Vec::new();
        for (path, node) in staged {
            let node = node.as_ref().map(|node| node.lock().clone());
            let copy = match &node {
                Some(node) if node.source() == Some(path) => continue,
                Some(Node { body: NodeBody::File(content), .. }) => {
                    let mut copy = NamedTempFile::new_in(cache.parent().unwrap_or(cache))?;
                    io::copy(&mut content.reader(&mut self.layer.disk)?, &mut copy)?;
                    Some(copy.into_temp_path())
                }
                _ => None,
            };
            changes.push((path, node.is_some(), copy));
        }
        for (path, exists, copy) in changes {
            match copy {
                Some(copy) => {
                    remove_if(path, Path::is_dir)?;
                    fs::create_dir_all(path.parent().unwrap_or(cache))?;
                    copy.persist(path)?;
                }
                None if exists => remove_if(path, Path::is_file).and(fs::create_dir_all(path))?,
                None => remove_if(path, Path::exists)?,
            }
        }
        if written > 0 { evict_oldest(cache, max_bytes) } else { Ok(()) }
    }
}

fn evict_oldest(cache: &Path, max_bytes: u64) -> io::Result<()> {
    let mut entries = list_recursively(cache)?;
    let mut used: u64 = entries.iter().map(|(_, stat)| charged_bytes(stat)).sum();
    entries.sort_by_key(|(_, stat)| (stat.kind == Kind::Folder, stat.modified));
    for (path, stat) in entries {
        if used <= max_bytes {
            break;
        }
        remove_if(&path, Path::exists)?;
        used -= charged_bytes(&stat);
    }
    Ok(())
}

fn remove_if(path: &Path, unwanted: fn(&Path) -> bool) -> io::Result<()> {
    if !unwanted(path) {
        return Ok(());
    }
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    none_if_absent(removed).map(drop)
}
