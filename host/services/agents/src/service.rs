//! Connects requests to the repositories and to turns.

use std::sync::Arc;

use agentos_bus::{Context, Service, Tasks};
use agentos_home::Home;
use agentos_protocol::{
    AgentName, Failure, Request,
    agent::{AgentInfo, ListAgentTools, ResolveAgent},
    agent_files::{CheckAgent, ListAgents, LoadAgent, RemoveAgent},
    goal::{CancelGoal, ListGoals, ReadGoal},
    memory::QueryMemory,
    thread_actions::ForgetThread,
    tool::Caller,
};

use crate::{
    agent::{agent_policy, resolve_model},
    agent_loop::ToolSet,
    agent_store::AgentStore,
    blocking,
    definition::Definition,
    goal_store::GoalStore,
    memory::{MemoryStore, RunFilter},
    skills::TurnSkills,
    suggest, turn,
};

/// The service that runs turns, and keeps the agents, their goals and their memory.
pub struct Agents {
    home: Home,
}

impl Agents {
    /// Creates the service. It reads nothing yet, since the files are read for each request.
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone() }
    }

    async fn definition(&self, name: &AgentName, context: &Context) -> Result<Definition, Failure> {
        let store = AgentStore::new(&self.home);
        let wanted = name.clone();
        let found = blocking(move || store.find(&wanted)).await?;
        found.warning(name).into_iter().for_each(|text| context.notify(text));
        Ok(found.definition)
    }

    fn serve_from_files<R: Request>(
        self: &Arc<Self>,
        tasks: &mut Tasks,
        handler: fn(&Home, R, Context) -> Result<R::Reply, Failure>,
    ) {
        tasks.serve(self, move |this, request, context| {
            blocking(move || handler(&this.home, request, context))
        });
    }
}

#[async_trait::async_trait]
impl Service for Agents {
    fn name(&self) -> &'static str {
        "agents"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        tasks.serve(&self, |this, ResolveAgent(choice, approvals), context| async move {
            let name = choice.agent.unwrap_or_default();
            let wanted = choice.model.or(this.definition(&name, &context).await?.model);
            let (model, _) = resolve_model(&this.home, wanted, approvals, &context).await?;
            Ok(AgentInfo { name, model })
        });
        tasks.serve(&self, |this, ListAgentTools(name), context| async move {
            let definition = this.definition(&name, &context).await?;
            let limits = vec![agent_policy(&name, &definition)];
            let caller = Caller { agent: Some(name), limits, ..Caller::default() };
            let skills = TurnSkills::default();
            Ok(ToolSet::list(&definition, caller, 0, &skills, &this.home, &context)
                .await?
                .available)
        });
        tasks.serve(&self, |this, request, context| turn::run(this.home.clone(), request, context));
        tasks.serve(&self, |this, request, context| {
            turn::compact(this.home.clone(), request, context)
        });
        tasks.serve(&self, |_, request, context| suggest::command(request, context));

        self.serve_from_files(tasks, |home, ListAgents(name), _| AgentStore::new(home).list(name));
        self.serve_from_files(tasks, |home, request: LoadAgent, _| {
            AgentStore::new(home).load(request)
        });
        self.serve_from_files(tasks, |_, CheckAgent { source, text }, _| {
            agentos_home::yaml::parse::<Definition>(&text, &source).map(drop)
        });
        self.serve_from_files(tasks, |home, RemoveAgent(name), _| {
            AgentStore::new(home).remove(&name)
        });
        self.serve_from_files(tasks, |home, ListGoals { workspace }, context| {
            let report = |it: Failure| context.notify(it.message);
            GoalStore::new(home).list(&workspace, report)
        });
        self.serve_from_files(tasks, |home, ReadGoal(id), _| GoalStore::new(home).read(id));
        self.serve_from_files(tasks, |home, CancelGoal(id), _| GoalStore::new(home).cancel(id));
        self.serve_from_files(tasks, |home, ForgetThread(target), _| {
            MemoryStore::new(home, &target.workspace).forget(&target.thread)?;
            GoalStore::new(home).delete_those_of(&target)
        });
        self.serve_from_files(tasks, |home, QueryMemory { workspace, text, limit }, _| {
            Ok(MemoryStore::new(home, &workspace)
                .query(&text, &RunFilter::default())?
                .into_iter()
                .take(limit)
                .collect())
        });
        Ok(())
    }
}
