//! A request as the server received it.

use std::collections::BTreeMap;

use serde_json::Value;

/// The API that a request and its reply are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Streams lines of JSON.
    Ollama,
    /// Chat completions, as server-sent events.
    OpenAi,
    /// Messages, as server-sent events.
    Anthropic,
}

/// A request that a client sent, for a test to inspect.
#[derive(Clone, Debug)]
pub struct Request {
    /// The path from the first `/`, with no host.
    pub path: String,
    /// The headers, with names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The JSON body, or null when there was none.
    pub body: Value,
}

impl Request {
    /// Returns the messages as they were sent, in the request's own dialect, or none if it has
    /// none.
    pub fn messages(&self) -> &[Value] {
        items(&self.body["messages"])
    }

    /// Returns the text of each message with this role: `system`, `user`, `assistant` or `tool`. In
    /// Anthropic's dialect, it is that of each block which stands for such a message.
    pub fn texts(&self, role: &str) -> Vec<&str> {
        let system = items(&self.body["system"]).iter().filter(|_| role == "system");
        let mut texts: Vec<_> = system.map(|block| &block["text"]).collect();
        for message in self.messages() {
            let Some(blocks) = message["content"].as_array() else {
                texts.extend((message["role"] == role).then_some(&message["content"]));
                continue;
            };
            texts.extend(blocks.iter().filter_map(|block| match block["type"].as_str()? {
                "text" if message["role"] == role => Some(&block["text"]),
                "tool_result" if role == "tool" => Some(&block["content"]),
                _ => None,
            }));
        }
        texts.into_iter().map(|text| text.as_str().unwrap_or_default()).collect()
    }

    /// Returns the text of every tool result in the history.
    pub fn results(&self) -> Vec<&str> {
        self.texts("tool")
    }

    /// Returns the names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        let tools = items(&self.body["tools"]).iter();
        tools.filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str()).collect()
    }
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
