//! The thread store: appends what a running turn produces. It sends no request of its own, so it
//! sits beneath the agents, and requests still go one way.

use std::sync::Arc;

use agentos_bus::{Context, Service, Tasks, blocking};
use agentos_home::Home;
use agentos_protocol::{
    Failure,
    thread::{Compaction, ThreadEntry, ThreadLine},
    thread_store::{AppendEntries, BeginTurn, RecordUsage},
    workspace::WorkspaceEvent,
};

use crate::{routing::Assignment, workspaces::WorkspaceRepository};

/// The service that writes turns to their threads as they go.
pub struct ThreadStore(WorkspaceRepository);

impl ThreadStore {
    /// Creates the service, and opens nothing yet.
    pub fn new(home: &Home) -> Self {
        Self(WorkspaceRepository::new(home))
    }

    fn append(
        &self,
        AppendEntries { workspace, thread, mut entries }: AppendEntries,
    ) -> Result<(), Failure> {
        let thread = self.0.threads(&workspace).thread(thread);
        if entries.iter().any(|entry| matches!(entry, ThreadEntry::Compaction(_))) {
            complete_compactions(&thread.read_recent()?, &mut entries);
        }
        thread.append(entries)
    }

    fn record_usage(&self, RecordUsage(target, record): RecordUsage) -> Result<(), Failure> {
        let thread = self.0.threads(&target.workspace).thread(target.thread);
        if thread.exists() { thread.append(vec![ThreadEntry::Usage(record)]) } else { Ok(()) }
    }

    fn begin_turn(&self, request: BeginTurn, context: &Context) -> Result<(), Failure> {
        let BeginTurn { opening, text, model, options } = request;
        let workspace = opening.workspace.clone();
        let thread = opening.thread.clone();
        let is_new = matches!(opening.entries.first(), Some(ThreadEntry::Thread { .. }));
        self.append(opening)?;
        if is_new {
            context.publish(WorkspaceEvent::ThreadCreated {
                workspace: workspace.clone(),
                thread: thread.clone(),
            });
        }
        context.publish(WorkspaceEvent::MessageReceived {
            workspace,
            thread,
            text,
            folder: options.folder.display().to_string(),
            model,
            dry_run: options.dry_run.is_some(),
            background: options.background,
            speaker: options.speaker,
        });
        Ok(())
    }
}

/// A compaction stands for every line before it, so it carries on who answers, and in what dry run.
fn complete_compactions(stored: &[ThreadLine], entries: &mut [ThreadEntry]) {
    let mut assignment = Assignment::after(stored);
    let dry_run = stored.iter().rev().find_map(|line| match &line.entry {
        ThreadEntry::Turn { dry_run, .. } | ThreadEntry::Compaction(Compaction { dry_run, .. }) => {
            Some(*dry_run)
        }
        _ => None,
    });
    for entry in entries {
        if let ThreadEntry::Compaction(compaction) = entry {
            compaction.agents.clone_from(&assignment.agents);
            compaction.model.clone_from(&assignment.model);
            compaction.dry_run = dry_run.flatten();
        }
        assignment.apply(entry);
    }
}

#[async_trait::async_trait]
impl Service for ThreadStore {
    fn name(&self) -> &'static str {
        "thread store"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        tasks
            .serve(&self, |this, request: AppendEntries, _| blocking(move || this.append(request)));
        tasks.serve(&self, |this, request: RecordUsage, _| {
            blocking(move || this.record_usage(request))
        });
        tasks.serve(&self, |this, request: BeginTurn, context| {
            blocking(move || this.begin_turn(request, &context))
        });
        Ok(())
    }
}
