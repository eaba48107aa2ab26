//! Gets the person's attention: with the command that they chose, or on their desktop.

use std::{
    env,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use agentos_protocol::Failure;
use agentos_text as text;

use super::InboxItem;
use crate::Home;

/// A command that hangs would hold up every later event.
const NOTIFY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TEXT_BYTES: usize = 1000;

/// Notifies the person of an item, and blocks until that is done. The text is always one argument,
/// and starts with a plugin's name, never with a dash.
pub fn alert(home: &Home, item: &InboxItem) -> Result<(), Failure> {
    let mut text = format!("{}: {}", item.source, item.text);
    text.retain(|character| character == '\n' || !character.is_control());
    text::shorten(&mut text, MAX_TEXT_BYTES);
    let Some(words) = &home.config().notify_command else {
        // Many machines cannot show one, and the inbox has the item either way.
        desktop_notification(&text).map(run);
        return Ok(());
    };
    let Some((program, arguments)) = words.split_first() else { return Ok(()) };
    let mut command = Command::new(program);
    command.args(arguments).arg(text);
    run(command).map_err(|cause| {
        Failure::failed(format!("`{program}` did not notify you: {cause}"))
            .hint("Check notify_command in config.yaml.")
    })
}

fn desktop_notification(text: &str) -> Option<Command> {
    if cfg!(target_os = "macos") {
        let script =
            "on run {message}\ndisplay notification message with title \"AgentOS\"\nend run";
        let mut command = Command::new("osascript");
        command.args(["-e", script, text]);
        return Some(command);
    }
    ["DBUS_SESSION_BUS_ADDRESS", "WAYLAND_DISPLAY", "DISPLAY"].into_iter().find_map(env::var_os)?;
    // The body is markup, and notify-send reads backslashes as escapes.
    let body = text.replace('&', "&amp;").replace('<', "&lt;").replace('\\', r"\\");
    let mut command = Command::new("notify-send");
    command.args(["AgentOS", &body]);
    Some(command)
}

fn run(mut command: Command) -> Result<(), String> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|it| it.to_string())?;
    let started = Instant::now();
    loop {
        match child.try_wait().map_err(|error| error.to_string())? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(status.to_string()),
            None if started.elapsed() > NOTIFY_TIMEOUT => {
                child.kill().map_err(|it| it.to_string())?
            }
            None => {}
        }
        thread::sleep(Duration::from_millis(10));
    }
}
