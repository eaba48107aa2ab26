//! A plugin as constant data. Each call gets a fresh instance, so nothing is built at start-up.

use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Result, arguments::Arguments, handler::EventHandlers, return_value::Content};

/// Adds the keys that few plugins have. It is code, so that the others link nothing for them.
type ExtendManifest = fn(&mut Value);

#[doc(hidden)]
pub struct Plugin {
    pub name: &'static str,
    pub version: &'static str,
    pub description: &'static str,
    pub files: Option<Access>,
    pub data: bool,
    pub tools: &'static [Tool],
    pub extend_manifest: ExtendManifest,
    pub events: Option<EventHandlers>,
}

#[doc(hidden)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: &'static str,
    pub category: &'static str,
    pub confirm: bool,
    pub parameters: &'static [Parameter],
    pub output: fn() -> Option<Value>,
    pub extend_manifest: ExtendManifest,
    pub call: fn(&Arguments) -> Result<Vec<Content>>,
}

#[doc(hidden)]
pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub required: bool,
    pub path: Option<Access>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[doc(hidden)]
pub enum Access {
    Read,
    Write,
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a function marked #[tool]")]
#[doc(hidden)]
pub trait IsTool {
    const TOOL: Tool;
}

impl Plugin {
    pub fn call(&self, name: &str, arguments: &str) -> Result<Vec<Content>> {
        let tool = self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            Error::new(format!("{} has no tool named {name}", self.name)).with_code("not-found")
        })?;
        (tool.call)(&Arguments::parse(arguments)?)
    }

    pub fn handle(&self, event: &str) -> Result {
        let none = || Error::new(format!("{} handles no events", self.name));
        let events = self.events.as_ref().ok_or_else(none)?;
        (events.dispatch)(events.handlers, event)
    }

    /// Returns whether the tool at `index` has the name of an earlier one, at compile time.
    pub const fn has_duplicate_name(&self, index: usize) -> bool {
        let mut earlier = 0;
        while earlier < index {
            if bytes_eq(self.tools[earlier].name.as_bytes(), self.tools[index].name.as_bytes()) {
                return true;
            }
            earlier += 1;
        }
        false
    }
}

/// Compares slices, on which a constant cannot use `==`.
const fn bytes_eq(left: &[u8], right: &[u8]) -> bool {
    match (left, right) {
        ([first, left @ ..], [other, right @ ..]) => *first == *other && bytes_eq(left, right),
        _ => left.is_empty() && right.is_empty(),
    }
}
