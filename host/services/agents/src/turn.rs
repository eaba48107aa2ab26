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
    conversation::Conversation,
    goals::Goals,
    memory, planner,
    setting::Setting,
    work::{Reply, Work},
};

/// It goes with every request.
const LONGEST_GUIDANCE: usize = 32 << 10;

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
        approach,
        options,
    } = request;
    let (guidance, notices) = Default::default();
    let mut setting =
        Setting { home, workspace, thread, model, guidance, options, context, notices };
    if !setting.is_unknown_speaker() {
        setting.guidance = read_guidance(&setting).await;
    }
    let setting = Arc::new(setting);

    // A goal has one owner.
    let count = if approach == TurnMode::Converse { agents.len() } else { 1 };
    // All are found before anything is stored, so that a wrong name costs nothing.
    let mut recipients = Vec::new();
    for name in agents.into_iter().take(count) {
        recipients.push((setting.definition(&name).await?, name));
    }
    let mut resumed = match &approach {
        TurnMode::Resume(id) => Some(Goals::new(&setting.home).resume(id.clone()).await?),
        _ => None,
    };

    let mut conversation = Conversation { summary, messages: history, context: String::new() };
    let (mut answer, mut usage) = (None::<Answer>, Usage::default());
    for (definition, name) in recipients {
        let agent = Agent::new(&setting, name.clone(), definition, None).await?;
        let (model, budget) = (agent.model.clone(), agent.budget.clone());
        if answer.is_none() {
            setting.begin(std::mem::take(&mut opening), &text, name, model).await?;
        } else {
            setting.context.publish(AgentEvent::SpeakerChanged { agent: name, model });
        }

        let mut work = Work::new(setting.clone(), agent, conversation);
        let (outcome, goal) = if approach == TurnMode::Converse {
            (work.answer().await, None)
        } else {
            let only_plan = approach == TurnMode::PlanOnly;
            let (outcome, goal) =
                planner::pursue(&mut work, &text, resumed.take(), only_plan).await?;
            (outcome, Some(goal))
        };
        if approach != TurnMode::PlanOnly {
            memory::remember(&mut work, &text, &outcome, goal.as_ref()).await;
        }
        let (Reply { text, truncated }, agent) = (outcome?, work.agent.name.clone());
        if approach != TurnMode::PlanOnly {
            let (agent, text, caller) = (agent.clone(), text.clone(), work.agent.caller(&setting));
            setting.context.publish(AgentEvent::ResponseGenerated { agent, text, caller });
        }

        usage += budget.usage();
        let earlier =
            answer.map_or_else(Vec::new, |Answer { agent, text, mut earlier, .. }| {
                earlier.push(AgentReply { agent, text });
                earlier
            });
        let plan = goal.and_then(|mut goal| goal.plans.pop()).map(|plan| plan.steps);
        let model = work.agent.model.model;
        answer = Some(Answer { agent, model, text, truncated, usage, earlier, plan });
        conversation = work.conversation;
    }
    answer.ok_or_else(|| Failure::failed("the message has no recipient"))
}

/// A file that cannot be used is reported, and the turn goes on without it.
async fn read_guidance(setting: &Setting) -> Option<String> {
    let request = ReadAgentsMd { folder: setting.options.folder.clone() };
    let mut text = setting.context.request(request).await.unwrap_or_else(|failure| {
        setting.notify(Failure::failed("AGENTS.md was left out").hint(failure).message);
        None
    })?;
    if text.len() > LONGEST_GUIDANCE {
        let limit = agentos_text::size(LONGEST_GUIDANCE as u64);
        setting.notify(format!("only the first {limit} of AGENTS.md are used"));
        agentos_text::shorten(&mut text, LONGEST_GUIDANCE);
    }
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
