//! The manifest that a component's exports and imports amount to.

use agentos_protocol::{
    Failure, PluginName,
    manifest::{Access, Capabilities, Effect, LeftOutExport, MAX_TOOL_NAME_BYTES, Manifest, Tool},
};
use serde_json::Value;
use wasmtime::component::Type;

use super::{
    ExportedFunction,
    docs::Docs,
    schema::{Direction, SchemaBuilder},
};
use crate::{
    Program,
    program::{LinkedCode, LinkedComponent},
};

/// Enough to show why, if a component has no tool at all.
const MAX_LISTED_EXPORTS: usize = 10;

impl Program {
    /// Returns the manifest of a [`crate::World::Component`]. `bytes` is its file, for the doc comments.
    pub fn derive_manifest(&self, name: PluginName, bytes: &[u8]) -> Result<Manifest, Failure> {
        let LinkedCode::Component(linked) = &self.0.code else {
            return Err(Failure::failed("it is not a component"));
        };
        let docs = Docs::read(bytes, linked.instance_pre.component());
        let capabilities = capabilities(linked);
        let (effect, on_demand) = effect(&capabilities);
        let mut tools = Vec::<Tool>::new();
        let mut left_out = Vec::new();
        for function in &linked.functions {
            let is_first = linked.functions.iter().find(|it| it.tool == function.tool);
            let mapped = match is_first.is_some_and(|first| std::ptr::eq(first, function)) {
                true => tool(function, &docs),
                false => Err("another export has its name"),
            };
            match mapped {
                Ok(tool) => tools.push(Tool { effect, on_demand, ..tool }),
                Err(reason) => {
                    let path = function.interface.iter().chain([&function.name]);
                    let name = path.map(String::as_str).collect::<Vec<_>>().join("#");
                    left_out.push(LeftOutExport { name, reason: reason.into() });
                }
            }
        }
        if tools.is_empty() {
            let failure = Failure::failed("none of its exports can be a tool");
            let listed = left_out.iter().take(MAX_LISTED_EXPORTS);
            return Err(listed.fold(failure, |failure, export| failure.hint(export)));
        }
        let description = docs.of_component().unwrap_or("A WebAssembly component").into();
        Ok(Manifest { description, capabilities, tools, left_out, ..Manifest::named(name) })
    }
}

fn capabilities(linked: &LinkedComponent) -> Capabilities {
    let any_if = |import| Vec::from_iter(linked.imports(import).then(|| "*".to_owned()));
    let publishes = linked.imports("agentos:plugin/events");
    Capabilities {
        files: linked.imports("wasi:filesystem/").then_some(Access::Write),
        net: any_if("wasi:http/outgoing-handler"),
        commands: any_if("agentos:plugin/commands"),
        calls: any_if("agentos:plugin/tools"),
        models: linked.imports("agentos:plugin/models"),
        publish: Vec::from_iter(publishes.then(|| "plugin.*".into())),
        ..Capabilities::default()
    }
}

/// Returns the most that any of the functions could do, and whether it acts outside only on demand.
fn effect(asked: &Capabilities) -> (Effect, bool) {
    match () {
        () if !asked.commands.is_empty() => (Effect::External, false),
        () if !asked.net.is_empty() => (Effect::External, true),
        () if asked.files.is_some() || !asked.calls.is_empty() || !asked.publish.is_empty() => {
            (Effect::Write, false)
        }
        () => (Effect::Read, false),
    }
}

fn tool(function: &ExportedFunction, docs: &Docs) -> Result<Tool, &'static str> {
    let ExportedFunction { tool: name, signature, .. } = function;
    if function.name.starts_with('[') {
        return Err("it belongs to a resource");
    } else if signature.async_() {
        return Err("it is asynchronous");
    } else if name.len() > MAX_TOOL_NAME_BYTES {
        return Err("its name is too long");
    } else if name.contains([':', '<']) {
        return Err("its interface has no plain name");
    }
    let parameters =
        SchemaBuilder::new(docs, Direction::Input).object(signature.params(), &Value::Null)?;
    let output_schema = |kind| SchemaBuilder::new(docs, Direction::Output).of(&kind);
    let returned = match signature.results().next() {
        Some(Type::Result(result)) => {
            result.err().map(output_schema).transpose()?;
            result.ok()
        }
        other => other,
    };
    let undocumented = || format!("Call the function {}.", function.name);
    Ok(Tool {
        description: docs.of_function(function).map_or_else(undocumented, String::from),
        parameters,
        output: returned.map(output_schema).transpose()?,
        ..Tool::named(name)
    })
}
