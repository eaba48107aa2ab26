//! `agentos mcp`, and what `agentos serve` shares with it.

use std::{collections::BTreeMap, env, path::Path, process::ExitCode};

use agentos_protocol::{Code, Failure, PluginName};
use agentos_runtime::ServiceLevel;
use agentos_server::ToolFilter;
use agentos_storage::files::PathContext;
use serde_json::json;

use super::CommandResult;
use crate::{
    app::App,
    arguments::{McpFlags, ToolFilterFlags},
    output::{self, Stream::Stdout},
    render::text,
    signals,
};

pub(super) async fn run(app: &mut App, flags: McpFlags) -> CommandResult {
    let filter = tool_filter(app, &flags.filter)?;
    if flags.print_config {
        return print_config(app, &flags.filter).map(|()| ExitCode::SUCCESS);
    }
    let stop = signals::stop()?;
    let server = app.start_serving(ServiceLevel::WatchPlugins).await?;
    // On a worker, so that a request needs no other thread to be woken.
    let session = tokio::spawn(agentos_server::serve_stdio(server, filter));
    let end = async {
        tokio::select! {
            ended = session => ended.map_err(Failure::failed)?,
            stopped = stop => stopped,
        }
    };
    app.serve_until(end).await.map(|()| ExitCode::SUCCESS)
}

/// Builds the filter from the flags. A misspelt name is an error here, since the client would only
/// show an empty list.
pub(super) fn tool_filter(app: &App, flags: &ToolFilterFlags) -> Result<ToolFilter, Failure> {
    if !flags.plugins.is_empty() {
        let mut known = app.registry()?.names()?;
        let servers = app.home.config().mcp_servers.keys();
        known.extend(servers.map(|name| PluginName::made_from(name)));
        if let Some(name) = flags.plugins.iter().find(|name| !known.contains(name)) {
            return Err(Failure::new(Code::NOT_FOUND, format!("no plugin is called {name}"))
                .hint(format!("There are: {}", text::comma_list(&Vec::from_iter(&known)))));
        }
    }
    Ok(ToolFilter { plugins: flags.plugins.clone(), shell: flags.shell })
}

/// How another program can start this command again, from anywhere.
pub(super) struct LaunchCommand {
    pub(super) argv: Vec<String>,
    pub(super) environment: BTreeMap<&'static str, String>,
}

impl LaunchCommand {
    pub(super) fn new(
        app: &App,
        command: &str,
        flags: &ToolFilterFlags,
        folder: Option<&Path>,
    ) -> Result<Self, Failure> {
        let as_text = |path: &Path| {
            let text = path.to_str().map(String::from);
            text.ok_or_else(|| Failure::failed(format!("{} is not UTF-8", path.display())))
        };
        let program = env::current_exe().path_context("find", Path::new("agentos"))?;
        let mut argv = vec![as_text(&program)?, command.to_owned()];
        argv.extend(flags.plugins.iter().flat_map(|name| ["--plugin".into(), name.to_string()]));
        argv.extend(flags.shell.then(|| "--shell".into()));
        argv.extend(app.globals.yes.then(|| "--yes".into()));
        if let Some(folder) = folder {
            argv.extend(["-C".into(), as_text(folder)?]);
        }
        let folders = [("AGENTOS_HOME", app.home.root()), ("AGENTOS_CACHE", app.home.cache())];
        let named = folders.into_iter().filter(|(name, _)| env::var_os(name).is_some());
        let environment = named.map(|(name, path)| Ok((name, as_text(path)?)));
        Ok(Self { argv, environment: environment.collect::<Result<_, Failure>>()? })
    }
}

fn print_config(app: &App, flags: &ToolFilterFlags) -> Result<(), Failure> {
    let here = env::current_dir().path_context("open", Path::new("."))?;
    let folder = app.globals.folder.as_ref().map(|_| here.as_path());
    let LaunchCommand { argv, environment } = LaunchCommand::new(app, "mcp", flags, folder)?;
    let mut entry = json!({"command": argv[0], "args": argv[1..]});
    if !environment.is_empty() {
        entry["env"] = json!(environment);
    }
    let config = json!({"mcpServers": {"agentos": entry}});
    if app.globals.json {
        return output::json(&config);
    }
    Stdout.write_verbatim(&format!("{config:#}\n"));
    if folder.is_none() {
        output::notice(
            "its tools work in the folder that the client starts it in. To fix one: -C DIR",
        );
    }
    Ok(())
}
