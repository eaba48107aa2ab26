//! A loaded chat model, and its generation loop.

mod grammar;
mod sampler;
mod template;
mod tool_call_parser;
mod tool_prompt;

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use agentos_protocol::{Code, Failure, model::Usage};
use llguidance::Matcher;
use serde_json::Value;

use crate::{
    decoder::{Decoder, DecoderConfig, KvCache},
    error::Result,
    memory,
    vocabulary::Vocabulary,
    weights::Weights,
};
use grammar::GrammarFactory;
use template::Template;
use tool_call_parser::ToolCallParser;

/// The default has room for tools and a few files. A CPU takes minutes to prefill more.
const DEFAULT_CONTEXT_TOKENS: usize = 8192;
/// In a smaller context, the instructions and the tools leave no room to work.
const MIN_CONTEXT_TOKENS: usize = 2048;
/// A prompt is prefilled in batches, so that it reports progress and can be cancelled.
const PREFILL_BATCH_TOKENS: usize = 128;
/// The memory for the tokenizer, the grammar and the activations.
const WORKING_MEMORY_BYTES: u64 = 256 << 20;

/// A loaded chat model. The KV cache is kept between calls, so a prompt that only grows is quick.
pub struct ChatModel {
    path: PathBuf,
    pub(crate) decoder: Decoder,
    pub(crate) vocabulary: Vocabulary,
    template: Template,
    grammars: OnceCell<GrammarFactory>,
    context_tokens: usize,
    /// Prompts with tools and prompts without have a cache each, so that a plugin's request in
    /// mid-turn does not evict the agent's prefix.
    caches: [KvCache; 2],
}

/// Messages and tools as chat templates take them: OpenAI's form, with arguments as objects.
pub struct Prompt {
    /// The messages, oldest first, starting with any system message.
    pub messages: Vec<Value>,
    /// The tool definitions. With none, no output is parsed as a tool call.
    pub tools: Vec<Value>,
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
    /// Loads a GGUF file or a folder of safetensors. The context window is as near to
    /// `context_tokens` as the model and the free memory allow.
    pub fn load(path: &Path, context_tokens: Option<usize>) -> std::result::Result<Self, Failure> {
        Self::load_within(path, context_tokens, memory::available())
            .map_err(|it| it.into_failure(path))
    }

    pub(crate) fn load_within(path: &Path, wanted: Option<usize>, free: u64) -> Result<Self> {
        let weights = Weights::open(path)?;
        let config = DecoderConfig::read(path, &weights)?;
        let template = Template::load(path, &weights)?;
        let wanted = wanted.unwrap_or(DEFAULT_CONTEXT_TOKENS).min(config.context_tokens);
        let fixed = weights.loaded_bytes()?.saturating_add(WORKING_MEMORY_BYTES);
        let per_token = config.cache_bytes_per_token();
        let min_cache_bytes = per_token.saturating_mul(wanted.min(MIN_CONTEXT_TOKENS) as u64);
        memory::require(path, fixed.saturating_add(min_cache_bytes), free)?;
        let context_tokens = (wanted as u64).min((free - fixed) / per_token) as usize;

        let decoder = Decoder::load(&weights, config)?;
        // One token through every layer shows now whether the tensors fit together.
        let size = decoder.next_logits(&[0], &mut KvCache::default())?.len();
        let vocabulary = Vocabulary::load(path, &weights, size)?;
        Ok(Self {
            path: path.to_owned(),
            decoder,
            vocabulary,
            template,
            grammars: OnceCell::new(),
            context_tokens,
            caches: Default::default(),
        })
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
                self.decode(prompt, logits, usage, &mut cache, &mut report)
            });
        self.caches[slot] = cache;
        generation.map_err(|error| error.into_failure(&self.path))
    }

    pub(crate) fn tokenize(&self, Prompt { messages, tools, .. }: &Prompt) -> Result<Vec<u32>> {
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
        let tokens = self.tokenize(prompt)?;
        // The last token is always read, since the reply starts from its logits.
        let reusable = &tokens[..tokens.len().saturating_sub(1)];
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
        let usage =
            Usage { input_tokens: length as u64, cached_tokens: cached as u64, output_tokens: 0 };
        Ok((logits, usage))
    }

    fn decode(
        &self,
        prompt: &Prompt,
        mut logits: Vec<f32>,
        usage: Usage,
        cache: &mut KvCache,
        report: ProgressCallback,
    ) -> Result<Generation> {
        let mut generation = Generation { usage, truncated: true, calls: Vec::new() };
        let mut parser = ToolCallParser::default();
        let mut call = None::<Matcher>;
        // A small model can repeat itself for ever, and the next step needs room too.
        let max_tokens = (self.context_tokens - cache.tokens().len()).min(self.context_tokens / 2);
        for _ in 0..max_tokens {
            let mask =
                call.as_mut().map(Matcher::compute_mask).transpose().map_err(grammar_failure)?;
            let allowed = |token| match &mask {
                Some(mask) => mask.is_allowed(token),
                None => !self.vocabulary.token_bytes(token).is_empty(),
            };
            // A call must copy names and text exactly, however often they have come up.
            if call.is_none() {
                let written = cache.tokens().len() - generation.usage.output_tokens as usize;
                sampler::apply_repetition_penalty(
                    &mut logits,
                    &cache.tokens()[written..],
                    prompt.temperature,
                );
            }
            let token = sampler::sample(&logits, allowed, prompt.temperature, fastrand::f64());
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
            logits = self.decoder.next_logits(&[token], cache)?;
        }
        match call {
            Some(_) => generation.calls.push(parser.end_call()),
            None => report(Progress::Token(&parser.flush()))?,
        }
        Ok(generation)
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

type ProgressCallback<'a> = &'a mut dyn FnMut(Progress) -> std::result::Result<(), Failure>;

fn grammar_failure(error: impl ToString) -> Failure {
    let error = error.to_string();
    let cause = error.lines().next().unwrap_or_default();
    Failure::failed(format!("cannot hold a call to its tool's schema: {cause}"))
        .hint("Give the agent fewer tools, or use another provider.")
}
