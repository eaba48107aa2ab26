//! The subcommands of `agentos mcp`, which are about other people's servers.

mod login;

use std::{collections::BTreeMap, process::ExitCode};

use agentos_confine::environment::without_url_credentials;
use agentos_home::{
    config::{McpServer, add_mcp_server, remove_mcp_server},
    variables,
};
use agentos_mcp_client::{Account, Logout, log_out};
use agentos_protocol::{
    Code, Failure, PluginName,
    mcp::{ListPrompts, ListResources},
};
use agentos_runtime::ServiceLevel;
use agentos_text::quote;
use serde::Serialize;
use serde_json::{Value, json};

use super::CommandResult;
use crate::{
    app::App,
    arguments::{McpCommand, NewServer},
    output::{self, PLAIN, Stream::Stdout},
    render::text,
};

pub(super) async fn run(app: &mut App, command: McpCommand) -> CommandResult {
    match command {
        McpCommand::Add(server) => add(app, server)?,
        McpCommand::List => list(app)?,
        McpCommand::Remove { name } => {
            let entry = entry(app, &name)?;
            remove_mcp_server(&app.home, &name)?;
            warn_unless_revoked(&log_out(&app.home, &name, Some(entry)).await?);
            report(app, json!({"name": name}), format!("removed {name}"))?;
        }
        McpCommand::Login { name, scopes, no_browser } => {
            let outcome = login::run(app, &name, entry(app, &name)?, &scopes, no_browser).await;
            outcome.map_err(|it| {
                Failure::new(it.code, format!("MCP server {name}: {}", it.message))
            })?;
            report(app, json!({"name": name, "logged_in": true}), format!("logged in to {name}"))?;
        }
        McpCommand::Logout { name } => {
            let known = entry(app, &name);
            let outcome = log_out(&app.home, &name, known.as_ref().ok().copied()).await?;
            warn_unless_revoked(&outcome);
            let text = match outcome {
                Logout::NotLoggedIn => {
                    known.map(|_| format!("you were not logged in to {name}"))?
                }
                _ => format!("logged out of {name}"),
            };
            report(
                app,
                json!({"name": name, "revoked": matches!(outcome, Logout::Revoked)}),
                text,
            )?;
        }
        McpCommand::Prompts => {
            app.start(ServiceLevel::Tools).await?;
            list_prompts(app).await?;
        }
        McpCommand::Resources => {
            app.start(ServiceLevel::Tools).await?;
            let resources = app.request(ListResources::default()).await?;
            print_list(app, &resources, "no server has resources", |it| {
                [it.server.to_string(), it.uri.clone(), it.name.clone(), it.description.clone()]
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn list_prompts(app: &mut App) -> Result<(), Failure> {
    let prompts = app.request(ListPrompts::default()).await?;
    print_list(app, &prompts, "no server has prompts", |it| {
        [format!("/{} {}", it.name, it.usage()), it.description.clone()]
    })
}

fn entry<'a>(app: &'a App, name: &str) -> Result<&'a McpServer, Failure> {
    let servers = &app.home.config().mcp_servers;
    servers.get(name).ok_or_else(|| {
        let likely = agentos_text::closest(name, servers.keys().map(String::as_str));
        let hint = likely.map(|it| format!("Did you mean {it}? ")).unwrap_or_default();
        Failure::new(Code::NOT_FOUND, format!("no MCP server is called {name}"))
            .hint(hint + "To see them all: agentos mcp list")
    })
}

fn add(
    app: &App,
    NewServer { name, url, command, headers, env, safe }: NewServer,
) -> Result<(), Failure> {
    let prefix = PluginName::made_from(&name);
    if !name.contains(char::is_alphanumeric) || name.contains(char::is_control) {
        return Err(Failure::new(
            Code::INVALID_ARGUMENTS,
            format!("{name:?} cannot name a server"),
        )
        .hint("Use letters, digits and -, such as tracker."));
    }
    if app.quiet_registry()?.get(&prefix).is_ok_and(|plugin| plugin.config.enabled) {
        return Err(Failure::new(Code::CONFLICT, format!("a plugin is called {prefix} already"))
            .hint("Choose another name for the server."));
    }
    let mut names = app.home.config().mcp_servers.keys();
    if let Some(other) = names.find(|it| **it != name && PluginName::made_from(it) == prefix) {
        let problem = format!("the tools of the server {other} start with {prefix}_ already");
        return Err(
            Failure::new(Code::CONFLICT, problem).hint("Choose another name for the server.")
        );
    }
    // Such a path would mean another file in every other folder.
    let is_relative = |word: &String| word.starts_with("./") || word.starts_with("../");
    let here = command.iter().any(is_relative).then(std::env::current_dir).transpose();
    let cwd = here.map_err(Failure::failed)?.map(|it| variables::escape(&it.to_string_lossy()));
    let mut words = command.into_iter();
    let server = McpServer {
        url,
        command: words.next(),
        args: words.collect(),
        headers: pairs(&headers, ':', "--header takes 'NAME: VALUE'")?,
        env: pairs(&env, '=', "--env takes NAME=VALUE")?,
        cwd,
        safe,
        ..McpServer::default()
    };
    agentos_mcp_client::check_entry(&server).map_err(|failure| {
        Failure::new(Code::INVALID_ARGUMENTS, format!("{name} was not added: {}", failure.message))
            .hint(format!("For a program: agentos mcp add {} -- PROGRAM ARGUMENTS", quote(&name)))
    })?;
    add_mcp_server(&app.home, &name, &server)?;
    let mut text = format!("added {name}, whose tools start with {prefix}_");
    if Account::new(&app.home, &name, &server).is_ok() {
        text += &format!("\n  If it needs a login: agentos mcp login {}", quote(&name));
    }
    report(app, json!({"name": name, "prefix": prefix}), text + "\n  To try it: agentos doctor")
}

/// The error never quotes an item, which may be a key.
fn pairs(items: &[String], gap: char, form: &str) -> Result<BTreeMap<String, String>, Failure> {
    let pair = |item: &String| {
        let (name, value) = item.split_once(gap).filter(|(name, _)| !name.trim().is_empty())?;
        Some((name.trim().to_owned(), if gap == ':' { value.trim() } else { value }.to_owned()))
    };
    let pairs = items.iter().map(pair).collect::<Option<_>>();
    pairs.ok_or_else(|| Failure::new(Code::INVALID_ARGUMENTS, form))
}

#[derive(Serialize)]
struct ListedServer<'a> {
    name: &'a str,
    /// The program, or the address without its login and its query. Those and arguments may hold keys.
    target: String,
    enabled: bool,
    logged_in: bool,
}

fn list(app: &App) -> Result<(), Failure> {
    let mut servers = Vec::new();
    for (name, entry) in &app.home.config().mcp_servers {
        let address = entry.url.as_deref().and_then(|url| url.split('?').next());
        servers.push(ListedServer {
            name,
            target: without_url_credentials(
                address.or(entry.command.as_deref()).unwrap_or_default(),
            ),
            enabled: entry.is_enabled(),
            logged_in: Account::new(&app.home, name, entry)
                .map_or(Ok(false), |it| it.is_logged_in())?,
        });
    }
    print_list(app, &servers, "there are no servers. To add one: agentos mcp add NAME URL", |it| {
        let state = match (it.enabled, it.logged_in) {
            (false, _) => "disabled",
            (true, true) => "logged in",
            (true, false) => "",
        };
        [it.name, &it.target, state].map(String::from)
    })
}

fn print_list<T: Serialize, const COLUMNS: usize>(
    app: &App,
    items: &[T],
    if_empty: &str,
    row: impl Fn(&T) -> [String; COLUMNS],
) -> Result<(), Failure> {
    match items {
        _ if app.globals.json => return items.iter().try_for_each(output::json),
        [] => output::notice(if_empty),
        _ => Stdout.write(&text::table(items.iter().map(row), Stdout.width())),
    }
    Ok(())
}

fn report(app: &App, object: Value, text: String) -> Result<(), Failure> {
    if app.globals.json {
        return output::json(&object);
    }
    Stdout.println(PLAIN, &text);
    Ok(())
}

fn warn_unless_revoked(logout: &Logout) {
    if let Logout::NotRevoked(why) = logout {
        output::notice(&format!("its tokens are deleted here, but work until they expire: {why}"));
    }
}
