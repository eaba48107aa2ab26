//! Every request to a model: within the budget, fitted to the window, and with the fallback.

use agentos_bus::Subscription;
use agentos_protocol::{
    Code, Failure, Notification,
    agent::AgentEvent,
    message::{Message, Part, text_in},
    model::{Complete, Completion, ModelEvent, Usage},
    tool::ToolInfo,
};

use super::AgentLoop;
use crate::{
    agent::Agent,
    budget::Reservation,
    context_window::{self, FittedHistory},
};

/// The fields but `kind` are those of [`Complete`].
#[derive(Default)]
pub(crate) struct Prompt {
    pub(crate) instructions: String,
    pub(crate) setting: String,
    pub(crate) examples: Vec<Message>,
    pub(crate) messages: Vec<Message>,
    pub(crate) tools: Vec<ToolInfo>,
    pub(crate) recalled_tools: Vec<ToolInfo>,
    pub(crate) answer_only: bool,
    pub(crate) kind: RequestKind,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum RequestKind {
    /// A step whose text streams to the person.
    StreamedStep,
    SilentStep,
    /// A request that takes tokens and time, but no step.
    #[default]
    Auxiliary,
}

impl AgentLoop {
    pub(crate) async fn complete(&mut self, prompt: &Prompt) -> Result<Completion, Failure> {
        self.turn.check_cancelled()?;
        let overhead = context_window::overhead(&prompt.instructions, &prompt.tools)
            + prompt.setting.len()
            + context_window::size(&prompt.examples);
        let fitted = self.fit(prompt, overhead)?;
        let reservation = Reservation {
            steps: (prompt.kind != RequestKind::Auxiliary).into(),
            tokens: context_window::tokens(overhead + context_window::size(&fitted.messages)),
        };
        self.agent.budget.reserve(reservation)?;
        let outcome = self.complete_with_fallback(prompt, fitted, overhead).await;
        let usage = outcome.as_ref().map_or(Usage::default(), |completion| completion.usage);
        let tokens = match (&outcome, usage.input_tokens.saturating_add(usage.output_tokens)) {
            (Ok(Completion { parts, .. }), 0) => {
                reservation.tokens
                    + context_window::tokens(serde_json::json!(parts).to_string().len())
            }
            (_, reported) => reported,
        };
        self.agent.budget.settle(reservation, tokens, usage);
        if prompt.kind == RequestKind::StreamedStep && outcome.is_ok() {
            self.context_tokens = Some(tokens);
        }
        outcome
    }

    /// Asks the model to write about `text`, as for a summary or a reflection.
    pub(crate) async fn generate_text(
        &mut self,
        instructions: &str,
        text: String,
    ) -> Result<String, Failure> {
        let prompt = Prompt {
            instructions: instructions.to_owned(),
            messages: vec![Message::user(text)],
            ..Prompt::default()
        };
        match text_in(&self.complete(&prompt).await?.parts).trim() {
            "" => Err(Failure::failed(format!("{} gave an empty reply", self.agent.model.model))),
            text => Ok(text.to_owned()),
        }
    }

    /// Returns the bytes that are left for messages.
    pub(super) fn history_limit(&self, overhead: usize) -> usize {
        context_window::history_limit(&self.agent.model, overhead).min(self.agent.max_history_bytes)
    }

    fn fit(&self, prompt: &Prompt, overhead: usize) -> Result<FittedHistory, Failure> {
        context_window::fit(&prompt.messages, self.history_limit(overhead))
            .ok_or_else(|| context_window::too_small(&self.agent.model))
    }

    async fn complete_with_fallback(
        &mut self,
        prompt: &Prompt,
        fitted: FittedHistory,
        overhead: usize,
    ) -> Result<Completion, Failure> {
        let failure = match self.complete_with_truncation(prompt, fitted).await {
            Ok(completion) => return Ok(completion),
            Err(failure) => failure,
        };
        let Agent { name, model, fallback, max_history_bytes, .. } = &mut self.agent;
        let context = &self.turn.context;
        *model = fallback.after(failure, Some(&model.model), context).await?;
        *max_history_bytes = usize::MAX;
        if self.parent_call.is_none() {
            context.publish(AgentEvent::ModelChanged { agent: name.clone(), model: model.clone() });
        }
        self.complete_with_truncation(prompt, self.fit(prompt, overhead)?).await
    }

    async fn complete_with_truncation(
        &mut self,
        prompt: &Prompt,
        mut fitted: FittedHistory,
    ) -> Result<Completion, Failure> {
        loop {
            let failure = match self.send(prompt, &fitted).await {
                Err(failure) if failure.code == Code::LIMIT => failure,
                other => return other,
            };
            // Sizes are only estimated, and digits or base64 take several times as many tokens.
            self.agent.max_history_bytes = context_window::size(&fitted.messages) * 2 / 3;
            fitted = context_window::fit(&prompt.messages, self.agent.max_history_bytes)
                .ok_or(failure)?;
        }
    }

    async fn send(
        &mut self,
        prompt: &Prompt,
        fitted: &FittedHistory,
    ) -> Result<Completion, Failure> {
        let model = self.agent.model.clone();
        let turn = &self.turn;
        let limit = format!("the {} tokens that {} takes", model.context_tokens, model.model);
        if fitted.shortened && prompt.kind != RequestKind::Auxiliary {
            turn.notify(format!("a long input or result was shortened to fit {limit}"));
        }
        if fitted.dropped {
            turn.notify(format!("older messages were left out to fit {limit}"));
        }

        let request = Complete {
            model,
            instructions: prompt.instructions.clone(),
            setting: prompt.setting.clone(),
            examples: prompt.examples.clone(),
            messages: fitted.messages.clone(),
            tools: prompt.tools.clone(),
            recalled_tools: prompt.recalled_tools.clone(),
            answer_only: prompt.answer_only,
            // A small model that is to copy names and follow examples can afford no chance.
            temperature: (self.agent.definition.temperature)
                .or((!prompt.examples.is_empty()).then_some(0.0)),
        };
        if prompt.kind != RequestKind::StreamedStep {
            return turn.context.in_new_scope().request(request).await;
        }
        let events = turn.context.subscribe();
        let completion = turn.context.request(request).await;
        if completion.as_ref().is_err_and(|failure| failure.code == Code::CANCELLED) {
            // The user has read it, and their next message may well refer to it.
            let text = streamed_text(events);
            if !text.trim().is_empty() {
                let text = format!("{text}\n\n[This reply was stopped.]");
                self.store_reply(vec![Part::Text { text }]).await?;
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
            Notification::Model(ModelEvent::Retrying { .. } | ModelEvent::TextWithdrawn) => {
                streamed.clear()
            }
            _ => {}
        }
    }
    streamed
}
