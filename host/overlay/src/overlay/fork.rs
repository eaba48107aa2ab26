//! Copies of an overlay that only read, for the threads that share one call's work.

use std::sync::Arc;

use super::Overlay;
use crate::{layer::Layer, read_set::ReadSet};

impl Overlay {
    /// Returns an overlay that can read what this one can now, and can change nothing.
    pub fn fork(&mut self) -> Self {
        self.stage_pending();
        let staged = self.layer.staged.iter().map(|(path, node)| {
            (path.clone(), node.as_ref().map(|node| Arc::new(node.lock().clone().into())))
        });
        let layer = Layer {
            staged: staged.collect(),
            dry_run: self.layer.dry_run.clone(),
            outer: self.layer.outer.clone(),
            ..Layer::default()
        };
        let permissions = self.permissions.only_reading();
        let mut fork = Self::on(layer, permissions, self.quota.share());
        fork.layer.read_set = self.layer.read_set.as_ref().map(ReadSet::fork);
        fork.observer.clone_from(&self.observer);
        fork
    }

    /// Counts what a fork has seen as seen by this call, so that its commit depends on that too.
    pub fn join(&mut self, fork: Self) {
        self.hidden_entries += fork.hidden_entries;
        if let Some((read_set, forked)) = self.layer.read_set.as_mut().zip(fork.layer.read_set) {
            read_set.forks.push(forked);
        }
    }
}
