//! A loaded chat model, and the loop that writes one reply.

mod fold;
mod grammar;
mod reader;
mod sample;
mod template;

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use agentos_protocol::{Code, Failure, model::Usage};
use llguidance::Matcher;
use serde_json::Value;

use crate::{
    decoder::{Cache, Decoder, Shape},
    memory,
    unusable::Result,
    vocabulary::Vocabulary,
    weights::Weights,
};
use grammar::Grammars;
use reader::Reader;
use template::Template;

/// Room for tools and a few files. A processor takes minutes to read more.
const CONTEXT_TOKENS: usize = 8192;
/// With less, the instructions and the tools leave no room to work.
const FEWEST_TOKENS: usize = 2048;
/// A prompt is read this many tokens at a time, so that it shows progress and can be stopped.
const STRIDE: usize = 128;
/// The tokenizer, the grammar and the results between layers.
const WORKING_MEMORY: u64 = 256 << 20;

/// A model in memory. It keeps what it has read, so a prompt that only grows is quick.
pub struct Chat {
    path: PathBuf,
    pub(crate) decoder: Decoder,
    pub(crate) vocabulary: Vocabulary,
    template: Template,
    grammars: OnceCell<Grammars>,
    context_tokens: usize,
    /// One for prompts with tools and one for those without, so that a plugin's question in
    /// mid-turn does not cost the agent its place.
    caches: [Cache; 2],
}

/// Messages and tools as chat templates take them: OpenAI's form, with arguments as objects.
pub struct Prompt {
    /// Oldest first, with any instructions as the first.
    pub messages: Vec<Value>,
    /// With none, nothing that the model writes is taken for a call.
    pub tools: Vec<Value>,
    /// 0 always takes the likeliest token, and `None` is the engine's default.
    pub temperature: Option<f64>,
}

/// How far a reply has come.
pub enum Progress<'a> {
    /// In tokens, of the part of the prompt that was not cached.
    Read {
        /// How many have been read.
        done: usize,
        /// How many there are to read.
        total: usize,
    },
    /// Comes once for each token, and is empty while text is held back or a call is written.
    Wrote(&'a str),
}

/// What there is to a reply besides its text, which came as [`Progress::Wrote`].
#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    /// In the order that they were written.
    pub calls: Vec<Call>,
    /// Counted exactly, by the model's own tokenizer.
    pub usage: Usage,
    /// It ran out of room, perhaps within its last call.
    pub truncated: bool,
}

/// A call to a tool, as the model wrote it.
#[derive(Debug, PartialEq)]
pub struct Call {
    /// The tool's, as the prompt gave it.
    pub name: String,
    /// JSON text.
    pub arguments: String,
}

impl Chat {
    /// `path` is a GGUF file or a folder of safetensors. The window is as near to `context_tokens`
    /// as the model and the free memory allow.
    pub fn load(path: &Path, context_tokens: Option<usize>) -> std::result::Result<Self, Failure> {
        Self::load_within(path, context_tokens, memory::available()).map_err(|it| it.explain(path))
    }

    pub(crate) fn load_within(path: &Path, wanted: Option<usize>, free: u64) -> Result<Self> {
        let weights = Weights::open(path)?;
        let shape = Shape::read(path, &weights)?;
        let template = Template::load(path, &weights)?;
        let wanted = wanted.unwrap_or(CONTEXT_TOKENS).min(shape.context_tokens);
        let fixed = weights.memory()?.saturating_add(WORKING_MEMORY);
        let per_token = shape.cache_bytes_per_token();
        let least = per_token.saturating_mul(wanted.min(FEWEST_TOKENS) as u64);
        memory::require(path, fixed.saturating_add(least), free)?;
        let context_tokens = (wanted as u64).min((free - fixed) / per_token) as usize;

        let decoder = Decoder::load(&weights, shape)?;
        // One token through every layer shows now whether the tensors fit together.
        let size = decoder.read(&[0], &mut Cache::default())?.len();
        let vocabulary = Vocabulary::load(path, &weights, size)?;
        let (path, grammars, caches) = (path.to_owned(), OnceCell::new(), Default::default());
        Ok(Self { path, decoder, vocabulary, template, grammars, context_tokens, caches })
    }

    /// The room for a prompt and its reply together, which may be less than was asked for.
    pub fn context_tokens(&self) -> usize {
        self.context_tokens
    }

    /// It stops, as cancelled, once `watch` gives false. What it had read stays cached.
    pub fn reply(
        &mut self,
        prompt: &Prompt,
        mut watch: impl FnMut(Progress) -> bool,
    ) -> std::result::Result<Reply, Failure> {
        let mut report =
            |progress: Progress| watch(progress).then_some(()).ok_or_else(Failure::cancelled);
        let slot = usize::from(prompt.tools.is_empty());
        let mut cache = std::mem::take(&mut self.caches[slot]);
        let reply = self
            .read(prompt, &mut cache, &mut report)
            .and_then(|(scores, usage)| self.write(prompt, scores, usage, &mut cache, &mut report));
        self.caches[slot] = cache;
        reply.map_err(|unusable| unusable.explain(&self.path))
    }

    pub(crate) fn tokens(&self, Prompt { messages, tools, .. }: &Prompt) -> Result<Vec<u32>> {
        let escaped =
            |values: &[Value]| values.iter().map(|it| self.vocabulary.escape(it)).collect();
        self.vocabulary.encode(&self.template.render(escaped(messages), escaped(tools))?)
    }

    fn read(
        &self,
        prompt: &Prompt,
        cache: &mut Cache,
        report: Report,
    ) -> Result<(Vec<f32>, Usage)> {
        let tokens = self.tokens(prompt)?;
        // The last token is always read, since the reply starts from its scores.
        let reusable = &tokens[..tokens.len().saturating_sub(1)];
        let (cached, covered) = self.vocabulary.shared_start(cache.tokens(), reusable);
        let (new, window) = (&tokens[covered..], self.context_tokens);
        let length = cached + new.len();
        if length >= window {
            let problem = format!("the prompt has {length} tokens, and the window is {window}");
            let fix = "Start a new thread, or raise providers.local.context_tokens in config.yaml.";
            return Err(Failure::new(Code::LIMIT, problem).hint(fix).into());
        }
        cache.truncate(cached);
        let mut scores = Vec::new();
        for (index, stride) in new.chunks(STRIDE).enumerate() {
            report(Progress::Read { done: index * STRIDE, total: new.len() })?;
            scores = self.decoder.read(stride, cache)?;
        }
        let (input_tokens, cached_tokens) = (length as u64, cached as u64);
        Ok((scores, Usage { input_tokens, cached_tokens, output_tokens: 0 }))
    }

    fn write(
        &self,
        prompt: &Prompt,
        mut scores: Vec<f32>,
        usage: Usage,
        cache: &mut Cache,
        report: Report,
    ) -> Result<Reply> {
        let mut reply = Reply { usage, truncated: true, calls: Vec::new() };
        let (mut reader, mut call) = (Reader::default(), None::<Matcher>);
        // A small model can repeat itself for ever, and the next step needs room too.
        let room = (self.context_tokens - cache.tokens().len()).min(self.context_tokens / 2);
        for _ in 0..room {
            let mask = call.as_mut().map(Matcher::compute_mask).transpose().map_err(too_hard)?;
            let allowed = |token| match &mask {
                Some(mask) => mask.is_allowed(token),
                None => !self.vocabulary.spelling(token).is_empty(),
            };
            // A call must copy names and text exactly, however often they have come up.
            if call.is_none() {
                let written = cache.tokens().len() - reply.usage.output_tokens as usize;
                sample::discourage(&mut scores, &cache.tokens()[written..], prompt.temperature);
            }
            let token = sample::pick(&scores, allowed, prompt.temperature, fastrand::f64());
            let Some(token) = token.filter(|token| !self.vocabulary.is_control(*token)) else {
                reply.truncated = call.is_some();
                break;
            };
            reply.usage.output_tokens += 1;
            reader.push(self.vocabulary.spelling(token));
            let text = if let Some(matcher) = &mut call {
                matcher.consume_token(token).map_err(too_hard)?;
                if matcher.is_stopped() {
                    reply.calls.push(reader.end_call());
                    call = None;
                }
                String::new()
            } else {
                call = self.open_call(&reader, &prompt.tools)?;
                if call.is_some() { reader.begin_call() } else { reader.settled() }
            };
            report(Progress::Wrote(&text))?;
            scores = self.decoder.read(&[token], cache)?;
        }
        match call {
            Some(_) => reply.calls.push(reader.end_call()),
            None => report(Progress::Wrote(&reader.rest()))?,
        }
        Ok(reply)
    }

    fn open_call(&self, reader: &Reader, tools: &[Value]) -> Result<Option<Matcher>> {
        let Some(written) = reader.opened().filter(|_| !tools.is_empty()) else { return Ok(None) };
        if self.grammars.get().is_none() {
            self.grammars.set(Grammars::new(&self.vocabulary)?).ok();
        }
        Ok(self.grammars.get().and_then(|grammars| grammars.call(tools, written)))
    }
}

type Report<'a> = &'a mut dyn FnMut(Progress) -> std::result::Result<(), Failure>;

fn too_hard(error: impl ToString) -> Failure {
    let error = error.to_string();
    let cause = error.lines().next().unwrap_or_default();
    Failure::failed(format!("cannot hold a call to its tool's schema: {cause}"))
        .hint("Give the agent fewer tools, or use another provider.")
}
