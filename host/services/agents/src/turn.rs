//! One turn: each recipient answers in order, and its run goes into the memory.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    Failure,
    agent::{AgentEvent, AgentReply, Answer, RunTurn, TurnMode},
    model::Usage,
    tool::ReadAgentsMd,
};

use crate::{
    agent::Agent,
    agent_loop::{AgentLoop, FinalReply},
    conversation::Conversation,
    goal_store::GoalStore,
    memory, planner,
    turn_context::TurnContext,
};

/// AGENTS.md goes with every request, so its size is bounded.
const MAX_AGENTS_MD_BYTES: usize = 32 << 10;

pub(crate) async fn run(home: Home, request: RunTurn, context: Context) -> Result<Answer, Failure> {
    let RunTurn {
        workspace,
        thread,
        mut opening,
        agents,
        model,
        text,
        summary,
        history,
        mode,
        options,
    } = request;
    let mut turn = TurnContext {
        home,
        workspace,
        thread,
        model,
        agents_md: None,
        options,
        context,
        sent_notices: Default::default(),
    };
    if !turn.is_unknown_speaker() {
        turn.agents_md = read_agents_md(&turn).await;
    }
    let turn = Arc::new(turn);

    // A goal has one owner.
    let count = if mode == TurnMode::Converse { agents.len() } else { 1 };
    // All are found before anything is stored, so that a wrong name costs nothing.
    let mut recipients = Vec::new();
    for name in agents.into_iter().take(count) {
        recipients.push((turn.definition(&name).await?, name));
    }
    let mut resumed = match &mode {
        TurnMode::Resume(id) => Some(GoalStore::new(&turn.home).resume(id.clone()).await?),
        _ => None,
    };

    let mut conversation = Conversation { summary, messages: history };
    let mut answer = None::<Answer>;
    let mut usage = Usage::default();
    for (definition, name) in recipients {
        let agent = Agent::new(&turn, name.clone(), definition, None).await?;
        let model = agent.model.clone();
        let budget = agent.budget.clone();
        if answer.is_none() {
            turn.begin(std::mem::take(&mut opening), &text, name, model).await?;
        } else {
            turn.context.publish(AgentEvent::SpeakerChanged { agent: name, model });
        }

        let mut agent_loop = AgentLoop::new(turn.clone(), agent, conversation);
        let (outcome, goal) = if mode == TurnMode::Converse {
            (agent_loop.run().await, None)
        } else {
            let plan_only = mode == TurnMode::PlanOnly;
            let (outcome, goal) =
                planner::run_goal(&mut agent_loop, &text, resumed.take(), plan_only).await?;
            (outcome, Some(goal))
        };
        if mode != TurnMode::PlanOnly {
            memory::record_run(&mut agent_loop, &text, &outcome, goal.as_ref()).await;
        }
        let FinalReply { text, truncated } = outcome?;
        let agent = agent_loop.agent.name.clone();
        if mode != TurnMode::PlanOnly {
            let agent = agent.clone();
            let text = text.clone();
            let caller = agent_loop.agent.caller(&turn);
            let small_model = agent_loop.agent.has_brief_prompt();
            turn.context.publish(AgentEvent::ResponseGenerated {
                agent,
                text,
                small_model,
                caller,
            });
        }

        usage += budget.usage();
        let earlier =
            answer.map_or_else(Vec::new, |Answer { agent, text, mut earlier, .. }| {
                earlier.push(AgentReply { agent, text });
                earlier
            });
        let plan = goal.and_then(|mut goal| goal.plans.pop()).map(|plan| plan.steps);
        let model = agent_loop.agent.model.model;
        answer = Some(Answer { agent, model, text, truncated, usage, earlier, plan });
        conversation = agent_loop.conversation;
    }
    answer.ok_or_else(|| Failure::failed("the message has no recipient"))
}

/// Reads AGENTS.md. A file that cannot be used is reported, and the turn goes on without it.
async fn read_agents_md(turn: &TurnContext) -> Option<String> {
    let request = ReadAgentsMd { folder: turn.options.folder.clone() };
    let mut text = turn.context.request(request).await.unwrap_or_else(|failure| {
        turn.notify(Failure::failed("AGENTS.md was left out").hint(failure).message);
        None
    })?;
    if text.len() > MAX_AGENTS_MD_BYTES {
        let limit = agentos_text::size(MAX_AGENTS_MD_BYTES as u64);
        turn.notify(format!("only the first {limit} of AGENTS.md are used"));
        agentos_text::shorten(&mut text, MAX_AGENTS_MD_BYTES);
    }
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
