//! A model's own chat template, rendered as Python's Jinja would.

use std::{io, path::Path};

use agentos_text as text;
use candle_core::quantized::gguf_file::Content;
use minijinja::{Environment, Error, ErrorKind, context, value::Kwargs};
use serde::Serialize;
use serde_json::{
    Serializer, Value, json,
    ser::{Formatter, PrettyFormatter},
};

use super::{tool_call_parser::OPEN_TAG, tool_prompt};
use crate::{
    error::{ModelError, Result},
    weights::{self, Weights},
};

const TEMPLATE_NAME: &str = "chat";
/// A template is untrusted code. A thread of thousands of messages uses far less fuel.
const MAX_FUEL: u64 = 20_000_000;

pub(super) struct Template {
    environment: Environment<'static>,
    /// True if the template lists tools itself, and writes calls as JSON between `<tool_call>`
    /// tags.
    supports_tools: bool,
    /// True if the template puts a system message first. Others drop it, refuse it, or move it to
    /// the last message, where no cache could keep it.
    supports_system: bool,
}

impl Template {
    pub(super) fn load(path: &Path, weights: &Weights) -> Result<Self> {
        let [source, bos, eos] = match weights.gguf() {
            Some(content) => from_gguf(content),
            None => from_folder(path)?,
        };
        let source = source.ok_or_else(|| ModelError::Unsupported("no chat template".into()))?;
        // Transformers has this tag to mark the model's own text for training.
        let source = [("endgeneration", "endif"), ("generation", "if true")]
            .into_iter()
            .flat_map(|pair| ["{% ", "{%- "].map(|start| (start, pair)))
            .fold(source, |source, (start, (old, new))| {
                source.replace(&format!("{start}{old} "), &format!("{start}{new} "))
            });
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.set_fuel(Some(MAX_FUEL));
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_filter("tojson", to_json);
        environment.add_function("raise_exception", |message: String| -> JinjaResult {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_function("strftime_now", |format: &str| -> JinjaResult {
            jiff::fmt::strtime::format(format, &jiff::ZonedDateTime::now()).map_err(invalid)
        });
        environment.add_global("bos_token", bos.unwrap_or_default());
        environment.add_global("eos_token", eos.unwrap_or_default());
        environment.add_template_owned(TEMPLATE_NAME, source).map_err(failed)?;
        let mut template = Self { environment, supports_tools: true, supports_system: true };
        let says = |role, content| json!({"role": role, "content": content});
        let chat = [("system", "@rules"), ("user", "@first"), ("assistant", "A"), ("user", "B")];
        let chat = chat.map(|(role, content)| says(role, content)).into();
        template.supports_system = template.shows(chat, Vec::new(), &["@rules", "@first"]);
        let call = json!({"function": {"name": "f", "arguments": {"a": "@value"}}});
        let step = json!({"role": "assistant", "content": "", "tool_calls": [call]});
        let tool = json!({"name": "f", "description": "@about", "parameters": {"type": "object"}});
        template.supports_tools = template.shows(
            vec![says("user", "A"), step, says("tool", "@result")],
            vec![json!({"type": "function", "function": tool})],
            &["@about", OPEN_TAG, r#""arguments": {"a": "@value"}"#, "@result"],
        );
        Ok(template)
    }

    /// Returns whether a sample comes out with these parts in it, in this order.
    fn shows(&self, messages: Vec<Value>, tools: Vec<Value>, parts: &[&str]) -> bool {
        let text = self.render(messages, tools).unwrap_or_default();
        parts.iter().try_fold(&*text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    }

    /// Renders the prompt that the model's next reply follows.
    pub(super) fn render(&self, mut messages: Vec<Value>, mut tools: Vec<Value>) -> Result<String> {
        for message in messages.iter_mut().filter(|message| message["role"] == "assistant") {
            message["content"] = json!(message["content"].as_str().unwrap_or_default());
        }
        if !self.supports_tools {
            messages = tool_prompt::tools_into_text(messages, &std::mem::take(&mut tools));
        }
        if !self.supports_system
            && let [system, user, ..] = &mut messages[..]
            && system["role"] == "system"
        {
            let [rules, text] =
                [&*system, &*user].map(|it| it["content"].as_str().unwrap_or_default());
            user["content"] = json!(format!("{rules}\n\n{text}"));
            messages.remove(0);
        }
        let tools = Some(tools).filter(|tools| !tools.is_empty());
        // On a processor, thinking would add minutes to every step.
        let values =
            context! { messages, tools, add_generation_prompt => true, enable_thinking => false };
        let text = self.environment.get_template(TEMPLATE_NAME).and_then(|it| it.render(values));
        Ok(restore_empty_think_blocks(text.map_err(failed)?))
    }
}

/// Restores the empty `<think>` block that Qwen3's template puts before a new reply and omits from
/// earlier ones. They then match what the model generated, and so are still in the KV cache.
fn restore_empty_think_blocks(text: String) -> String {
    const ASSISTANT_HEADER: &str = "<|im_start|>assistant\n";
    let thought = text.rsplit_once(ASSISTANT_HEADER).map_or("", |(_, thought)| thought);
    if thought.split_whitespace().collect::<String>() != "<think></think>" {
        return text;
    }
    let opening = format!("{ASSISTANT_HEADER}{thought}");
    text.replace(&opening, ASSISTANT_HEADER).replace(ASSISTANT_HEADER, &opening)
}

/// Returns the template and the BOS and EOS tokens.
fn from_gguf(content: &Content) -> [Option<String>; 3] {
    let get = |key: &str| content.metadata.get(&format!("tokenizer.{key}"));
    let token = |key| {
        let index = get(key)?.to_u32().ok()? as usize;
        get("ggml.tokens")?.to_vec().ok()?.get(index)
    };
    [get("chat_template"), token("ggml.bos_token_id"), token("ggml.eos_token_id")]
        .map(|value| value?.to_string().ok().cloned())
}

fn from_folder(folder: &Path) -> Result<[Option<String>; 3]> {
    let config = weights::read_json(folder, "tokenizer_config.json")?;
    let [source, bos, eos] = ["chat_template", "bos_token", "eos_token"]
        .map(|key| config[key].as_str().or(config[key]["content"].as_str()).map(str::to_owned));
    let file = folder.join("chat_template.jinja");
    Ok([file.exists().then(|| text::read(&file)).transpose()?.or(source), bos, eos])
}

fn failed(error: Error) -> ModelError {
    ModelError::Unsupported(format!("a chat template that fails: {error}"))
}

type JinjaResult = std::result::Result<String, Error>;

fn invalid(error: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, error.to_string())
}

fn to_json(value: minijinja::Value, options: Kwargs) -> JinjaResult {
    let indent = options.get::<Option<u8>>("indent")?.map(|width| vec![b' '; width.into()]);
    match indent {
        Some(indent) => formatted(&value, PrettyFormatter::with_indent(&indent)),
        None => formatted(&value, PythonFormatter),
    }
}

/// Formats JSON on one line with Python's spacing, which is how models have seen it.
pub(super) fn spaced_json(value: &Value) -> String {
    formatted(value, PythonFormatter).unwrap_or_else(|_| value.to_string())
}

fn formatted(value: &impl Serialize, formatter: impl Formatter) -> JinjaResult {
    let mut json = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut json, formatter)).map_err(invalid)?;
    String::from_utf8(json).map_err(invalid)
}

struct PythonFormatter;

impl Formatter for PythonFormatter {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        first: bool,
    ) -> io::Result<()> {
        to.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(to, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, to: &mut W) -> io::Result<()> {
        to.write_all(b": ")
    }
}
