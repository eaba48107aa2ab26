//! A server's prompts.

use std::{collections::BTreeMap, sync::Arc};

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure,
    mcp::{PromptArgument, PromptArguments, PromptInfo, PromptMessage, PromptName, PromptRole},
};
use agentos_text as text;
use rmcp::model::{ClientRequest, GetPromptRequest, GetPromptRequestParams, ListPromptsRequest};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    Requester, Server, message,
    pages::{identifier, label},
    repair,
    request::Inputs,
    result,
};

const MAX_NAME_BYTES: usize = 128;
const MAX_ARGUMENTS: usize = 50;

impl Server {
    /// Returns the server's prompts. One that has no usable name is left out.
    pub async fn prompts(self: &Arc<Self>, context: &Context) -> Result<Vec<PromptInfo>, Failure> {
        let (peer, _) = self.within(context, &Notify::new(), self.connected()).await?;
        if peer.peer_info().is_none_or(|info| info.capabilities.prompts.is_none()) {
            return Ok(Vec::new());
        }
        let items = self.list_items(context, "prompts", |params| {
            ClientRequest::ListPromptsRequest(ListPromptsRequest::with_param(params))
        });
        let argument = |item: &Value| {
            Some(PromptArgument {
                name: identifier(&item["name"], MAX_NAME_BYTES)?,
                description: label(&item["description"]),
                required: item["required"] == true,
            })
        };
        let describe = |item: &Value| {
            let arguments = item["arguments"].as_array().into_iter().flatten();
            Some(PromptInfo {
                name: PromptName {
                    server: self.prefix.clone(),
                    prompt: identifier(&item["name"], MAX_NAME_BYTES)?,
                },
                description: label(&item["description"]),
                arguments: arguments.filter_map(argument).take(MAX_ARGUMENTS).collect(),
            })
        };
        Ok(items.await?.iter().filter_map(describe).collect())
    }

    /// Returns a prompt's messages, after checking its name and its arguments against the list.
    pub async fn get_prompt(
        self: &Arc<Self>,
        requester: &Arc<dyn Requester>,
        name: &PromptName,
        arguments: PromptArguments,
    ) -> Result<Vec<PromptMessage>, Failure> {
        let prompts = self.prompts(requester.context()).await?;
        let names: Vec<_> = prompts.iter().map(|it| it.name.to_string()).collect();
        let name = name.to_string();
        let Some(prompt) = names.iter().position(|it| *it == name).map(|it| &prompts[it]) else {
            let likely = text::closest(&name, names.iter().map(String::as_str));
            let hint = likely.map(|it| format!("Did you mean {it}? ")).unwrap_or_default();
            return Err(Failure::new(Code::NOT_FOUND, format!("no prompt is called {name}"))
                .hint(hint + "To see them all: agentos mcp prompts"));
        };
        let arguments = match arguments {
            PromptArguments::Named(arguments) => arguments,
            PromptArguments::Typed(line) => parse_arguments(&prompt.arguments, &line),
        };
        check_arguments(prompt, &arguments)?;
        let build = |inputs: Inputs| {
            let mut params = GetPromptRequestParams::new(&prompt.name.prompt);
            let texts = arguments.iter().map(|(key, value)| (key.clone(), value.as_str().into()));
            params.arguments = Some(texts.collect());
            params.input_responses = inputs.responses;
            params.request_state = inputs.state;
            ClientRequest::GetPromptRequest(GetPromptRequest::new(params))
        };
        let answer = self.request(requester, build).await?;
        let items = message::untyped(&answer).and_then(|it| it["messages"].as_array());
        let items = items.ok_or_else(|| {
            Failure::failed(format!("MCP server {}: its answer is no prompt", self.name))
        })?;
        let mut messages = Vec::new();
        for item in items {
            let role = match item["role"].as_str() {
                Some("assistant") => PromptRole::Assistant,
                _ => PromptRole::User,
            };
            let pieces = repair::content_blocks(item.get("content").cloned()).into_iter();
            messages.extend(pieces.map(|it| PromptMessage { role, content: result::piece(it) }));
        }
        let size = result::size_of_pieces(messages.iter().map(|message| &message.content));
        self.check_size("the prompt", size).map(|()| messages)
    }
}

fn check_arguments(prompt: &PromptInfo, given: &BTreeMap<String, String>) -> Result<(), Failure> {
    let declared = &prompt.arguments;
    let missing = declared.iter().find(|it| it.required && !given.contains_key(&it.name));
    let unknown = given.keys().find(|key| declared.iter().all(|it| it.name != **key));
    let problem = match (unknown, missing) {
        (Some(key), _) => format!("`{key}` is unknown"),
        (None, Some(argument)) => format!("`{}` is missing", argument.name),
        (None, None) => return Ok(()),
    };
    let problem = format!("wrong arguments for the prompt {}: {problem}", prompt.name);
    let form = format!("Its form is: /{} {}", prompt.name, prompt.usage());
    Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(form.trim_end()))
}

/// A value runs from its `NAME=` to the next, so none needs quotes. Words before any name are for
/// the first argument that has no value.
fn parse_arguments(declared: &[PromptArgument], line: &str) -> BTreeMap<String, String> {
    let mut values = vec![(None, String::new())];
    for word in line.split_inclusive(char::is_whitespace) {
        let named = word.split_once('=').filter(|(name, _)| {
            declared.iter().any(|it| it.name == *name)
                && values.iter().all(|(earlier, _)| *earlier != Some(*name))
        });
        match (named, values.last_mut()) {
            (Some((name, start)), _) => values.push((Some(name), start.to_owned())),
            (None, Some((_, value))) => value.push_str(word),
            (None, None) => {}
        }
    }
    let names = || declared.iter().map(|it| it.name.as_str());
    let unnamed = names().find(|name| values.iter().all(|(given, _)| *given != Some(name)));
    values[0].0 = unnamed.filter(|_| !values[0].1.trim().is_empty());
    let unquoted = |value: &str| {
        let inner =
            |quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote));
        inner('"').or(inner('\'')).unwrap_or(value).to_owned()
    };
    values
        .iter()
        .filter_map(|(name, value)| Some(((*name)?.to_owned(), unquoted(value.trim()))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_values_need_no_quotes() {
        let declared = ["city", "note"].map(|name| PromptArgument {
            name: name.into(),
            description: String::new(),
            required: false,
        });
        for (line, expected) in [
            ("", &[][..]),
            ("New York", &[("city", "New York")]),
            ("note=it's a=b city=\"New York\"", &[("city", "New York"), ("note", "it's a=b")]),
            ("by sea city=Oslo city=x", &[("city", "Oslo city=x"), ("note", "by sea")]),
        ] {
            let expected =
                expected.iter().map(|(name, value)| (name.to_string(), value.to_string()));
            assert_eq!(parse_arguments(&declared, line), expected.collect(), "{line}");
        }
    }

    #[test]
    fn fuzz_prompt_arguments() {
        let seeds = ["by sea city='Oslo' note=a=b"];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Ok(text) = str::from_utf8(bytes) else { return };
            let declared = ["city", "note"].map(|name| PromptArgument {
                name: name.into(),
                description: String::new(),
                required: false,
            });
            assert!(parse_arguments(&declared, text).values().all(|value| text.contains(value)));
        });
    }
}
