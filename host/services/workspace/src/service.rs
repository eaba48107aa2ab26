//! Connects requests to the repositories.

use std::sync::Arc;

use agentos_bus::{Bus, Context, Service, Tasks};
use agentos_home::Home;
use agentos_protocol::{
    Failure, Request,
    workspace::{
        AwaitBackgroundTurns, CreateThread, CreateWorkspace, LatestThread, ListThreads,
        ListWorkspaces, ReadThread, ResolveLocation, SwitchWorkspace, WorkspaceEvent,
    },
};

use crate::{blocking, errands::Errands, turn, workspaces::Repository};

/// The service that keeps workspaces and threads, and hands each message to its agents.
pub struct Workspaces {
    repository: Arc<Repository>,
    errands: Arc<Errands>,
}

impl Workspaces {
    /// From now on it misses no plugin's request for an agent, though it has yet to start.
    pub fn new(bus: &Bus, home: &Home) -> Self {
        let repository = Arc::new(Repository::new(home.workspaces()));
        Self { repository, errands: Errands::new(bus, home).into() }
    }

    fn serve_from_files<R: Request>(
        &self,
        tasks: &mut Tasks,
        handler: fn(&Repository, R, Context) -> Result<R::Reply, Failure>,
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
        self.serve_from_files(tasks, |repository, SwitchWorkspace { name }, _| {
            repository.switch(name)
        });
        self.serve_from_files(tasks, |repository, ResolveLocation { folder, named }, _| {
            repository.locate(&folder, named)
        });
        self.serve_from_files(tasks, |repository, CreateThread { place, title }, context| {
            let created = repository.threads(&place.workspace).create(title, &place.folder)?;
            let thread = created.id.clone();
            context.publish(WorkspaceEvent::ThreadCreated { workspace: place.workspace, thread });
            Ok(created)
        });
        self.serve_from_files(tasks, |repository, ListThreads { workspace }, _| {
            repository.threads(&workspace).list()
        });
        self.serve_from_files(tasks, |repository, LatestThread { place }, _| {
            repository.threads(&place.workspace).latest(&place.folder)
        });
        self.serve_from_files(tasks, |repository, ReadThread { workspace, thread }, _| {
            repository.threads(&workspace).find(thread)?.read()
        });
        tasks
            .serve(&self.errands, |errands, AwaitBackgroundTurns, context| errands.finish(context));
        tasks.spawn(self.errands.clone().take_requests());
        tasks.serve(&self.repository, turn::add_note);
        tasks.serve(&self.repository, turn::assign);
        tasks.serve(&self.repository, turn::find_recipient);
        tasks.serve(&self.repository, turn::send_message);
        Ok(())
    }
}
