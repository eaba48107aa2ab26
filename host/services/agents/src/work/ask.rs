//! Every request to a model: within the budget, fitted to the window, and with the fallback.

use agentos_bus::Subscription;
use agentos_protocol::{
    Code, Failure, Notification,
    agent::AgentEvent,
    message::{Message, Part, text_in},
    model::{Complete, Completion, ModelEvent, Usage},
    tool::ToolInfo,
};

use super::Work;
use crate::{
    agent::Agent,
    budget::Claim,
    window::{self, Fitted},
};

pub(crate) struct Question {
    pub(crate) instructions: String,
    pub(crate) messages: Vec<Message>,
    pub(crate) tools: Vec<ToolInfo>,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A step whose text streams to the person.
    Reply,
    QuietStep,
    /// It takes tokens and time, but no step.
    Chore,
}

impl Work {
    pub(crate) async fn ask(&mut self, question: &Question) -> Result<Completion, Failure> {
        self.setting.check_cancelled()?;
        let overhead = window::overhead(&question.instructions, &question.tools);
        let fitted = self.fit(question, overhead)?;
        let claim = Claim {
            steps: (question.purpose != Purpose::Chore).into(),
            tokens: window::tokens(overhead + window::size(&fitted.messages)),
        };
        self.agent.budget.claim(claim)?;
        let outcome = self.ask_or_fall_back(question, fitted, overhead).await;
        let usage = outcome.as_ref().map_or(Usage::default(), |completion| completion.usage);
        let tokens = match (&outcome, usage.input_tokens.saturating_add(usage.output_tokens)) {
            (Ok(Completion { parts, .. }), 0) => {
                claim.tokens + window::tokens(serde_json::json!(parts).to_string().len())
            }
            (_, reported) => reported,
        };
        self.agent.budget.settle(claim, tokens, usage);
        outcome
    }

    /// Asks for a piece of writing about `text`.
    pub(crate) async fn chore(
        &mut self,
        instructions: &str,
        text: String,
    ) -> Result<String, Failure> {
        let question = Question {
            instructions: instructions.to_owned(),
            messages: vec![Message::user(text)],
            tools: Vec::new(),
            purpose: Purpose::Chore,
        };
        match text_in(&self.ask(&question).await?.parts).trim() {
            "" => Err(Failure::failed(format!("{} gave an empty reply", self.agent.model.model))),
            text => Ok(text.to_owned()),
        }
    }

    /// The bytes that are left for messages.
    pub(super) fn room(&self, overhead: usize) -> usize {
        window::room(&self.agent.model, overhead).min(self.agent.room)
    }

    fn fit(&self, question: &Question, overhead: usize) -> Result<Fitted, Failure> {
        window::fit(&question.messages, self.room(overhead))
            .ok_or_else(|| window::too_small(&self.agent.model))
    }

    async fn ask_or_fall_back(
        &mut self,
        question: &Question,
        fitted: Fitted,
        overhead: usize,
    ) -> Result<Completion, Failure> {
        let failure = match self.ask_until_it_fits(question, fitted).await {
            Ok(completion) => return Ok(completion),
            Err(failure) => failure,
        };
        let (Agent { name, model, fallback, room, .. }, context) =
            (&mut self.agent, &self.setting.context);
        (*model, *room) = (fallback.after(failure, Some(&model.model), context).await?, usize::MAX);
        if self.call.is_none() {
            context.publish(AgentEvent::ModelChanged { agent: name.clone(), model: model.clone() });
        }
        self.ask_until_it_fits(question, self.fit(question, overhead)?).await
    }

    async fn ask_until_it_fits(
        &mut self,
        question: &Question,
        mut fitted: Fitted,
    ) -> Result<Completion, Failure> {
        loop {
            let failure = match self.send(question, &fitted).await {
                Err(failure) if failure.code == Code::LIMIT => failure,
                other => return other,
            };
            // Sizes are only estimated, and digits or base64 take several times as many tokens.
            self.agent.room = window::size(&fitted.messages) * 2 / 3;
            fitted = window::fit(&question.messages, self.agent.room).ok_or(failure)?;
        }
    }

    async fn send(&mut self, question: &Question, fitted: &Fitted) -> Result<Completion, Failure> {
        let (model, setting) = (self.agent.model.clone(), &self.setting);
        let window = format!("the {} tokens that {} takes", model.context_tokens, model.model);
        if fitted.shortened && question.purpose != Purpose::Chore {
            setting.notify(format!("a long input or result was shortened to fit {window}"));
        }
        if fitted.dropped {
            setting.notify(format!("older messages were left out to fit {window}"));
        }

        let request = Complete {
            model,
            instructions: question.instructions.clone(),
            messages: fitted.messages.clone(),
            tools: question.tools.clone(),
            temperature: self.agent.definition.temperature,
        };
        if question.purpose != Purpose::Reply {
            return setting.context.in_new_scope().request(request).await;
        }
        let events = setting.context.subscribe();
        let completion = setting.context.request(request).await;
        if completion.as_ref().is_err_and(|failure| failure.code == Code::CANCELLED) {
            // The user has read it, and their next message may well refer to it.
            let text = streamed_text(events);
            if !text.trim().is_empty() {
                let text = format!("{text}\n\n[This reply was stopped.]");
                self.say(vec![Part::Text { text }]).await?;
            }
        }
        completion
    }
}

fn streamed_text(mut events: Subscription) -> String {
    let mut streamed = String::new();
    while let Some(event) = events.try_next() {
        match &event.body {
            Notification::Model(ModelEvent::Text { text }) => streamed.push_str(text),
            Notification::Model(ModelEvent::Retrying { .. }) => streamed.clear(),
            _ => {}
        }
    }
    streamed
}
