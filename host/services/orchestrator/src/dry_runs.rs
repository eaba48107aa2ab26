//! The dry runs that are going on.

use std::{collections::HashMap, sync::Arc};

use agentos_home::files::Doing;
use agentos_overlay::DryRun;
use agentos_protocol::{
    Failure, Id,
    history::{DryRunChanges, FileChange, ForkDryRun},
};
use agentos_registry::Mask;
use parking_lot::Mutex;

use crate::{Orchestrator, instances::Live};

#[derive(Default)]
pub(crate) struct DryRuns(Mutex<HashMap<Id, Rehearsal>>);

#[derive(Clone)]
pub(crate) struct Rehearsal {
    pub(crate) staged: Arc<DryRun>,
    /// No commit finds a conflict here, so the batches of agents that work at once take turns.
    pub(crate) turn: Arc<tokio::sync::Mutex<()>>,
}

impl From<DryRun> for Rehearsal {
    fn from(staged: DryRun) -> Self {
        Self { staged: staged.into(), turn: Arc::default() }
    }
}

impl Orchestrator {
    pub(crate) fn dry_run(&self, id: Id) -> Rehearsal {
        self.dry_runs.0.lock().entry(id).or_insert_with(|| DryRun::new(self.quota()).into()).clone()
    }

    pub(crate) fn fork_dry_run(&self, ForkDryRun { from, to }: &ForkDryRun) {
        let fork = self.dry_run(*from).staged.fork(self.quota());
        self.dry_runs.0.lock().insert(*to, fork.into());
    }

    /// It blocks while services stop.
    pub(crate) fn end_dry_run(&self, id: Id) {
        self.dry_runs.0.lock().remove(&id);
        self.instances.take_those_of(id).into_iter().for_each(Live::stop);
    }

    pub(crate) fn dry_run_changes(
        &self,
        DryRunChanges { dry_run, folder }: &DryRunChanges,
    ) -> Result<Vec<FileChange>, Failure> {
        let mut changes = self.dry_run(*dry_run).staged.describe(folder).doing("read", folder)?;
        let mask = Mask::new(&self.registry.secrets()?);
        changes.iter_mut().for_each(|change| mask.change(change));
        Ok(changes)
    }
}
