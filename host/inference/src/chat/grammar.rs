//! Constrained decoding of tool calls. An opening tag may be followed only by an offered tool's
//! name, arguments that its schema takes, and the closing tag.

use std::sync::Arc;

use llguidance::{
    Matcher, ParserFactory,
    api::TopLevelGrammar,
    toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie},
};
use serde_json::{Value, json};

use super::tool_call_parser::CLOSE_TAG;
use crate::{
    error::{Result, damaged},
    vocabulary::Vocabulary,
};

pub(super) struct GrammarFactory(ParserFactory);

impl GrammarFactory {
    pub(super) fn new(vocabulary: &Vocabulary) -> Result<Self> {
        let size = vocabulary.bytes.len() as u32;
        let end = (0..size).find(|token| vocabulary.is_control(*token));
        let end = end.ok_or_else(|| damaged("no token ends a reply"))?;
        let trie = TokTrie::from(&TokRxInfo::new(size, end), &vocabulary.bytes);
        let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&tokens).map_err(damaged)?;
        factory.quiet();
        Ok(Self(factory))
    }

    /// Returns a matcher for one tool call, or `None` if `written`, which came in the same token as
    /// the tag, cannot start one.
    pub(super) fn tool_call_matcher(&self, tools: &[Value], written: &[u8]) -> Option<Matcher> {
        let mut calls: Vec<_> = tools.iter().map(|tool| schema(tool, arguments(tool))).collect();
        let mut matcher = self.matcher(&calls);
        if matcher.is_error() {
            // A schema that cannot be a grammar is still checked before its call runs.
            for (call, tool) in calls.iter_mut().zip(tools) {
                if self.matcher(std::slice::from_ref(call)).is_error() {
                    *call = schema(tool, json!({"type": "object"}));
                }
            }
            matcher = self.matcher(&calls);
        }
        let written = self.0.tok_env().tokenize_bytes(written);
        matcher.consume_tokens(&written).ok().map(|()| matcher)
    }

    fn matcher(&self, calls: &[Value]) -> Matcher {
        // With fixed spacing, a call is rendered again just as it was written, and stays cached.
        let options = json!({
            "item_separator": ", ",
            "key_separator": ": ",
            "whitespace_flexible": false,
            "lenient": true,
        });
        let schema = json!({"x-guidance": options, "anyOf": calls});
        let lark = format!("start: \"\\n\"? call \"\\n\"? \"{CLOSE_TAG}\"\ncall: %json {schema}\n");
        Matcher::new(self.0.create_parser(TopLevelGrammar::from_lark(lark)))
    }
}

fn arguments(tool: &Value) -> Value {
    let mut fields = tool["function"]["parameters"].as_object().cloned().unwrap_or_default();
    fields.insert("type".into(), json!("object"));
    if fields.contains_key("properties") {
        fields.entry("additionalProperties").or_insert(json!(false));
    }
    fields.into()
}

fn schema(tool: &Value, arguments: Value) -> Value {
    json!({
        "type": "object",
        "properties": {"name": {"const": tool["function"]["name"]}, "arguments": arguments},
        "required": ["name", "arguments"],
        "additionalProperties": false,
    })
}
