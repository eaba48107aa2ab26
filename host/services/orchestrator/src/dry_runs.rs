//! The dry runs that are going on.

use std::{collections::HashMap, sync::Arc};

use agentos_home::Home;
use agentos_overlay::DryRun;
use agentos_protocol::{Failure, Id, change::FileChange, history::DryRunChanges};
use agentos_storage::files::PathContext;
use parking_lot::Mutex;

use crate::{Orchestrator, commit};

pub(crate) struct DryRuns {
    home: Home,
    running: Mutex<HashMap<Id, SharedDryRun>>,
}

#[derive(Clone)]
pub(crate) struct SharedDryRun {
    pub(crate) staged: Arc<DryRun>,
    /// No commit finds a conflict here, so the batches of agents that work at once take turns.
    pub(crate) lock: Arc<tokio::sync::Mutex<()>>,
}

impl From<DryRun> for SharedDryRun {
    fn from(staged: DryRun) -> Self {
        Self { staged: staged.into(), lock: Arc::default() }
    }
}

impl DryRuns {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), running: Mutex::default() }
    }

    /// Returns the dry run with this id, which starts when it is first named.
    pub(crate) fn get(&self, id: Id) -> SharedDryRun {
        let start = || DryRun::new(commit::staging_quota(&self.home)).into();
        self.running.lock().entry(id).or_insert_with(start).clone()
    }

    pub(crate) fn clear(&self) {
        self.running.lock().clear();
    }

    pub(crate) fn fork(&self, from: Id, to: Id) {
        let fork = self.get(from).staged.fork(commit::staging_quota(&self.home));
        self.running.lock().insert(to, fork.into());
    }
}

/// Frees a dry run, and blocks while its services stop.
pub(crate) fn end(orchestrator: &Orchestrator, id: Id) {
    orchestrator.dry_runs.running.lock().remove(&id);
    orchestrator.plugins.instances.take_those_of(id).into_iter().for_each(|service| service.stop());
}

pub(crate) fn changes(
    orchestrator: &Orchestrator,
    DryRunChanges { dry_run, folder }: &DryRunChanges,
) -> Result<Vec<FileChange>, Failure> {
    let mut changes =
        orchestrator.dry_runs.get(*dry_run).staged.describe(folder).path_context("read", folder)?;
    commit::redact(
        orchestrator,
        &mut changes,
        folder,
        &orchestrator.plugins.registry.mask()?,
        true,
    );
    Ok(changes)
}
