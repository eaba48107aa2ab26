//! Saves what a call staged in its cache. Nothing is synced, journalled or checked for conflicts,
//! but each file changes in one step, so a reader never sees half of one.

use std::{fs, io, path::Path};

use tempfile::NamedTempFile;

use crate::{
    disk::unless_absent,
    layer::{Body, Node},
    operations::Overlay,
};

impl Overlay {
    /// Does nothing if the call has no cache, or went over its quota.
    pub fn save_cache(&mut self) -> io::Result<()> {
        let Some(cache) = self.rights.cache.as_deref().filter(|_| !self.quota.was_exceeded())
        else {
            return Ok(());
        };
        let staged = self.layer.staged.iter().filter(|(path, _)| path.starts_with(cache));
        // Every file is copied before any is replaced, since one may have been moved from another.
        let mut changes = Vec::new();
        for (path, node) in staged {
            let node = node.as_ref().map(|node| node.lock().clone());
            let copy = match &node {
                Some(node) if node.source() == Some(path) => continue,
                Some(Node { body: Body::File(content), .. }) => {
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
        Ok(())
    }
}

fn remove_if(path: &Path, unwanted: fn(&Path) -> bool) -> io::Result<()> {
    if !unwanted(path) {
        return Ok(());
    }
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    unless_absent(removed).map(drop)
}
