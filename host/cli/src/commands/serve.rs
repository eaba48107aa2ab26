//! `agentos serve`.

mod precompile;
mod service;

use std::{env, pin::pin, process::ExitCode};

use agentos_protocol::Failure;
use agentos_runtime::ServiceLevel;
use agentos_server::{WebServer, token};
use serde_json::json;

use super::{
    CommandResult,
    mcp::{self, LaunchCommand},
};
use crate::{
    app::App,
    arguments::{ServeFlags, ServiceManager, USAGE},
    output::{self, PLAIN, Stream::Stdout},
    signals,
};

pub(super) async fn run(app: &mut App, flags: ServeFlags) -> CommandResult {
    if let Some(status) = precompile::run_if_child(app) {
        return Ok(status);
    }
    let filter = mcp::tool_filter(app, &flags.filter)?;
    if flags.port == 0 && (flags.print_link || flags.print_service.is_some()) {
        return Err(Failure::new(USAGE, "a link or a service needs a fixed port, so not --port 0"));
    }
    if let Some(manager) = flags.print_service {
        return print_service(app, manager, &flags).await.map(|()| ExitCode::SUCCESS);
    }
    let token = token(&app.home)?;
    if flags.print_link {
        let link = format!("http://127.0.0.1:{}/#token={token}", flags.port);
        if app.globals.json {
            output::json(&json!({"url": link}))?
        } else {
            Stdout.println(PLAIN, &link)
        }
        return Ok(ExitCode::SUCCESS);
    }
    agentos_os::files::allow_more_open();
    let mut stop = pin!(signals::stop()?);
    tokio::select! {
        // Ctrl-C ends the child as well.
        biased;
        stopped = &mut stop => {
            output::erase_line();
            return stopped.map(|()| ExitCode::SUCCESS);
        }
        () = precompile::run_in_child(app) => {}
    }
    let server = app.start_serving(ServiceLevel::LongRunning).await?;
    let folder = server.location.folder.display().to_string();
    let web = WebServer::bind(server, filter, flags.port)?;
    let url = format!("http://{}", web.address());
    app.runtime.add(web).await?;
    if app.globals.json {
        output::json(&json!({"url": url, "folder": folder}))?;
    } else {
        Stdout.println(PLAIN, &format!("Serving {folder} on {url}"));
        // A service's output goes to a log, which is no place for the token.
        Stdout.println(
            PLAIN,
            &match Stdout.is_terminal() {
                true => format!("Dashboard: {url}/#token={token}"),
                false => format!("The token is in {}", app.home.token().display()),
            },
        );
    }
    app.serve_until(stop).await.map(|()| ExitCode::SUCCESS)
}

async fn print_service(
    app: &mut App,
    manager: ServiceManager,
    flags: &ServeFlags,
) -> Result<(), Failure> {
    app.start(ServiceLevel::Workspace).await?;
    let folder = app.location().await?.folder;
    let mut launch = LaunchCommand::new(app, "serve", &flags.filter, Some(&folder))?;
    launch.argv.extend(["--port".into(), flags.port.to_string()]);
    // A service's own is too short for git, npx and the like.
    launch.environment.extend(env::var("PATH").map(|path| ("PATH", path)));
    let (text, steps) = match manager {
        ServiceManager::Systemd => (service::systemd(&launch), service::SYSTEMD_STEPS),
        ServiceManager::Launchd => (service::launchd(&launch), service::LAUNCHD_STEPS),
    };
    if app.globals.json {
        return output::json(&json!({"text": text}));
    }
    Stdout.write_verbatim(&text);
    output::notice(&format!(
        "{steps}\n  It gets no keys from this shell. Store them with: agentos secrets set"
    ));
    Ok(())
}
