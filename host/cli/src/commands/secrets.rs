//! `agentos secrets`. A value is never an argument, where other users and the shell's history see
//! it.

use std::{io::IsTerminal, process::ExitCode};

use agentos_home::secrets;
use agentos_protocol::{Failure, secret::StoredSecret};
use agentos_text::decode;
use serde_json::{Value, json};

use super::CommandResult;
use crate::{
    app::App,
    arguments::SecretsCommand,
    input,
    output::{self, PLAIN, Stream::Stdout},
    render::text,
};

pub(super) fn run(app: &App, command: SecretsCommand) -> CommandResult {
    let App { home, globals, .. } = app;
    let report = |object: Value, text: String| {
        if globals.json {
            output::json(&object)?
        } else {
            Stdout.println(PLAIN, &text)
        }
        Ok(ExitCode::SUCCESS)
    };
    let providers = agentos_runtime::key_variables(home.config());
    let owner = |secret: &StoredSecret| match (&secret.plugin, providers.get(&secret.name)) {
        (Some(plugin), _) => plugin.to_string(),
        (None, Some(provider)) => format!("{provider} models"),
        (None, None) if let Some(server) = secret.mcp_server() => format!("MCP server {server}"),
        (None, None) => "no provider".to_owned(),
    };
    match command {
        SecretsCommand::Set { name, plugin, origin } => {
            let secret = if plugin.is_none() && origin.is_none() && providers.contains_key(&name) {
                StoredSecret { plugin, name, origin, value: String::new() }
            } else {
                app.registry()?.find_secret(&name, plugin.as_ref(), origin.as_deref())?
            };
            let only = secret.origin.as_ref().map(|it| format!(", to be sent only to {it}"));
            let purpose =
                format!("{} for {}{}", secret.name, owner(&secret), only.unwrap_or_default());
            let object = as_json(&secret);
            secrets::set(home, StoredSecret { value: read_value(&purpose)?, ..secret })?;
            report(object, format!("Stored {purpose}"))
        }
        SecretsCommand::Remove { name, plugin } => {
            let removed = secrets::remove(home, &name, plugin.as_ref())?;
            let object = json!({"name": name, "plugin": removed.plugin});
            report(object, format!("Removed {name} for {}", owner(&removed)))
        }
        SecretsCommand::List if globals.json => secrets::read(home)?
            .iter()
            .try_for_each(|it| output::json(&as_json(it)))
            .map(|()| ExitCode::SUCCESS),
        SecretsCommand::List => {
            let rows = secrets::read(home)?.into_iter().map(|secret| {
                let owner = owner(&secret);
                [secret.name, owner, secret.origin.unwrap_or_default()]
            });
            Stdout.write(&text::table(rows, None));
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn as_json(StoredSecret { name, plugin, origin, .. }: &StoredSecret) -> Value {
    json!({"name": name, "plugin": plugin, "origin": origin})
}

fn read_value(purpose: &str) -> Result<String, Failure> {
    let value = if std::io::stdin().is_terminal() {
        let typed = rpassword::prompt_password(format!("{purpose}: "));
        typed.map_err(|error| Failure::failed(format!("cannot read the secret: {error}")))?
    } else {
        decode(&input::piped()?, "standard input")?
    };
    Ok(value.trim().into())
}
