//! Checks a manifest, and works out the one that is in force.

use std::collections::HashSet;

use agentos_protocol::{
    Failure, PluginName,
    host_rule::HostRule,
    manifest::{
        Access, Capabilities, Effect, LeftOutExport, MAX_TOOL_NAME_BYTES, Manifest, Placement,
        Secret, Tool,
    },
    plugin::{CONVERSATION_TOPICS, STARTED_TOPIC, TIMER_TOPIC},
    policy::wildcard_matches,
};
use serde_json::{Value, json};

use crate::{PluginConfig, secrets};

/// Every manifest is read at each start, and its tools go into each prompt.
const MAX_MANIFEST_BYTES: usize = 1 << 20;

/// Parses and checks a manifest. A failure's message says what is wrong with "its manifest".
pub(crate) fn parse(json: &str) -> Result<Manifest, Failure> {
    let manifest = match json.len() {
        ..=MAX_MANIFEST_BYTES => {
            serde_json::from_str(json).map_err(|error| agentos_text::json::describe_error(&error))
        }
        _ => Err("it is over 1 MiB".into()),
    };
    manifest.and_then(|manifest| check(&manifest).map(|()| manifest)).map_err(invalid)
}

/// Checks a manifest that the host has derived, as one that a plugin gives is checked.
pub(crate) fn check_derived(manifest: Manifest) -> Result<Manifest, Failure> {
    parse(&serde_json::to_string(&manifest).map_err(Failure::failed)?)
}

/// Fails if one of the chosen exports names no tool of the manifest.
pub(crate) fn check_exports(manifest: &Manifest, chosen: &[String]) -> Result<(), Failure> {
    let names = || manifest.tools.iter().map(|tool| tool.name.as_str());
    let unknown = chosen.iter().find(|it| !names().any(|name| wildcard_matches(it, name)));
    unknown.map_or(Ok(()), |unknown| {
        let known = names().collect::<Vec<_>>().join(", ");
        Err(Failure::failed(format!("it has no export {unknown} that can be a tool"))
            .hint(format!("It has: {known}")))
    })
}

fn invalid(problem: String) -> Failure {
    Failure::failed(format!("its manifest is invalid: {problem}"))
}

/// Checks the schemas, which is slow enough to do only once for each build.
pub(crate) fn check_schemas(manifest: &Manifest) -> Result<(), Failure> {
    if let Some(Err(error)) = manifest.settings.as_ref().map(jsonschema::validator_for) {
        return Err(invalid(format!("`settings` is not a JSON Schema: {error}")));
    }
    for tool in &manifest.tools {
        let schemas =
            [("parameters", "are", Some(&tool.parameters)), ("output", "is", tool.output.as_ref())];
        for (key, verb, schema) in schemas {
            if let Some(Err(error)) = schema.map(jsonschema::validator_for) {
                let name = &tool.name;
                return Err(invalid(format!(
                    "the {key} of `{name}` {verb} not a JSON Schema: {error}"
                )));
            }
        }
    }
    Ok(())
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

fn is_word(name: &str) -> bool {
    (1..=MAX_TOOL_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn check(manifest: &Manifest) -> Result<(), String> {
    let mut names = HashSet::new();
    for tool @ Tool { name, parameters, paths, read_when, confirm_when, .. } in &manifest.tools {
        require(is_word(name), || {
            format!("a tool's name must be up to 64 letters, digits, '_' and '-', not {name:?}")
        })?;
        require(names.insert(name), || format!("two tools are called `{name}`"))?;
        require(parameters["type"] == "object", || {
            format!("the parameters of `{name}` must have \"type\": \"object\"")
        })?;
        require(!tool.on_demand || tool.effect == Effect::External, || {
            format!("`{name}` has `on_demand`, so its effect must be `external`")
        })?;
        let takes_message = parameters["properties"].get("message").is_some();
        require(!tool.context || (tool.effect == Effect::Read && takes_message), || {
            format!("`{name}` gives context, so it must be `read` and take a `message`")
        })?;
        for (glob, path) in &tool.globs {
            let is_one_path =
                paths.contains_key(path) && parameters["properties"][path]["items"].is_null();
            require(is_one_path, || {
                format!(
                    "`{name}`'s glob `{glob}` needs `{path}` to be one of its `paths`, and no list"
                )
            })?;
        }
        for argument in
            paths.keys().chain(tool.globs.keys()).chain(read_when.keys()).chain(confirm_when)
        {
            let declared = parameters["properties"].get(argument).is_some();
            require(declared, || format!("`{name}` has no parameter `{argument}`"))?;
        }
    }
    let Capabilities { net, secrets, publish, commands, calls, .. } = &manifest.capabilities;
    let topics = manifest.subscriptions.iter().map(|subscription| &subscription.topic);
    // These go into the commands that we suggest.
    for text in topics.chain(publish).chain(commands).chain(calls) {
        require(text.len() <= 200 && !text.contains(char::is_control), || {
            format!("{text:?} is not one short line")
        })?;
    }
    net.iter().try_for_each(|rule| rule.parse::<HostRule>().map(drop))?;
    for Secret { name, origin, send } in secrets {
        require(is_word(name), || {
            format!("a secret's name must be letters, digits, '_' and '-', not {name:?}")
        })?;
        secrets::origin(origin).map_err(|failure| failure.message)?;
        if let Placement::Header(header) = send {
            let valid = is_word(header) && !header.eq_ignore_ascii_case("host");
            require(valid, || format!("a secret cannot be sent in the header {header:?}"))?;
        }
    }
    for topic in publish {
        require(topic.starts_with("plugin."), || {
            format!("it may publish only topics that start with `plugin.`, not {topic:?}")
        })?;
    }
    for topic in manifest.subscriptions.iter().map(|subscription| subscription.topic.as_str()) {
        let known = topic.starts_with("plugin.")
            || [TIMER_TOPIC, STARTED_TOPIC].contains(&topic)
            || CONVERSATION_TOPICS.contains(&topic);
        require(known, || {
            format!(
                "it may subscribe to plugin.*, {TIMER_TOPIC}, {STARTED_TOPIC}, {}, but not {topic:?}",
                CONVERSATION_TOPICS.join(", ")
            )
        })?;
    }
    require(commands.iter().all(|prefix| !prefix.trim().is_empty()), || "a command is empty".into())
}

fn program_parameters() -> Value {
    json!({
        "type": "object",
        "properties": {
            "args": {"type": "array", "items": {"type": "string"}, "description": "Command-line arguments"},
            "stdin": {"type": "string", "description": "Standard input"},
        },
        "additionalProperties": false,
    })
}

/// Returns the manifest of a plain program. With none of its own, it leaves every choice to the
/// user.
pub(crate) fn for_program(
    own: Option<Manifest>,
    name: &PluginName,
    imports_http: bool,
) -> Manifest {
    let mut manifest = own.unwrap_or_else(|| Manifest {
        description: "A WASI program".into(),
        capabilities: Capabilities {
            files: Some(Access::Write),
            net: Vec::from_iter(imports_http.then(|| "*".into())),
            ..Capabilities::default()
        },
        ..Manifest::named(name.clone())
    });
    // It has no `on-event`.
    manifest.subscriptions.clear();
    if manifest.tools.is_empty() {
        let description = format!("Run the program {name} and return its output.");
        manifest.tools.push(Tool { description, ..Tool::named("run") });
    }
    for tool in &mut manifest.tools {
        if tool.parameters["properties"].as_object().is_none_or(|properties| properties.is_empty())
        {
            tool.parameters = program_parameters();
        }
    }
    manifest
}

pub(crate) fn effective(mut manifest: Manifest, config: &PluginConfig) -> Manifest {
    if let Some(chosen) = &config.exports {
        let is_chosen = |tool: &Tool| chosen.iter().any(|it| wildcard_matches(it, &tool.name));
        let others = manifest.tools.extract_if(.., |tool| !is_chosen(tool));
        let reason = || "it is not among the chosen `exports`".into();
        manifest
            .left_out
            .extend(others.map(|it| LeftOutExport { name: it.name, reason: reason() }));
    }
    if config.read_only {
        let asked = &mut manifest.capabilities;
        asked.files = asked.files.map(|_| Access::Read);
        asked.publish.clear();
        asked.commands.clear();
        asked.timers = false;
        manifest.tools.iter_mut().for_each(|tool| tool.effect = Effect::Read);
        manifest
            .subscriptions
            .iter_mut()
            .for_each(|subscription| subscription.effect = Effect::Read);
    }
    manifest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn published_schema_is_the_one_that_is_parsed() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../wit/manifest.schema.json");
        let schema = serde_json::to_string_pretty(&schemars::schema_for!(Manifest)).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(path, &schema).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == schema,
            "run this test with UPDATE_SCHEMA=1"
        );
    }

    #[test]
    fn invalid_manifest_names_its_fault() {
        for (rest, expected) in [
            (r#""tools": [{"name": "a.b"}]"#, "a tool's name"),
            (r#""tools": [{"name": "a"}, {"name": "a"}]"#, "two tools"),
            (r#""tools": [{"name": "a", "paths": {"file": "read"}}]"#, "no parameter `file`"),
            (r#""tools": [{"name": "a", "efect": "read"}]"#, "unknown field `efect`"),
            (
                r#""tools": [{"name": "a", "parameters": {"type": "object", "required": 1}}]"#,
                "not a JSON Schema",
            ),
            (
                r#""capabilities": {"publish": ["workspace.message_received"]}"#,
                "only topics that start",
            ),
            (
                r#""capabilities": {"secrets": [{"name": "K", "origin": "http://a.test", "send": "bearer"}]}"#,
                "HTTPS",
            ),
            (
                r#""tools": [{"name": "a", "output": {"type": 1}}]"#,
                "output of `a` is not a JSON Schema",
            ),
            (r#""subscriptions": [{"topic": "tool.finished"}]"#, "may subscribe"),
        ] {
            let checked =
                parse(&format!(r#"{{"name": "p", {rest}}}"#)).and_then(|it| check_schemas(&it));
            let message = checked.unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }
}
