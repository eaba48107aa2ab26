//! The three kinds of span, and the attributes that the conventions give each.

use std::ops::Deref;

use agentos_protocol::{
    AgentName, Failure, ThreadId,
    message::calls_in,
    model::{Complete, Completion, Usage},
    tool::{ToolCall, ToolOutput},
};
use opentelemetry::{
    Array, Context, KeyValue, Value,
    trace::{SpanKind, TraceContextExt},
};

use crate::{Span, content};

/// The span of a turn, or of a worker's task.
pub struct AgentSpan(Span);

impl AgentSpan {
    /// Starts the span `invoke_agent AGENT`.
    pub fn start(agent: &AgentName, thread: &ThreadId, is_dry_run: bool, message: &str) -> Self {
        let span =
            Span::start("invoke_agent", SpanKind::Internal, "gen_ai.agent.name", agent.as_str());
        span.set(|| {
            [
                KeyValue::new("gen_ai.conversation.id", thread.to_string()),
                KeyValue::new("agentos.dry_run", is_dry_run),
            ]
        });
        span.set_content(|mask| [content::user_text(message, mask)]);
        Self(span)
    }

    /// Ends the span with the agent's last reply, and the tokens of all its requests.
    pub fn end(self, outcome: Result<&str, &Failure>, usage: Usage) {
        self.0.set(|| usage_attributes(usage));
        self.0.set_content(|mask| outcome.ok().map(|text| content::answer(text, mask)));
        self.0.end(outcome.err());
    }
}

/// The span of one request to a model, with its retries.
pub struct ModelSpan(Span);

impl ModelSpan {
    /// Starts the span `chat MODEL`.
    pub fn start(request: &Complete) -> Self {
        let name = &request.model.model;
        let (provider, model) = name.split_once('/').unwrap_or(("", name));
        let host = request.model.remote.as_ref();
        let kind = if provider == "local" { SpanKind::Internal } else { SpanKind::Client };
        let span = Span::start("chat", kind, "gen_ai.request.model", model);
        span.set(|| {
            [
                Some(KeyValue::new("gen_ai.provider.name", provider_name(provider).to_owned())),
                host.map(|host| KeyValue::new("server.address", host.clone())),
                request.temperature.map(|it| KeyValue::new("gen_ai.request.temperature", it)),
            ]
            .into_iter()
            .flatten()
        });
        span.set_content(|mask| content::request(request, mask));
        Self(span)
    }

    /// Ends the span with the reply's tokens, and why it stopped.
    pub fn end(self, outcome: &Result<Completion, Failure>) {
        if let Ok(completion) = outcome {
            let reason = match completion {
                Completion { truncated: true, .. } => "length",
                Completion { parts, .. } if calls_in(parts).next().is_some() => "tool_call",
                _ => "stop",
            };
            self.0.set(|| {
                let reasons = Value::Array(Array::String(vec![reason.into()]));
                let reasons = KeyValue::new("gen_ai.response.finish_reasons", reasons);
                usage_attributes(completion.usage).into_iter().chain([reasons])
            });
            self.0.set_content(|mask| [content::reply(&completion.parts, reason, mask)]);
        }
        self.0.end(outcome.as_ref().err());
    }
}

/// The span of a tool call, with its waits for a slot and for approval.
pub struct ToolSpan(Span);

impl ToolSpan {
    /// Starts the span `execute_tool TOOL`.
    pub fn start(call: &ToolCall) -> Self {
        let span =
            Span::start("execute_tool", SpanKind::Internal, "gen_ai.tool.name", call.tool.as_str());
        span.set(|| {
            [
                KeyValue::new("gen_ai.tool.call.id", call.id.to_string()),
                KeyValue::new("gen_ai.tool.type", "function"),
            ]
        });
        span.set_content(|mask| {
            let arguments = content::arguments(&call.arguments, mask);
            [KeyValue::new("gen_ai.tool.call.arguments", arguments.to_string())]
        });
        Self(span)
    }

    /// Works like [`Self::start`] inside another span, and otherwise records nothing.
    pub fn start_nested(call: &ToolCall) -> Self {
        match Context::map_current(TraceContextExt::has_active_span) {
            true => Self::start(call),
            false => Self(Span::default()),
        }
    }

    /// Ends the span with the call's result, and the number of files that it changed.
    pub fn end(self, outcome: Result<&ToolOutput, &Failure>, changed_files: usize) {
        self.0.set(|| [KeyValue::new("agentos.changed_files", changed_files as i64)]);
        self.0.set_content(|mask| {
            let text = outcome.ok().map(|output| content::text(&output.text(), mask));
            text.map(|text| KeyValue::new("gen_ai.tool.call.result", text))
        });
        self.0.end(outcome.err());
    }
}

macro_rules! deref_to_span {
    ($($kind:ty),*) => {$(
        impl Deref for $kind {
            type Target = Span;

            fn deref(&self) -> &Span {
                &self.0
            }
        }
    )*};
}

deref_to_span!(AgentSpan, ModelSpan, ToolSpan);

fn usage_attributes(usage: Usage) -> [KeyValue; 3] {
    [
        ("gen_ai.usage.input_tokens", usage.input_tokens),
        ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
    ]
    .map(|(key, tokens)| KeyValue::new(key, i64::try_from(tokens).unwrap_or(i64::MAX)))
}

/// Returns the conventions' name for a provider, where it differs from ours.
fn provider_name(provider: &str) -> &str {
    match provider {
        "gemini" => "gcp.gemini",
        "mistral" => "mistral_ai",
        other => other,
    }
}
