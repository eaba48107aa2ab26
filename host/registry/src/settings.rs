//! Whether a plugin can work with its settings.
//!
//! Its manifest's schema tells before any call. What no schema can tell, such as an address that
//! leads nowhere, is known from a call that failed with `invalid-settings`. That is kept in a file,
//! so that every process knows, until the tool works or the settings or the build change.

use std::{fs, path::PathBuf};

use agentos_protocol::{Code, Failure, ToolName};
use agentos_sandbox::{Digest, World};
use agentos_storage::files;
use agentos_text::shorten;
use jsonschema::error::ValidationErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Plugin, Registry, plugin_folder::PluginFolder};

/// A plugin wrote the message, or it quotes a setting, and either may be of any length.
const MAX_PROBLEM_BYTES: usize = 2000;

#[derive(PartialEq, Serialize, Deserialize)]
struct FailedCall {
    /// Stands for the build and the settings that the call had.
    fingerprint: Digest,
    tool: ToolName,
    message: String,
}

impl PluginFolder {
    /// It is not in a subfolder, so that watchers see it change.
    pub(crate) fn settings_failure(&self) -> PathBuf {
        self.path.join("settings-failure.json")
    }

    fn failed_call(&self) -> Option<FailedCall> {
        serde_json::from_slice(&fs::read(self.settings_failure()).ok()?).ok()
    }
}

impl Registry {
    /// Records what a call's outcome says about its plugin's settings. Pass a masked failure.
    pub fn record_outcome(
        &self,
        plugin: &Plugin,
        tool: &ToolName,
        outcome: Result<(), &Failure>,
    ) -> Result<(), Failure> {
        let folder = self.folder(&plugin.name);
        match outcome {
            Ok(()) if folder.failed_call().is_some_and(|failed| failed.tool == *tool) => {
                files::remove(&folder.settings_failure())
            }
            Err(failure) if failure.code == Code::INVALID_SETTINGS => {
                let mut message = failure.message.clone();
                shorten(&mut message, MAX_PROBLEM_BYTES);
                let failed =
                    FailedCall { fingerprint: plugin.fingerprint(), tool: tool.clone(), message };
                if folder.failed_call().as_ref() == Some(&failed) || folder.wasm()?.is_none() {
                    return Ok(());
                }
                let json = serde_json::to_vec(&failed).map_err(Failure::failed)?;
                files::write(&folder.settings_failure(), &json)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn settings_problem(&self, plugin: &Plugin) -> Option<Failure> {
        let folder = self.folder(&plugin.name);
        if let Some(mut mismatch) = plugin.schema_mismatch() {
            self.mask().unwrap_or_default().text(&mut mismatch);
            shorten(&mut mismatch, MAX_PROBLEM_BYTES);
            let fix = format!("Correct it in {}", folder.config().display());
            return Some(Failure::new(Code::INVALID_SETTINGS, mismatch).hint(fix));
        }
        match plugin.world {
            World::Program => return plugin.environment().err(),
            World::Component => return plugin.config_values().err(),
            World::Function | World::Service => {}
        }
        let failed = folder.failed_call().filter(|it| it.fingerprint == plugin.fingerprint())?;
        let FailedCall { tool, message, .. } = failed;
        Some(Failure::new(Code::INVALID_SETTINGS, format!("{tool} failed: {message}")))
    }
}

impl Plugin {
    fn fingerprint(&self) -> Digest {
        Digest::of(json!([self.digest, self.config.settings]).to_string().as_bytes())
    }

    fn schema_mismatch(&self) -> Option<String> {
        // The schema was checked when the build was loaded.
        let validator = jsonschema::validator_for(self.manifest.settings.as_ref()?).ok()?;
        let settings = Value::Object(self.config.settings.clone());
        let error = validator.validate(&settings).err()?;
        let key = error.instance_path().to_string().replace('/', ".");
        let cause = match error.kind() {
            // The expression itself helps nobody who has mistyped an address.
            ValidationErrorKind::Pattern { .. } => {
                format!("{} has the wrong form", error.instance())
            }
            ValidationErrorKind::Enum { options } => {
                let options = options.as_array().into_iter().flatten().map(Value::to_string);
                let options = options.collect::<Vec<_>>().join(", ");
                format!("{} is not one of {options}", error.instance())
            }
            _ => error.to_string(),
        };
        Some(format!("settings{key} is wrong: {cause}"))
    }

    /// Returns the environment variables of a program or a component, which are its setting `env`.
    pub fn environment(&self) -> Result<Vec<(String, String)>, Failure> {
        let invalid = |problem: String| {
            Failure::failed(format!("{problem} in {}'s config.yaml", self.name)).hint(
                "Give each variable as NAME: \"value\", as in settings: {env: {VERSION: \"1.10\"}}",
            )
        };
        let variable = |(name, value): (&String, &Value)| {
            let is_name = !name.is_empty() && !name.contains(['=', '\0']);
            let value = as_written(value).filter(|value| is_name && !value.contains('\0'));
            value.map(|value| (name.clone(), value)).ok_or_else(|| {
                invalid(format!("settings.env has the invalid environment variable {name:?}"))
            })
        };
        match self.config.settings.get("env") {
            None | Some(Value::Null) => Ok(Vec::new()),
            Some(Value::Object(variables)) => variables.iter().map(variable).collect(),
            Some(_) => Err(invalid("settings.env is not a map".into())),
        }
    }

    /// Returns what `wasi:config` gives: the settings, and then the environment variables.
    pub fn config_values(&self) -> Result<Vec<(String, String)>, Failure> {
        let settings = &self.config.settings;
        let entry = |(name, value): (&String, &Value)| {
            let nested = (value.is_array() || value.is_object()).then(|| value.to_string());
            let text = nested.or_else(|| as_written(value)).ok_or_else(|| {
                Failure::failed(format!(
                    "settings.{name} in {}'s config.yaml is not text",
                    self.name
                ))
                .hint("Put it in quotes, or 1.10 would be read as 1.1.")
            })?;
            Ok((name.clone(), text))
        };
        let variables = self.environment()?.into_iter();
        let variables = variables.filter(|(name, _)| !settings.contains_key(name));
        settings
            .iter()
            .filter(|(name, _)| *name != "env")
            .map(entry)
            .chain(variables.map(Ok))
            .collect()
    }
}

/// Returns a plain value as the user wrote it, if that can be known.
fn as_written(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        // YAML has made 1.1 of 1.10 by now.
        Value::Number(number) if number.is_f64() => None,
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null => Some(String::new()),
        Value::Array(_) | Value::Object(_) => None,
    }
}
