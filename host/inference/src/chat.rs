//! A loaded chat model, and how it reads a prompt.

mod decode;
mod grammar;
mod load;
mod opening;
mod prompt_cache;
mod sampler;
mod template;
mod tool_call_parser;
mod tool_prompt;

use std::{cell::OnceCell, path::PathBuf};

use agentos_protocol::{Code, Failure, model::Usage};
use serde_json::{Value, json};

use crate::{
    decoder::{Decoder, KvCache},
    error::Result,
    vocabulary::Vocabulary,
};
use grammar::GrammarFactory;
pub use load::LoadOptions;
use prompt_cache::PromptCache;
use template::Template;

/// A prompt is prefilled in batches, so that it reports progress and can be cancelled.
const PREFILL_BATCH_TOKENS: usize = 128;

/// A loaded chat model. The KV cache is kept between calls, so a prompt that only grows is quick.
pub struct ChatModel {
    path: PathBuf,
    pub(crate) decoder: Decoder,
    pub(crate) vocabulary: Vocabulary,
    template: Template,
    grammars: OnceCell<GrammarFactory>,
    context_tokens: usize,
    parameters: u64,
    /// Prompts with tools and prompts without have a cache each, so that a plugin's request in
    /// mid-turn does not evict the agent's prefix.
    caches: [KvCache; 2],
    saved: Option<PromptCache>,
}

/// Messages and tools as chat templates take them: OpenAI's form, with arguments as objects.
#[derive(Default)]
pub struct Prompt {
    /// The messages, oldest first, starting with any system message.
    pub messages: Vec<Value>,
    /// How many of the first messages other conversations have too. What the model makes of those
    /// is saved on disk.
    pub shared_messages: usize,
    /// The tool definitions. With none, no output is parsed as a tool call.
    pub tools: Vec<Value>,
    /// The model may call none of the tools.
    pub answer_only: bool,
    /// The sampling temperature. 0 is greedy, and `None` is the engine's default.
    pub temperature: Option<f64>,
}

/// A progress report from [`ChatModel::generate`].
pub enum Progress<'a> {
    /// The uncached part of the prompt is being processed.
    Prefill {
        /// The tokens processed so far.
        done: usize,
        /// The uncached tokens in the prompt.
        total: usize,
    },
    /// A token was generated. The text is empty while output is buffered or a tool call is being
    /// written.
    Token(&'a str),
}

/// The result of a generation, apart from its text, which is streamed as [`Progress::Token`].
#[derive(Debug, Default, PartialEq)]
pub struct Generation {
    /// The tool calls, in the order that they were generated.
    pub calls: Vec<GeneratedToolCall>,
    /// The exact token counts, from the model's own tokenizer.
    pub usage: Usage,
    /// True if generation hit the token limit, perhaps within the last tool call.
    pub truncated: bool,
}

/// A tool call as the model generated it.
#[derive(Debug, PartialEq)]
pub struct GeneratedToolCall {
    /// The tool's name, as the prompt gave it.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: String,
}

impl ChatModel {
    /// Returns the number of weights.
    pub fn parameters(&self) -> u64 {
        self.parameters
    }

    /// Returns the context window for a prompt and its reply together, which may be less than was
    /// requested.
    pub fn context_tokens(&self) -> usize {
        self.context_tokens
    }

    /// Generates a reply, and fails as cancelled once `on_progress` returns false. The tokens
    /// processed so far stay cached.
    pub fn generate(
        &mut self,
        prompt: &Prompt,
        mut on_progress: impl FnMut(Progress) -> bool,
    ) -> std::result::Result<Generation, Failure> {
        let mut report =
            |progress: Progress| on_progress(progress).then_some(()).ok_or_else(Failure::cancelled);
        let slot = usize::from(prompt.tools.is_empty());
        let mut cache = std::mem::take(&mut self.caches[slot]);
        let generation =
            self.prefill(prompt, &mut cache, &mut report).and_then(|(logits, usage)| {
                self.decode(prompt, &logits, usage, &mut cache, &mut report)
            });
        self.caches[slot] = cache;
        generation.map_err(|error| error.into_failure(&self.path))
    }

    pub(crate) fn tokenize(&self, messages: &[Value], tools: &[Value]) -> Result<Vec<u32>> {
        let escaped =
            |values: &[Value]| values.iter().map(|it| self.vocabulary.escape(it)).collect();
        self.vocabulary.encode(&self.template.render(escaped(messages), escaped(tools))?)
    }

    fn prefill(
        &self,
        prompt: &Prompt,
        cache: &mut KvCache,
        report: ProgressCallback,
    ) -> Result<(Vec<f32>, Usage)> {
        let tokens = self.tokenize(&prompt.messages, &prompt.tools)?;
        // The last token is always read, since the reply starts from its logits.
        let reusable = &tokens[..tokens.len().saturating_sub(1)];
        let (at_hand, _) = self.vocabulary.common_prefix(cache.tokens(), reusable);
        if let Some(saved) =
            self.saved.as_ref().and_then(|it| it.load(&self.decoder, reusable, at_hand))
        {
            *cache = saved;
        }
        let (cached, covered) = self.vocabulary.common_prefix(cache.tokens(), reusable);
        let new = &tokens[covered..];
        let window = self.context_tokens;
        let length = cached + new.len();
        if length >= window {
            let problem = format!("the prompt has {length} tokens, and the window is {window}");
            let fix = "Start a new thread, or raise providers.local.context_tokens in config.yaml.";
            return Err(Failure::new(Code::LIMIT, problem).hint(fix).into());
        }
        cache.truncate(cached);
        let mut logits = Vec::new();
        for (index, batch) in new.chunks(PREFILL_BATCH_TOKENS).enumerate() {
            report(Progress::Prefill { done: index * PREFILL_BATCH_TOKENS, total: new.len() })?;
            logits = self.decoder.next_logits(batch, cache)?;
        }
        if let Some(saved) = self.saved.as_ref().filter(|_| prompt.shared_messages > 0) {
            saved.save(&self.decoder, cache, self.shared_tokens(prompt, cache.tokens())?);
        }
        let usage =
            Usage { input_tokens: length as u64, cached_tokens: cached as u64, output_tokens: 0 };
        Ok((logits, usage))
    }

    /// Returns how many of the tokens would be the same in any other conversation.
    fn shared_tokens(&self, prompt: &Prompt, tokens: &[u32]) -> Result<usize> {
        let shared = prompt.messages.iter().take(prompt.shared_messages).cloned();
        let other: Vec<_> = shared.chain([json!({"role": "user", "content": ""})]).collect();
        let other = self.tokenize(&other, &prompt.tools)?;
        Ok(other.iter().zip(tokens).take_while(|(other, own)| other == own).count())
    }
}

type ProgressCallback<'a> = &'a mut dyn FnMut(Progress) -> std::result::Result<(), Failure>;
