//! One turn: each recipient answers in order, and its run goes into the memory.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    Failure,
    agent::{AgentEvent, AgentReply, Answer, CompactHistory, RunTurn, TurnMode},
    policy::AgentPolicy,
    thread_actions::ThreadRef,
    turn_settings::TurnSettings,
};
use agentos_traces::AgentSpan;

use crate::{
    agent::Agent,
    agent_loop::{AgentLoop, AnswerSchema, FinalReply, recall_loaded},
    agents_md,
    budget::Budget,
    conversation::Conversation,
    goal_store::{GoalStore, LockedGoal},
    memory, planner,
    skills::TurnSkills,
    turn_context::TurnContext,
};

/// What each recipient of a message is to do.
struct Assignment {
    text: String,
    mode: TurnMode,
    schema: Option<AnswerSchema>,
    resumed: Option<LockedGoal>,
}

pub(crate) async fn run(home: Home, request: RunTurn, context: Context) -> Result<Answer, Failure> {
    let RunTurn { agents, thread, options, text, settings, .. } = &request;
    let agent = agents.first().cloned().unwrap_or_default();
    let span = AgentSpan::start(&agent, thread, options.dry_run.is_some(), text);
    let budget = Budget::for_turn(settings.budget);
    let outcome = span.enclose(answer_in_order(home, request, budget.clone(), context)).await;
    span.end(outcome.as_ref().map(|answer| answer.text.as_str()), budget.usage());
    outcome
}

async fn answer_in_order(
    home: Home,
    request: RunTurn,
    budget: Arc<Budget>,
    context: Context,
) -> Result<Answer, Failure> {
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
        mut options,
        settings,
    } = request;
    let schema = settings.schema.clone().map(AnswerSchema::new).transpose()?;
    if settings.tools.is_some() {
        options
            .limits
            .push(AgentPolicy { tools: settings.tools.clone(), ..AgentPolicy::default() });
    }
    let thread = ThreadRef { workspace, thread };
    let turn = TurnContext::new(home, thread, model, options, settings, budget, context);
    let turn = open(turn).await?;

    // A goal has one owner.
    let count = if mode == TurnMode::Converse { agents.len() } else { 1 };
    // All are found before anything is stored, so that a wrong name costs nothing.
    let mut recipients = Vec::new();
    for name in agents.into_iter().take(count) {
        recipients.push((turn.definition(&name).await?, name));
    }
    let resumed = match &mode {
        TurnMode::Resume(id) => Some(GoalStore::new(&turn.home).resume(id.clone()).await?),
        _ => None,
    };

    recall_loaded(&turn.skills, &history);
    let mut assignment = Assignment { text, mode, schema, resumed };
    let mut conversation = Conversation { summary, messages: history };
    let mut outcome = Err(Failure::failed("the message has no recipient"));
    let mut context_tokens = None;
    for (position, (definition, name)) in recipients.into_iter().enumerate() {
        let agent = match Agent::new(&turn, name.clone(), definition, None).await {
            Err(failure) if position > 0 => {
                outcome = Err(failure);
                break;
            }
            agent => agent?,
        };
        let model = agent.model.clone();
        if position == 0 {
            turn.begin(std::mem::take(&mut opening), &assignment.text, name, model).await?;
        } else {
            turn.context.publish(AgentEvent::SpeakerChanged { agent: name, model });
        }
        let mut agent_loop = AgentLoop::new(turn.clone(), agent, conversation);
        let earlier = outcome.map_or(Vec::new(), |Answer { agent, text, mut earlier, .. }| {
            earlier.push(AgentReply { agent, text });
            earlier
        });
        outcome = answer(&mut agent_loop, &mut assignment).await.map(|it| Answer { earlier, ..it });
        context_tokens = agent_loop.context_tokens.or(context_tokens);
        conversation = agent_loop.conversation;
        if outcome.is_err() {
            break;
        }
    }
    let stored = turn.store_usage(context_tokens).await;
    outcome.and_then(|answer| stored.map(|()| answer))
}

/// Replaces a thread's whole history with a summary, at the person's request.
pub(crate) async fn compact(
    home: Home,
    request: CompactHistory,
    context: Context,
) -> Result<String, Failure> {
    let CompactHistory { thread, choice, summary, history, focus, options } = request;
    let settings = TurnSettings::default();
    let budget = Budget::for_turn(settings.budget);
    let turn = TurnContext::new(home, thread, choice.model, options, settings, budget, context);
    let turn = open(turn).await?;
    let name = choice.agent.unwrap_or_default();
    let agent = Agent::new(&turn, name.clone(), turn.definition(&name).await?, None).await?;
    let mut agent_loop =
        AgentLoop::new(turn.clone(), agent, Conversation { summary, messages: history });
    let summary = agent_loop.compact_all(&focus).await?;
    turn.store_usage(agent_loop.context_tokens).await?;
    Ok(summary)
}

async fn open(mut turn: TurnContext) -> Result<Arc<TurnContext>, Failure> {
    if !turn.is_unknown_speaker() {
        turn.agents_md = agents_md::paragraphs(&turn).await?;
        turn.skills = TurnSkills::find(&turn.home, &turn.options.folder, &turn.context).await?;
    }
    Ok(Arc::new(turn))
}

/// Gets one recipient's answer.
async fn answer(
    agent_loop: &mut AgentLoop,
    assignment: &mut Assignment,
) -> Result<Answer, Failure> {
    let Assignment { text: message, mode, schema, resumed } = assignment;
    let turn = agent_loop.turn.clone();
    let plan_only = *mode == TurnMode::PlanOnly;
    let (mut outcome, goal) = if *mode == TurnMode::Converse {
        (agent_loop.run().await, None)
    } else {
        let (outcome, goal) =
            planner::run_goal(agent_loop, message, resumed.take(), plan_only).await?;
        (outcome, Some(goal))
    };
    let mut data = None;
    if let (Some(schema), Ok(reply)) = (schema, &outcome) {
        outcome = agent_loop
            .conform(schema, &reply.text)
            .await
            .map(|value| FinalReply { text: data.insert(value).to_string(), truncated: false });
    }
    let is_remembered = !plan_only && !turn.settings.is_ephemeral;
    if is_remembered {
        memory::record_run(agent_loop, message, &outcome, goal.as_ref()).await;
    }
    let FinalReply { text, truncated } = outcome?;
    let agent = &agent_loop.agent;
    if is_remembered {
        turn.context.publish(AgentEvent::ResponseGenerated {
            agent: agent.name.clone(),
            text: text.clone(),
            small_model: agent.has_brief_prompt(),
            caller: agent.caller(&turn),
        });
    }
    Ok(Answer {
        agent: agent.name.clone(),
        model: agent.model.model.clone(),
        text,
        truncated,
        usage: turn.budget.usage(),
        earlier: Vec::new(),
        plan: goal.and_then(|mut goal| goal.plans.pop()).map(|plan| plan.steps),
        data,
    })
}
