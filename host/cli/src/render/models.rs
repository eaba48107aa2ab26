//! Who answers, where, and at what cost.

use agentos_protocol::{
    AgentName,
    model::{ModelInfo, Usage},
};

use crate::output::{CYAN, Stream};

/// Returns `[agent]`, to go before a text that begins with `start`. A Markdown block needs a line
/// of its own.
pub(crate) fn label(stream: Stream, agent: &AgentName, start: &str) -> String {
    let gap =
        if start.starts_with(['#', '|', '>']) || start.starts_with("``") { '\n' } else { ' ' };
    format!("{}{gap}", stream.paint(CYAN.bold(), &format!("[{agent}]")))
}

pub(crate) fn agent_line(agent: &AgentName, model: &ModelInfo) -> String {
    format!("{agent} · {} · {}", model.model, data_destination(model.remote.as_deref()))
}

pub(crate) fn data_destination(remote: Option<&str>) -> String {
    remote.map_or("text stays on this machine".to_owned(), |host| format!("text goes to {host}"))
}

/// Returns the line that ends a turn. Some servers count no tokens.
pub(crate) fn usage_line(model: &ModelInfo, usage: Usage) -> String {
    let tokens =
        if usage == Usage::default() { "tokens not reported".into() } else { tokens(usage) };
    let destination =
        model.remote.as_ref().map_or("on this machine".into(), |host| format!("at {host}"));
    format!("{} {destination} · {tokens}", model.model)
}

pub(crate) fn tokens(Usage { input_tokens, cached_tokens, output_tokens }: Usage) -> String {
    let cached = if cached_tokens > 0 { format!(" ({cached_tokens} cached)") } else { "".into() };
    format!("{input_tokens} tokens in{cached}, {output_tokens} out")
}
