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
    /// The Responses API, as server-sent events.
    Responses,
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
        items(self.body.get("input").unwrap_or(&self.body["messages"]))
    }

    /// Returns the text of each message with this role: `system`, `user`, `assistant` or `tool`. In
    /// Anthropic's dialect, it is that of each block which stands for such a message.
    pub fn texts(&self, role: &str) -> Vec<&str> {
        let system = items(&self.body["system"]).iter().filter(|_| role == "system");
        let mut texts: Vec<_> = system.map(|block| &block["text"]).collect();
        texts.extend(self.body.get("instructions").filter(|_| role == "system"));
        for message in self.messages() {
            if message["type"] == "function_call_output" {
                texts.extend((role == "tool").then(|| first_text(&message["output"])));
                continue;
            }
            let Some(blocks) = message["content"].as_array() else {
                texts.extend((message["role"] == role).then_some(&message["content"]));
                continue;
            };
            texts.extend(blocks.iter().filter_map(|block| match block["type"].as_str()? {
                "text" | "input_text" | "output_text" if message["role"] == role => {
                    Some(&block["text"])
                }
                "tool_result" if role == "tool" => Some(first_text(&block["content"])),
                _ => None,
            }));
        }
        texts.into_iter().map(|text| without_time(text.as_str().unwrap_or_default())).collect()
    }

    /// Returns the text of every tool result in the history.
    pub fn results(&self) -> Vec<&str> {
        self.texts("tool")
    }

    /// Returns the base64 of every image in the history.
    pub fn images(&self) -> Vec<&str> {
        self.messages().iter().flat_map(images_in).map(|(_, base64)| base64).collect()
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

/// Returns the content if it is a text, and otherwise the first text among its blocks.
fn first_text(content: &Value) -> &Value {
    items(content).iter().find_map(|block| block.get("text")).unwrap_or(content)
}

/// Returns the media type, where the dialect has one, and the base64 of each image in a message.
pub(crate) fn images_in(value: &Value) -> Vec<(Option<&str>, &str)> {
    let url = value["image_url"].as_str().or(value["image_url"]["url"].as_str());
    if let Some(url) = url {
        let parts = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
        return vec![parts.map_or((Some(""), ""), |(kind, base64)| (Some(kind), base64))];
    }
    if let Some(base64) = value["source"]["data"].as_str() {
        return vec![(Some(value["source"]["media_type"].as_str().unwrap_or_default()), base64)];
    }
    let listed = items(&value["images"]).iter().filter_map(|it| Some((None, it.as_str()?)));
    let blocks = items(&value["content"]).iter().chain(items(&value["output"]));
    listed.chain(blocks.flat_map(images_in)).collect()
}

/// Drops the time that ends a user's message, since no test could expect it.
pub fn without_time(text: &str) -> &str {
    let parts = text.rsplit_once("\n\n<time>");
    parts.filter(|(_, time)| time.ends_with("</time>")).map_or(text, |(message, _)| message)
}
