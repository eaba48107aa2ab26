//! `agentos call TOOL --help`.

use std::process::ExitCode;

use agentos_protocol::{
    Code, Failure,
    manifest::Effect,
    tool::{ListTools, ToolInfo},
};
use agentos_runtime::ServiceLevel;
use clap::CommandFactory;
use serde_json::Value;

use super::CommandResult;
use crate::{
    app::App,
    arguments::Arguments,
    output::{self, BOLD, PLAIN, Stream::Stdout},
    render::text,
};

/// Deep enough for a list of lists, and an end to a schema that refers to itself.
const MAX_TYPE_DEPTH: usize = 4;

/// Prints the help of `call` itself.
pub(crate) fn call_help() -> CommandResult {
    let mut agentos = Arguments::command();
    agentos.build();
    let printed = agentos.find_subcommand_mut("call").map_or(Ok(()), clap::Command::print_help);
    printed.map(|()| ExitCode::SUCCESS).map_err(Failure::failed)
}

pub(super) async fn print(app: &mut App, name: &str) -> CommandResult {
    app.start(ServiceLevel::Tools).await?;
    let tools = app.request(ListTools::default()).await?;
    let Some(tool) = tools.iter().find(|tool| tool.name.as_str() == name) else {
        let likely = agentos_text::closest(name, tools.iter().map(|tool| tool.name.as_str()));
        let likely = likely.map(|name| format!("Did you mean {name}? ")).unwrap_or_default();
        return Err(Failure::new(Code::NOT_FOUND, format!("no tool is called {name}"))
            .hint(format!("{likely}To see them all: agentos tools")));
    };
    if app.globals.json {
        output::json(tool)?
    } else {
        describe(tool)
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(ToolInfo { name, description, parameters, output, effect, .. }: &ToolInfo) {
    let usage = fields(parameters).map(|(key, _, is_required)| match is_required {
        true => format!(" {key}={}", key.to_uppercase()),
        false => format!(" [{key}=…]"),
    });
    let effect = match effect {
        Effect::Read => "It changes nothing.",
        Effect::Write => "Its changes can be previewed with --dry-run, and undone.",
        Effect::External => "It may act outside the sandbox, where no undo reaches.",
    };
    let usage: String = usage.collect();
    Stdout.println(
        PLAIN,
        &format!("{}\n{effect}\n\nUsage: agentos call {name}{usage}", description.trim()),
    );
    print_fields("Arguments:", parameters);
    output.iter().for_each(|schema| print_fields("Data, with --json:", schema));
}

fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value, bool)> {
    let required = |key: &String| {
        schema["required"].as_array().is_some_and(|it| it.contains(&key.as_str().into()))
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(move |(key, it)| (key, it, required(key)))
}

fn print_fields(heading: &str, schema: &Value) {
    let rows = fields(schema).map(|(key, field, is_required)| {
        let optional = if is_required { "" } else { ", optional" };
        let default =
            field.get("default").filter(|it| !it.is_null()).map(|it| format!(" [default: {it}]"));
        let about = field["description"].as_str().unwrap_or_default().to_owned()
            + &default.unwrap_or_default();
        [key.clone(), type_of(field, schema, MAX_TYPE_DEPTH) + optional, about]
    });
    let table = text::table(rows, None);
    if !table.is_empty() {
        Stdout.println(BOLD, &format!("\n{heading}"));
        Stdout.println(PLAIN, &text::indented(&table));
    }
}

/// Names a schema's type, or lists the values that it allows.
fn type_of(schema: &Value, root: &Value, depth: usize) -> String {
    let Some(depth) = depth.checked_sub(1) else { return "any".into() };
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let target = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
    let variants = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    let mut names: Vec<_> = match (&schema["type"], target, variants) {
        (_, Some(target), _) => vec![type_of(target, root, depth)],
        (_, _, Some(variants)) => variants.iter().map(|it| type_of(it, root, depth)).collect(),
        _ if let Some(values) = schema["enum"].as_array() => values.iter().map(word).collect(),
        _ if let Some(value) = schema.get("const") => vec![word(value)],
        (Value::Array(types), ..) => types.iter().map(word).collect(),
        (Value::String(name), ..) => vec![name.clone()],
        _ => vec!["any".into()],
    };
    if names.len() > 1 {
        names.retain(|name| name != "null");
    }
    for name in names.iter_mut().filter(|name| *name == "array" && schema.get("items").is_some()) {
        *name = format!("list of {}", type_of(&schema["items"], root, depth));
    }
    names.join(" | ")
}
