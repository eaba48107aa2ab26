//! Components that were not written for AgentOS. Each function that one exports is a tool, and its
//! WIT types say what the tool takes and gives.

mod docs;
mod manifest;
mod schema;
mod value;

use agentos_protocol::{Code, Failure, tool::Content};
use serde_json::Value;
use wasmtime::{
    Store,
    component::{
        Component, ComponentExportIndex, Instance, Type, Val,
        types::{ComponentFunc, ComponentItem},
    },
    format_err,
};

use crate::{FailureCause, outcome::GuestResult, state::InstanceState};

/// The packages of which some version is linked.
const PROVIDED: [&str; 9] = [
    "wasi:cli/",
    "wasi:clocks/",
    "wasi:config/",
    "wasi:filesystem/",
    "wasi:http/",
    "wasi:io/",
    "wasi:random/",
    "wasi:sockets/",
    "agentos:plugin/",
];
/// componentize-py leaves in each component the function that set it up during its build.
const BUILD_TIME_EXPORT: (Option<&str>, &str) = (Some("exports"), "init");

pub(crate) struct ExportedFunction {
    /// The function's name, after its interface's if another has the same.
    tool: String,
    /// The interface's whole name. `None` for a function of the world itself.
    interface: Option<String>,
    name: String,
    index: ComponentExportIndex,
    signature: ComponentFunc,
}

/// Returns `types` for `wasi:http/types@0.2.0`.
fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}

pub(crate) fn exported_functions(component: &Component) -> Vec<ExportedFunction> {
    let engine = component.engine();
    let mut functions = Vec::new();
    let mut add = |interface: Option<&str>, name: &str, item| {
        let ComponentItem::ComponentFunc(signature) = item else { return };
        let parent = interface.and_then(|it| component.get_export_index(None, it));
        let index = component.get_export_index(parent.as_ref(), name);
        functions.extend(index.filter(|_| (interface, name) != BUILD_TIME_EXPORT).map(|index| {
            let interface = interface.map(String::from);
            ExportedFunction { tool: name.into(), interface, name: name.into(), index, signature }
        }));
    };
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            ComponentItem::ComponentInstance(interface) => {
                interface.exports(engine).for_each(|(inner, it)| add(Some(name), inner, it.ty));
            }
            item => add(None, name, item),
        }
    }
    let mut uses = std::collections::HashMap::<String, usize>::new();
    functions.iter().for_each(|function| *uses.entry(function.name.clone()).or_default() += 1);
    for function in functions.iter_mut().filter(|function| uses[&function.name] > 1) {
        if let Some(interface) = &function.interface {
            function.tool = format!("{}-{}", short_name(interface), function.name);
        }
    }
    functions
}

/// Returns the imports that need code from a package which is not linked in any version.
pub(crate) fn foreign_imports(component: &Component) -> Vec<String> {
    let engine = component.engine();
    let needs_code = |item: &ComponentItem| match item {
        ComponentItem::Type(_) => false,
        ComponentItem::ComponentInstance(interface) => {
            interface.exports(engine).any(|(_, it)| !matches!(it.ty, ComponentItem::Type(_)))
        }
        _ => true,
    };
    let kind = component.component_type();
    let foreign = kind.imports(engine).filter(|(name, import)| {
        needs_code(&import.ty) && !PROVIDED.iter().any(|package| name.starts_with(package))
    });
    foreign.map(|(name, _)| name.into()).collect()
}

pub(crate) async fn call(
    functions: &[ExportedFunction],
    store: &mut Store<InstanceState>,
    instance: Instance,
    tool: &str,
    arguments: &Value,
) -> wasmtime::Result<GuestResult> {
    let missing = || format_err!("it does not export {tool}");
    let exported = functions.iter().find(|it| it.tool == tool).ok_or_else(missing)?;
    let function = instance.get_func(&mut *store, exported.index).ok_or_else(missing)?;
    let parameter = |(name, kind): (&str, Type)| {
        value::from_json(&arguments[name], &kind).map_err(|problem| format!("`{name}`: {problem}"))
    };
    let parameters: Result<Vec<_>, _> = exported.signature.params().map(parameter).collect();
    let parameters = match parameters {
        Ok(parameters) => parameters,
        Err(problem) => {
            let failure =
                Failure::new(Code::INVALID_ARGUMENTS, format!("wrong argument {problem}"));
            return Ok(Err((failure, FailureCause::Stopped)));
        }
    };
    let mut results = vec![Val::Bool(false); exported.signature.results().len()];
    function.call_async(&mut *store, &parameters, &mut results).await?;
    let content = match results.pop() {
        Some(Val::Result(Err(error))) => return Ok(Err((failure(error), FailureCause::Guest))),
        Some(Val::Result(Ok(returned))) => content(returned.map(|it| *it)),
        returned => content(returned),
    };
    let bytes = content.first().map_or(0, |piece| match piece {
        Content::Text { text } => text.len(),
        Content::Data { data } => data.to_string().len(),
        Content::Media { base64, .. } => base64.len(),
    });
    let charged = store.data().call_state.lock().charge(bytes);
    Ok(charged.map(|()| content).map_err(|failure| (failure, FailureCause::Stopped)))
}

/// A model gets text as it is, and anything else as JSON.
fn content(returned: Option<Val>) -> Vec<Content> {
    match returned.map(value::to_json) {
        None => vec![Content::Text { text: "Done.".into() }],
        Some(Value::String(text)) => {
            vec![Content::Text { text: text.clone() }, Content::Data { data: text.into() }]
        }
        Some(data) => vec![Content::Data { data }],
    }
}

fn failure(error: Option<Box<Val>>) -> Failure {
    Failure::failed(match error.map(|error| value::to_json(*error)) {
        Some(Value::String(text)) if !text.is_empty() => text,
        None | Some(Value::String(_)) => "the function failed, and gave no reason".into(),
        Some(data) => data.to_string(),
    })
}
