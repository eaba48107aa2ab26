//! Holds the start of a reply to either a tool call or an answer.
//!
//! A model may begin a call in the form that it was trained on, or as prose. Such a start is taken
//! back and replaced by the opening tag, after which the grammar takes over.

use serde_json::Value;

use super::{ChatModel, Prompt, sampler, tool_call_parser::OPEN_TAG};
use crate::{decoder::KvCache, error::Result};

/// The marks with which models begin a call.
const CALL_MARKS: [&str; 5] =
    ["<tool_", "```tool_", "<|python_tag|>", "<|tool_call|>", "[TOOL_CALLS]"];
/// These begin a call only if a tool's name follows, since an answer may be JSON too.
const JSON_OPENINGS: [&str; 3] = ["{", "[{", "```json\n{"];
/// A reply that is still blank after this many tokens begins no call.
const MAX_OPENING_TOKENS: usize = 32;

impl ChatModel {
    /// Returns the reply's first tokens. The cache gets all of them that it took to decide.
    pub(super) fn open_reply(
        &self,
        prompt: &Prompt,
        first_logits: &[f32],
        cache: &mut KvCache,
    ) -> Result<Vec<u32>> {
        let openings = call_openings(&prompt.tools);
        let start = cache.tokens().len();
        let mut banned = Vec::new();
        let mut tokens = Vec::new();
        let mut logits = first_logits.to_vec();
        loop {
            let allowed = |token| {
                let is_banned = tokens.is_empty() && banned.contains(&token);
                !is_banned && !self.vocabulary.token_bytes(token).is_empty()
            };
            let Some(token) =
                sampler::sample(&logits, allowed, prompt.temperature, fastrand::f64())
            else {
                return Ok(tokens);
            };
            tokens.push(token);
            let written = self.vocabulary.text(&tokens);
            let written = written.trim_start();
            if openings.iter().any(|opening| written.starts_with(opening)) {
                cache.truncate(start);
                if !prompt.answer_only {
                    return self.vocabulary.encode(OPEN_TAG);
                }
                banned.push(tokens[0]);
                tokens.clear();
                logits = first_logits.to_vec();
            } else if openings.iter().any(|opening| opening.starts_with(written))
                && !self.vocabulary.is_control(token)
                && tokens.len() < MAX_OPENING_TOKENS
            {
                logits = self.decoder.next_logits(&[token], cache)?;
            } else {
                return Ok(tokens);
            }
        }
    }
}

fn call_openings(tools: &[Value]) -> Vec<String> {
    let names = tools.iter().filter_map(|tool| tool["function"]["name"].as_str());
    let by_name = names.flat_map(|name| {
        let as_json = JSON_OPENINGS.map(|opening| format!(r#"{opening}"name": "{name}""#));
        as_json.into_iter().chain([format!("{name}("), format!("{name} {{")])
    });
    let marks = CALL_MARKS.into_iter().filter(|_| !tools.is_empty());
    marks.map(str::to_owned).chain(by_name).collect()
}
