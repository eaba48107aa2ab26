//! Runs a native command, with no shell and no secret in its environment.

mod output;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use agentos_os::process;
use agentos_protocol::{Code, Failure, secret::Mask};
use agentos_sandbox::CommandOutput;
use agentos_storage::files::PathContext;
use serde::Deserialize;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{Capabilities, invalid, parse};
use output::Output;

/// A child that left the group could hold the pipes open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const SECRET_WORDS: [&str; 9] =
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "PASSPHRASE", "CREDENTIAL", "AUTH"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CommandRequest {
    argv: Vec<String>,
    #[serde(default)]
    folder: Option<PathBuf>,
    #[serde(default)]
    timeout_seconds: Option<f64>,
    #[serde(default)]
    stream: bool,
}

fn looks_secret(name: &str, value: &str, mask: &Mask) -> bool {
    let name = name.to_uppercase();
    let is_secret_word = |part: &str| {
        let singular = part.strip_suffix('S').unwrap_or(part);
        SECRET_WORDS.iter().any(|word| part.ends_with(word) || singular.ends_with(word))
    };
    let has_password = url::Url::parse(value).is_ok_and(|url| url.password().is_some());
    // One is a socket's path and the others are names of settings. SSH and git fail without them.
    let is_harmless = name == "SSH_AUTH_SOCK" || name.starts_with("GIT_CONFIG_KEY_");
    (!is_harmless && name.split('_').any(is_secret_word))
        || has_password
        || *mask.bytes(value.as_bytes()) != *value.as_bytes()
}

fn environment(mask: &Mask) -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, value)| {
        !looks_secret(&name.to_string_lossy(), &value.to_string_lossy(), mask)
    })
}

fn folder_within(working: &Path, given: Option<PathBuf>) -> Result<PathBuf, Failure> {
    // To the guest, the working folder is `/`.
    let given = given.unwrap_or_default();
    let inside = given.strip_prefix(working).or(given.strip_prefix("/")).unwrap_or(&given);
    let folder = working.join(inside);
    let real = folder.canonicalize().path_context("run a command in", &folder)?;
    Some(real)
        .filter(|real| real.starts_with(working))
        .ok_or_else(|| Failure::denied("a command must start inside the working folder"))
}

pub(super) async fn run(
    call: &Capabilities,
    request: &str,
    stdin: Vec<u8>,
) -> Result<CommandOutput, Failure> {
    let CommandRequest { argv, folder, timeout_seconds, stream } = parse("request", request)?;
    let (program, arguments) = argv.split_first().ok_or_else(|| invalid("argv is empty"))?;
    // First, so that nobody is asked about a command that cannot run.
    let folder = folder_within(&call.job.mounts.folder, folder)?;
    call.grants.check_command(&argv)?;
    let time =
        timeout_seconds.map_or(Ok(Duration::MAX), Duration::try_from_secs_f64).map_err(invalid)?;

    let mut command = Command::new(program);
    command.args(arguments).current_dir(&folder);
    command.env_clear().envs(environment(&call.request.mask)).env("PWD", &folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    call.job.record_if_external(&call.request)?;
    call.grants.note_external_effect();
    let (mut child, group) =
        process::spawn(&mut command).path_context("run", Path::new(program))?;

    let input = child.stdin.take();
    let output = child.stdout.take();
    let errors = child.stderr.take();
    let mut stdout = Output::new(call, stream);
    let mut stderr = Output::new(call, stream);
    let status = {
        let mut exchange = std::pin::pin!(async {
            // A command need not read its input.
            let feed = async { input?.write_all(&stdin).await.ok() };
            tokio::join!(feed, stdout.read(output), stderr.read(errors));
        });
        let mut drained = false;
        let ended = tokio::time::timeout(time, async {
            loop {
                tokio::select! {
                    status = child.wait() => break status,
                    () = &mut exchange, if !drained => drained = true,
                }
            }
        });
        let status = ended.await;
        drop(group);
        if !drained {
            tokio::time::timeout(DRAIN_TIMEOUT, exchange).await.ok();
        }
        status
    };
    let Ok(status) = status else {
        let problem = format!("`{program}` ran for more than {time:?}, and was killed");
        return Err(Failure::new(Code::TIMEOUT, problem).hint(stdout.end()).hint(stderr.end()));
    };
    let status = process::status_code(status.path_context("run", Path::new(program))?);
    Ok(CommandOutput { status, stdout: stdout.tail(), stderr: stderr.tail() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_ordinary_variables() {
        let secret = |name, value| looks_secret(name, value, &Mask::default());
        for name in [
            "OPENAI_API_KEY",
            "GH_TOKEN",
            "PGPASSWORD",
            "db_pass",
            "AWS_SECRET_ACCESS_KEY",
            "APP_CREDENTIALS",
            "APIKEY",
        ] {
            assert!(secret(name, "x"), "{name}");
        }
        assert!(secret("DATABASE_URL", "postgres://me:pw@db.test/app"));
        for name in [
            "PATH",
            "HOME",
            "GIT_AUTHOR_NAME",
            "SSH_AUTH_SOCK",
            "XAUTHORITY",
            "KEYMAP",
            "GIT_CONFIG_KEY_0",
        ] {
            assert!(!secret(name, "/usr/bin"), "{name}");
        }
    }
}
