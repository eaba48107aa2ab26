//! A real git repository in the working folder.

use std::{env, ops::Deref, process::Command};

use serde_json::Value;

use crate::support::{Called, Running, World};

/// Runs a script in the working folder, in which `save MESSAGE` commits everything.
#[track_caller]
pub(super) fn run_script(world: &World, script: &str) -> String {
    let save = r#"save() { git add -A; git commit -q --allow-empty -m "$1"; }"#;
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("{save}; {script}")]).current_dir(&world.folder).env_clear();
    for role in ["AUTHOR", "COMMITTER"] {
        let fields = [("NAME", "Ada"), ("EMAIL", "ada@a.test"), ("DATE", "2026-01-02T12:00Z")];
        command.envs(fields.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
    }
    command.env("PATH", env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    Running::start(command).finish().ok().stdout
}

pub(super) struct Repository(World);

impl Repository {
    /// Creates a repository, and runs `script` in it. See [`run_script`].
    pub(super) fn new(script: &str) -> Self {
        let repository = Self(World::new());
        repository.shell(&format!("git init -q -b main; {script}"));
        repository
    }

    #[track_caller]
    pub(super) fn shell(&self, script: &str) -> String {
        run_script(self, script)
    }

    pub(super) fn call(&self, tool: &str, arguments: Value) -> Called {
        self.call_in(".", tool, arguments)
    }

    pub(super) fn call_in(&self, folder: &str, tool: &str, arguments: Value) -> Called {
        let tool = format!("git_{tool}");
        let arguments = arguments.to_string();
        let mut command = self.command(&["-C", folder, "call", &tool, &arguments, "--json"]);
        command.env("PATH", env::var_os("PATH").unwrap());
        let output = Running::start(command).finish();
        Called(output.json().pop().expect(&output.stderr))
    }
}

impl Deref for Repository {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}
