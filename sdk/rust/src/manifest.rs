//! What a plugin says about itself.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    plugin::{Plugin, Tool},
    schema,
};

impl Plugin {
    pub fn manifest(&self) -> Value {
        let parameters = self.tools.iter().flat_map(|tool| tool.parameters);
        let files = parameters.filter_map(|parameter| parameter.path).chain(self.files).max();
        let mut manifest = json!({
            "name": self.name,
            "version": self.version,
            "description": self.description,
            "capabilities": {"files": files, "data": self.data},
            "tools": self.tools.iter().map(tool_manifest).collect::<Value>(),
        });
        (self.extend_manifest)(&mut manifest);
        if let Some(events) = &self.events {
            (events.declare)(events.handlers, &mut manifest);
        }
        manifest
    }
}

fn tool_manifest(tool: &Tool) -> Value {
    let paths: BTreeMap<_, _> = tool
        .parameters
        .iter()
        .filter_map(|parameter| Some((parameter.name, parameter.path?)))
        .collect();
    let mut manifest = json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": schema::parameters_schema(tool.parameters),
        "effect": tool.effect,
        "category": tool.category,
        "confirm": tool.confirm,
        "paths": paths,
    });
    if let Some(schema) = (tool.output)() {
        manifest["output"] = schema;
    }
    (tool.extend_manifest)(&mut manifest);
    manifest
}
