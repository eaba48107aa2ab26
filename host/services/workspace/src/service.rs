//! Connects requests to the repositories.

use std::sync::Arc;

use agentos_bus::{Bus, Context, Service, Tasks};
use agentos_home::Home;
use agentos_protocol::{
    Failure, Request,
    thread_actions::{OutlineThread, ReadThreadSettings, SearchThreads, SetReview, ThreadSettings},
    thread_reading::{IsThreadAtRest, ReadAppended, ReadTurns},
    unsent::{KeepUnsent, ListUnsent, TakeUnsent},
    workspace::{
        AwaitBackgroundTurns, CreateThread, CreateWorkspace, LatestThread, ListThreads,
        ListWorkspaces, ReadThread, ResolveLocation, SwitchWorkspace, WorkspaceEvent,
    },
};
use agentos_storage::jsonl;

use crate::{
    background_turns::BackgroundTurns, blocking, outline, rewind, routing::Assignment, search,
    thread_actions, thread_reading, turn, unsent, workspaces::WorkspaceRepository,
};

/// The service that keeps workspaces and threads, and hands each message to its agents.
pub struct Workspaces {
    repository: Arc<WorkspaceRepository>,
    background_turns: Arc<BackgroundTurns>,
}

impl Workspaces {
    /// Creates the service. From now on it misses no plugin's request for an agent, though it has
    /// yet to start.
    pub fn new(bus: &Bus, home: &Home) -> Self {
        let repository = Arc::new(WorkspaceRepository::new(home));
        Self { repository, background_turns: BackgroundTurns::new(bus, home).into() }
    }

    fn serve_from_files<R: Request>(
        &self,
        tasks: &mut Tasks,
        handler: fn(&WorkspaceRepository, R, Context) -> Result<R::Reply, Failure>,
    ) {
        tasks.serve(&self.repository, move |repository, request, context| {
            blocking(move || handler(&repository, request, context))
        });
    }
}

#[async_trait::async_trait]
impl Service for Workspaces {
    fn name(&self) -> &'static str {
        "workspace"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        self.serve_from_files(tasks, |repository, CreateWorkspace { name, folder }, _| {
            repository.create(name, folder)
        });
        self.serve_from_files(tasks, |repository, ListWorkspaces, _| repository.list());
        self.serve_from_files(tasks, |repository, SwitchWorkspace { name }, context| {
            let switched = repository.switch(name)?;
            context.publish(WorkspaceEvent::Switched { workspace: switched.name.clone() });
            Ok(switched)
        });
        self.serve_from_files(tasks, |repository, ResolveLocation { folder, named }, _| {
            repository.locate(&folder, named)
        });
        self.serve_from_files(tasks, |repository, CreateThread { location, title }, context| {
            let created =
                repository.threads(&location.workspace).create(title, &location.folder)?;
            let thread = created.id.clone();
            context
                .publish(WorkspaceEvent::ThreadCreated { workspace: location.workspace, thread });
            Ok(created)
        });
        self.serve_from_files(tasks, |repository, ListThreads { workspace }, _| {
            repository.threads(&workspace).list()
        });
        self.serve_from_files(tasks, |repository, LatestThread { location }, _| {
            repository.threads(&location.workspace).latest(&location.folder)
        });
        self.serve_from_files(tasks, |repository, ReadThread { workspace, thread }, _| {
            repository.threads(&workspace).find(thread)?.read()
        });
        self.serve_from_files(tasks, |repository, OutlineThread(target), _| {
            let thread = repository.find(target)?;
            Ok(outline::of(thread.summary()?, &thread.read()?))
        });
        self.serve_from_files(tasks, |repository, SearchThreads { workspace, terms }, context| {
            search::find(&repository.threads(&workspace), &terms, &context)
        });
        self.serve_from_files(tasks, |repository, ReadTurns { target, before, limit }, _| {
            thread_reading::turns(&repository.find(target)?, before, limit)
        });
        self.serve_from_files(tasks, |repository, ReadAppended(target, since), _| {
            thread_reading::appended(&repository.find(target)?, since)
        });
        self.serve_from_files(tasks, |repository, IsThreadAtRest(target, since), _| {
            thread_reading::is_at_rest(&repository.find(target)?, since)
        });
        self.serve_from_files(tasks, |repository, ReadThreadSettings(target), _| {
            let thread = repository.find(target)?;
            let agents = Assignment::after(&thread.read_recent()?).recipients();
            Ok(ThreadSettings { thread: thread.summary()?, agents, review: thread.is_reviewed() })
        });
        self.serve_from_files(tasks, |repository, SetReview(target, review), _| {
            repository.find(target)?.set_review(review)
        });
        self.serve_from_files(tasks, |repository, KeepUnsent(target, message), _| {
            jsonl::append(&repository.find(target)?.unsent, &[message])
        });
        self.serve_from_files(tasks, |repository, ListUnsent(target), _| {
            jsonl::read(&repository.find(target)?.unsent)
        });
        self.serve_from_files(tasks, |repository, TakeUnsent(target, id), _| {
            unsent::take(&repository.find(target)?.unsent, id)
        });
        tasks.serve(&self.repository, thread_actions::rename);
        tasks.serve(&self.repository, thread_actions::delete);
        tasks.serve(&self.repository, thread_actions::record_change);
        tasks.serve(&self.repository, thread_actions::compact);
        tasks.serve(&self.repository, rewind::fork);
        tasks.serve(&self.repository, rewind::rewind);
        tasks.serve(&self.background_turns, |background_turns, AwaitBackgroundTurns, context| {
            background_turns.wait_for_all(context)
        });
        tasks.spawn(self.background_turns.clone().accept_requests());
        tasks.serve(&self.repository, turn::add_note);
        tasks.serve(&self.repository, turn::assign);
        tasks.serve(&self.repository, turn::find_recipient);
        tasks.serve(&self.repository, turn::send_message);
        Ok(())
    }
}
