//! How a new build differs from the one in use, for a person to weigh before it is installed.

use agentos_protocol::manifest::{Manifest, Tool};
use serde::Serialize;

use crate::{Grants, requested_permissions, warnings};

/// The differences in tools and permissions.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct BuildChanges {
    /// The tools that are new, each with its effect.
    pub added_tools: Vec<ToolChange>,
    /// The tools that are gone.
    pub removed_tools: Vec<String>,
    /// The tools that both builds have, each with what differs.
    pub changed_tools: Vec<ToolChange>,
    /// What only the new build asks for.
    pub added_permissions: Vec<PermissionChange>,
    /// What only the old build asked for, in words.
    pub removed_permissions: Vec<String>,
    /// The warnings that only the new build earns.
    pub warnings: Vec<String>,
}

/// A tool's name, and what there is to say of it.
#[derive(Debug, PartialEq, Serialize)]
pub struct ToolChange {
    /// The name, without the plugin's.
    pub name: String,
    /// The effect of a new tool, or the parts of an old one that differ.
    pub details: Vec<String>,
}

/// A new request.
#[derive(Debug, PartialEq, Serialize)]
pub struct PermissionChange {
    /// The request in plain words.
    pub words: String,
    /// It needs no grant, or one that the plugin has already covers it.
    pub granted: bool,
}

fn differences(old: &Tool, new: &Tool) -> Vec<String> {
    let effect = format!("effect {} to {}", old.effect.as_str(), new.effect.as_str());
    let asks =
        |it: &Tool| (it.confirm, it.confirm_when.clone(), it.read_when.clone(), it.on_demand);
    let parts = [
        (old.effect != new.effect, effect.as_str()),
        (asks(old) != asks(new), "when it asks first"),
        ((&old.paths, &old.globs) != (&new.paths, &new.globs), "the paths that it uses"),
        (old.parameters != new.parameters, "arguments"),
        (old.output != new.output, "result"),
        (old.description != new.description, "description"),
    ];
    let named: Vec<_> = parts.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect();
    if named.is_empty() && old != new { vec!["how it is offered".into()] } else { named }
}

impl BuildChanges {
    /// Compares two manifests. `grants` are those that the new build would have.
    pub fn between(old: &Manifest, new: &Manifest, grants: &Grants) -> Self {
        let mut changes = Self::default();
        for tool in &new.tools {
            let name = tool.name.clone();
            match old.tools.iter().find(|old| old.name == name) {
                Some(old) if old == tool => {}
                Some(old) => {
                    changes
                        .changed_tools
                        .push(ToolChange { name, details: differences(old, tool) });
                }
                None => {
                    let details = vec![tool.effect.as_str().into()];
                    changes.added_tools.push(ToolChange { name, details });
                }
            }
        }
        let gone = old.tools.iter().filter(|old| new.tools.iter().all(|it| it.name != old.name));
        changes.removed_tools = gone.map(|tool| tool.name.clone()).collect();
        let before = requested_permissions(old, grants);
        let after = requested_permissions(new, grants);
        let added = after.iter().filter(|it| !before.contains(it));
        changes.added_permissions = added
            .map(|it| PermissionChange { words: it.words.clone(), granted: it.granted })
            .collect();
        let removed = before.iter().filter(|it| !after.contains(it));
        changes.removed_permissions = removed.map(|it| it.words.clone()).collect();
        changes.warnings = warnings(new);
        changes.warnings.retain(|warning| !warnings(old).contains(warning));
        changes
    }
}
