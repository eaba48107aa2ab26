//! `agentos acp`.

use std::{env, path::Path, process::ExitCode};

use agentos_protocol::{Failure, agent::AgentChoice};
use agentos_runtime::ServiceLevel;
use agentos_storage::files::PathContext;
use serde_json::json;

use super::{CommandResult, mcp::LaunchCommand};
use crate::{
    app::App,
    arguments::{AcpFlags, Editor, ToolFilterFlags},
    output::{self, Stream::Stdout},
    signals,
};

pub(super) async fn run(app: &mut App, flags: AcpFlags) -> CommandResult {
    let choice = AgentChoice { agent: flags.agent, model: flags.model };
    if let Some(editor) = flags.print_config {
        return print_config(app, editor, choice).map(|()| ExitCode::SUCCESS);
    }
    if app.is_attended() {
        output::notice("this command is for an editor to run: agentos acp --print-config");
    }
    let stop = signals::stop()?;
    // No timers fire, since any session may be a dry run.
    let server = app.start_serving(ServiceLevel::WatchPlugins).await?;
    let serving = agentos_server::serve_acp(server, choice, stop);
    app.serve_until(serving).await.map(|()| ExitCode::SUCCESS)
}

fn print_config(app: &App, editor: Editor, choice: AgentChoice) -> Result<(), Failure> {
    let here = env::current_dir().path_context("open", Path::new("."))?;
    let folder = app.globals.folder.as_ref().map(|_| here.as_path());
    let no_filter = ToolFilterFlags { plugins: Vec::new(), shell: false };
    let mut launch = LaunchCommand::new(app, "acp", &no_filter, folder)?;
    launch.argv.extend(choice.agent.into_iter().flat_map(|it| ["--agent".into(), it.to_string()]));
    launch.argv.extend(choice.model.into_iter().flat_map(|it| ["--model".into(), it]));
    if matches!(editor, Editor::Neovim) {
        // avante.nvim passes on only `PATH`, so no XDG variable would lead to these.
        for (name, path) in [("AGENTOS_HOME", app.home.root()), ("AGENTOS_CACHE", app.home.cache())]
        {
            launch.environment.insert(name, path.display().to_string());
        }
    }
    let LaunchCommand { argv, environment } = &launch;
    let mut entry = json!({"command": argv[0], "args": argv[1..], "env": environment});
    let (config, place) = match editor {
        Editor::Zed => {
            entry["type"] = "custom".into();
            (json!({"agent_servers": {"AgentOS": entry}}), "Zed's settings.json")
        }
        Editor::Jetbrains => {
            (json!({"agent_servers": {"AgentOS": entry}}), "~/.jetbrains/acp.json")
        }
        Editor::Neovim => (json!({"acp_providers": {"agentos": entry}}), "init.lua"),
    };
    match editor {
        _ if app.globals.json => return output::json(&config),
        Editor::Neovim => Stdout.write_verbatim(&avante_setup(&launch)),
        Editor::Zed | Editor::Jetbrains => Stdout.write_verbatim(&format!("{config:#}\n")),
    }
    output::notice(&format!("add this to {place}"));
    Ok(())
}

/// Returns the Lua for avante.nvim, which would otherwise answer every question with yes.
fn avante_setup(LaunchCommand { argv, environment }: &LaunchCommand) -> String {
    let command = lua_string(&argv[0]);
    let args = argv[1..].iter().map(|it| lua_string(it)).collect::<Vec<_>>().join(", ");
    let variables = environment.iter().map(|(name, it)| format!(", {name} = {}", lua_string(it)));
    let variables: String = variables.collect();
    format!(
        r#"require("avante").setup({{
  provider = "agentos",
  behaviour = {{ auto_approve_tool_permissions = false }},
  acp_providers = {{
    agentos = {{
      command = {command},
      args = {{ {args} }},
      env = {{ HOME = os.getenv("HOME"){variables} }},
    }},
  }},
}})
"#
    )
}

fn lua_string(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:03}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
