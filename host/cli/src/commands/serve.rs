//! `agentos serve`.

mod prepare;
mod service;

use std::{env, pin::pin, process::ExitCode};

use agentos_protocol::Failure;
use agentos_runtime::ServiceLevel;
use agentos_server::{Web, token};
use serde_json::json;

use super::{
    Outcome,
    mcp::{self, Launch},
};
use crate::{
    arguments::{Manager, ServeFlags, USAGE},
    host::Host,
    output::{self, PLAIN, Stream::Stdout},
    signals,
};

pub(super) async fn run(host: &mut Host, flags: ServeFlags) -> Outcome {
    if let Some(status) = prepare::if_child(host) {
        return Ok(status);
    }
    let offer = mcp::offer(host, &flags.offer)?;
    if flags.port == 0 && (flags.print_link || flags.print_service.is_some()) {
        return Err(Failure::new(USAGE, "a link or a service needs a fixed port, so not --port 0"));
    }
    if let Some(manager) = flags.print_service {
        return print_service(host, manager, &flags).await.map(|()| ExitCode::SUCCESS);
    }
    let token = token(&host.home)?;
    if flags.print_link {
        let link = format!("http://127.0.0.1:{}/#token={token}", flags.port);
        if host.globals.json {
            output::json(&json!({"url": link}))?
        } else {
            Stdout.say(PLAIN, &link)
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
        () = prepare::in_child(host) => {}
    }
    let site = host.start_serving(ServiceLevel::LongRunning).await?;
    let folder = site.place.folder.display().to_string();
    let web = Web::bind(site, offer, flags.port)?;
    let url = format!("http://{}", web.address());
    host.runtime.add(web).await?;
    if host.globals.json {
        output::json(&json!({"url": url, "folder": folder}))?;
    } else {
        Stdout.say(PLAIN, &format!("Serving {folder} on {url}"));
        // A service's output goes to a log, which is no place for the token.
        Stdout.say(
            PLAIN,
            &match Stdout.is_terminal() {
                true => format!("Dashboard: {url}/#token={token}"),
                false => format!("The token is in {}", host.home.token().display()),
            },
        );
    }
    host.serve_until(stop).await.map(|()| ExitCode::SUCCESS)
}

async fn print_service(
    host: &mut Host,
    manager: Manager,
    flags: &ServeFlags,
) -> Result<(), Failure> {
    host.start(ServiceLevel::Workspace).await?;
    let folder = host.place().await?.folder;
    let mut launch = Launch::new(host, "serve", &flags.offer, Some(&folder))?;
    launch.argv.extend(["--port".into(), flags.port.to_string()]);
    // A service's own is too short for git, npx and the like.
    launch.environment.extend(env::var("PATH").map(|path| ("PATH", path)));
    let (text, steps) = match manager {
        Manager::Systemd => (service::systemd(&launch), service::SYSTEMD_STEPS),
        Manager::Launchd => (service::launchd(&launch), service::LAUNCHD_STEPS),
    };
    if host.globals.json {
        return output::json(&json!({"text": text}));
    }
    Stdout.exact(&text);
    output::notice(&format!(
        "{steps}\n  It gets no keys from this shell. Store them with: agentos secrets set"
    ));
    Ok(())
}
