//! `agentos mcp`, and what `agentos serve` shares with it.

use std::{collections::BTreeMap, env, path::Path, process::ExitCode};

use agentos_protocol::{Code, Failure, PluginName};
use agentos_runtime::ServiceLevel;
use agentos_server::ToolFilter;
use agentos_storage::files::PathContext;
use serde_json::json;

use super::Outcome;
use crate::{
    arguments::{McpFlags, OfferFlags},
    host::Host,
    output::{self, Stream::Stdout},
    render::text,
    signals,
};

pub(super) async fn run(host: &mut Host, flags: McpFlags) -> Outcome {
    let offer = offer(host, &flags.offer)?;
    if flags.print_config {
        return print_config(host, &flags.offer).map(|()| ExitCode::SUCCESS);
    }
    let stop = signals::stop()?;
    let site = host.start_serving(ServiceLevel::WatchPlugins).await?;
    // On a worker, so that a request needs no other thread to be woken.
    let session = tokio::spawn(agentos_server::serve_stdio(site, offer));
    let end = async {
        tokio::select! {
            ended = session => ended.map_err(Failure::failed)?,
            stopped = stop => stopped,
        }
    };
    host.serve_until(end).await.map(|()| ExitCode::SUCCESS)
}

/// A misspelt name is an error here, since the client would only show an empty list.
pub(super) fn offer(host: &Host, flags: &OfferFlags) -> Result<ToolFilter, Failure> {
    if !flags.plugins.is_empty() {
        let mut known = host.registry()?.names()?;
        let servers = host.home.config().mcp_servers.keys();
        known.extend(servers.map(|name| PluginName::made_from(name)));
        if let Some(name) = flags.plugins.iter().find(|name| !known.contains(name)) {
            return Err(Failure::new(Code::NOT_FOUND, format!("no plugin is called {name}"))
                .hint(format!("There are: {}", text::listed(&Vec::from_iter(&known)))));
        }
    }
    Ok(ToolFilter { plugins: flags.plugins.clone(), shell: flags.shell })
}

/// How another program can start this command again, from anywhere.
pub(super) struct Launch {
    pub(super) argv: Vec<String>,
    pub(super) environment: BTreeMap<&'static str, String>,
}

impl Launch {
    pub(super) fn new(
        host: &Host,
        command: &str,
        flags: &OfferFlags,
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
        argv.extend(host.globals.yes.then(|| "--yes".into()));
        if let Some(folder) = folder {
            argv.extend(["-C".into(), as_text(folder)?]);
        }
        let places = [("AGENTOS_HOME", host.home.root()), ("AGENTOS_CACHE", host.home.cache())];
        let named = places.into_iter().filter(|(name, _)| env::var_os(name).is_some());
        let environment = named.map(|(name, path)| Ok((name, as_text(path)?)));
        Ok(Self { argv, environment: environment.collect::<Result<_, Failure>>()? })
    }
}

fn print_config(host: &Host, flags: &OfferFlags) -> Result<(), Failure> {
    let here = env::current_dir().path_context("open", Path::new("."))?;
    let folder = host.globals.folder.as_ref().map(|_| here.as_path());
    let Launch { argv, environment } = Launch::new(host, "mcp", flags, folder)?;
    let mut entry = json!({"command": argv[0], "args": argv[1..]});
    if !environment.is_empty() {
        entry["env"] = json!(environment);
    }
    let config = json!({"mcpServers": {"agentos": entry}});
    if host.globals.json {
        return output::json(&config);
    }
    Stdout.exact(&format!("{config:#}\n"));
    if folder.is_none() {
        output::notice(
            "its tools work in the folder that the client starts it in. To fix one: -C DIR",
        );
    }
    Ok(())
}
