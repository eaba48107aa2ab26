//! Generates a reply, a token at a time.

use agentos_protocol::{Failure, model::Usage};
use llguidance::Matcher;
use serde_json::Value;

use super::{
    ChatModel, Generation, Progress, ProgressCallback, Prompt, grammar::GrammarFactory, sampler,
    tool_call_parser::ToolCallParser,
};
use crate::{decoder::KvCache, error::Result};

/// A reply is cut short once this many tokens have only repeated a run of at most half as many.
const MAX_REPEATING_TOKENS: usize = 256;

impl ChatModel {
    /// `logits` are those for the token after the prompt.
    pub(super) fn decode(
        &self,
        prompt: &Prompt,
        logits: &[f32],
        usage: Usage,
        cache: &mut KvCache,
        report: ProgressCallback,
    ) -> Result<Generation> {
        let mut generation = Generation { usage, truncated: true, calls: Vec::new() };
        let mut parser = ToolCallParser::default();
        let mut call = None::<Matcher>;
        let start = cache.tokens().len();
        // A small model can run on for ever, and the next step needs room too.
        let max_tokens = (self.context_tokens - start).min(self.context_tokens / 2);
        let mut tokens = self.open_reply(prompt, logits, cache)?;
        for index in 0..max_tokens {
            if index == tokens.len() && index > 0 {
                let unread = &tokens[cache.tokens().len() - start..];
                let logits = self.decoder.next_logits(unread, cache)?;
                tokens.extend(self.sample(prompt, logits, &tokens, call.as_mut())?);
            }
            let token = tokens.get(index).copied();
            let Some(token) = token.filter(|token| !self.vocabulary.is_control(*token)) else {
                generation.truncated = call.is_some();
                break;
            };
            generation.usage.output_tokens += 1;
            parser.push(self.vocabulary.token_bytes(token));
            let text = if let Some(matcher) = &mut call {
                matcher.consume_token(token).map_err(grammar_failure)?;
                if matcher.is_stopped() {
                    generation.calls.push(parser.end_call());
                    call = None;
                }
                String::new()
            } else {
                call = self.open_call(&parser, &prompt.tools)?;
                if call.is_some() { parser.begin_call() } else { parser.take_stable_text() }
            };
            report(Progress::Token(&text))?;
            if call.is_some() && prompt.answer_only {
                return Ok(Generation { truncated: false, ..generation });
            }
            if is_repeating(&tokens[..=index]) {
                break;
            }
        }
        match call {
            Some(_) => generation.calls.push(parser.end_call()),
            None => report(Progress::Token(&parser.flush()))?,
        }
        Ok(generation)
    }

    fn sample(
        &self,
        prompt: &Prompt,
        mut logits: Vec<f32>,
        written: &[u32],
        call: Option<&mut Matcher>,
    ) -> Result<Option<u32>> {
        let mask = call.map(Matcher::compute_mask).transpose().map_err(grammar_failure)?;
        let allowed = |token| match &mask {
            Some(mask) => mask.is_allowed(token),
            None => !self.vocabulary.token_bytes(token).is_empty(),
        };
        // A call must copy names and text exactly, however often they have come up.
        if mask.is_none() {
            sampler::apply_repetition_penalty(&mut logits, written, prompt.temperature);
        }
        Ok(sampler::sample(&logits, allowed, prompt.temperature, fastrand::f64()))
    }

    fn open_call(&self, parser: &ToolCallParser, tools: &[Value]) -> Result<Option<Matcher>> {
        let Some(written) = parser.after_open_tag().filter(|_| !tools.is_empty()) else {
            return Ok(None);
        };
        if self.grammars.get().is_none() {
            self.grammars.set(GrammarFactory::new(&self.vocabulary)?).ok();
        }
        Ok(self.grammars.get().and_then(|grammars| grammars.tool_call_matcher(tools, written)))
    }
}

fn is_repeating(tokens: &[u32]) -> bool {
    tokens.last_chunk::<MAX_REPEATING_TOKENS>().is_some_and(|recent| {
        (1..=recent.len() / 2).any(|period| recent[period..] == recent[..recent.len() - period])
    })
}

fn grammar_failure(error: impl ToString) -> Failure {
    let error = error.to_string();
    let cause = error.lines().next().unwrap_or_default();
    Failure::failed(format!("cannot hold a call to its tool's schema: {cause}"))
        .hint("Give the agent fewer tools, or use another provider.")
}
