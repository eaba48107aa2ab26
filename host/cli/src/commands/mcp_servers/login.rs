//! `agentos mcp login`: sends the person to a browser, and waits for it to come back.

use std::{
    env, future,
    process::{Command, Stdio},
    time::Duration,
};

use agentos_home::config::McpServer;
use agentos_mcp_client::{Account, LoginStep};
use agentos_protocol::{Code, Failure};
use serde_json::json;
use tokio::time::timeout;

use crate::{
    app::App,
    input::LineReader,
    output::{self, DIM, PLAIN, Stream::Stderr},
};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

pub(super) async fn run(
    app: &App,
    name: &str,
    entry: &McpServer,
    scopes: &[String],
    no_browser: bool,
) -> Result<(), Failure> {
    let account = Account::new(&app.home, name, entry)?;
    let LoginStep::Pending(mut pending) = account.log_in(scopes).await? else { return Ok(()) };
    if app.globals.json {
        output::json(&json!({"name": name, "page": pending.page()}))?;
    } else {
        Stderr.println(PLAIN, &format!("Log in on this page:\n\n{}\n", pending.page()));
        Stderr.println(
            DIM,
            "If your browser is on another machine, paste the address that it ends at.",
        );
    }
    if !no_browser && app.is_attended() {
        open_browser(pending.page());
    }
    let pasted = LineReader::stdin();
    let waiting = async {
        loop {
            let line = tokio::select! {
                redirect = pending.redirected() => break redirect,
                line = next_line(pasted.as_ref()) => line,
            };
            match pending.parse_redirect(&line) {
                Ok(redirect) => break redirect,
                Err(_) if line.trim().is_empty() => {}
                Err(failure) => output::error(&failure),
            }
        }
    };
    let redirect = timeout(LOGIN_TIMEOUT, waiting).await.map_err(|_| {
        Failure::new(Code::TIMEOUT, "nobody logged in within 10 minutes").hint("Try it again.")
    })?;
    pending.finish(&redirect).await
}

/// The browser may still come back after the input has ended.
async fn next_line(input: Option<&LineReader>) -> String {
    match input {
        Some(input) if let Ok(Some(line)) = input.next().await => line,
        _ => future::pending().await,
    }
}

/// The address has been printed, so a machine with no browser loses nothing.
fn open_browser(page: &str) {
    let mut browser = Command::new(env::var_os("BROWSER").unwrap_or(OPENER.into()));
    browser.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
}
