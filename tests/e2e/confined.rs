//! Confined commands. These tests need a kernel that allows user namespaces, and `make test` reports
//! them as skipped on any other.

mod build_output;
mod chat;
mod code_mode;
mod differential;
mod editors;
mod exec;
mod files;
mod git;
mod guards;
mod interruptions;
mod jobs;
mod mcp_servers;
mod network;
mod plugins;
mod projects;
mod skills;
mod unavailable;

use std::{env, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{Called, Output, Running, World};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl World {
    /// The user's home folder, which holds the working folder and our own home.
    fn users_home(&self) -> &Path {
        self.folder.parent().unwrap()
    }

    /// The binary, with the system's programs on its `PATH`.
    fn with_path(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.env("PATH", SYSTEM_PATH);
        command
    }

    fn start_shell(&self, script: &str, flags: &[&str]) -> Running {
        let arguments = json!({"command": script}).to_string();
        Running::start(self.with_path(&[&["call", "shell_run", &arguments], flags].concat()))
    }

    /// Calls `shell_run` with nobody to ask.
    #[track_caller]
    fn shell(&self, script: &str) -> Called {
        called(&self.start_shell(script, &["--json"]).finish())
    }

    /// Returns the output of a script that must succeed.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let Called(line) = self.shell(script);
        assert_eq!(line["data"]["exit_code"], 0, "{line}");
        line["data"]["stdout"].as_str().unwrap().into()
    }

    /// Returns the text for the model, of a script that must fail.
    #[track_caller]
    fn sh_fails(&self, script: &str) -> String {
        let result = self.shell(script);
        assert_eq!(result.0["data"]["success"], false, "{}", result.0);
        result.text().into()
    }

    /// Runs a script in the working folder with no AgentOS at all, and returns its output.
    #[track_caller]
    fn unconfined(&self, script: &str) -> String {
        let mut command = Command::new("bash");
        command.args(["-c", script]).current_dir(&self.folder).env_clear();
        command.env("PATH", SYSTEM_PATH).env("HOME", self.users_home());
        Running::start(command).finish().ok().stdout
    }

    /// Makes the working folder a repository with one commit of all that it holds.
    fn init_repository(&self) {
        self.write(
            self.users_home().join(".gitconfig"),
            "[user]\nname = Tester\nemail = tester@example.test\n",
        );
        self.unconfined("git init -q -b main && git add -Af && git commit -qm first");
    }

    fn history(&self) -> Vec<Value> {
        self.run(&["history", "--json"]).ok().json()
    }

    #[track_caller]
    fn undo(&self) -> Output {
        self.run(&["undo"]).ok()
    }
}

#[track_caller]
fn called(output: &Output) -> Called {
    Called(output.json().pop().expect(&output.stderr))
}

/// Gives a command the toolchains of whoever runs the tests.
pub(crate) fn use_toolchains(command: &mut Command) {
    command.env("PATH", env::var_os("PATH").unwrap());
    for (name, default) in
        [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo"), ("PYENV_ROOT", ".pyenv")]
    {
        command.env(
            name,
            env::var_os(name).unwrap_or_else(|| env::home_dir().unwrap().join(default).into()),
        );
    }
}

/// Returns whether any process on the machine has `mark` among its arguments.
fn is_running(mark: &str) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut lines = processes.filter_map(|it| std::fs::read(it.path().join("cmdline")).ok());
    lines.any(|line| line.split(|byte| *byte == 0).any(|word| word == mark.as_bytes()))
}

/// Returns a number of seconds for `sleep` that no other test uses.
fn unique_seconds() -> String {
    format!("600.{}", fastrand::u64(..))
}
