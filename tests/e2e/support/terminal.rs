//! A real terminal.

use std::{
    env,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use agentos_test_models::peers;

use super::{PATIENCE, World};

/// A shell in a tmux server of its own.
pub(crate) struct Terminal<'a>(pub(crate) &'a World);

impl Terminal<'_> {
    fn command(&self, arguments: &[&str]) -> Command {
        let shells = peers().join("shells/bin");
        let world = self.0;
        let agentos = Path::new(env!("CARGO_BIN_EXE_agentos")).parent().unwrap();
        let mut command = Command::new(shells.join("tmux"));
        let environment = world.command(&[]);
        command.env_clear().envs(environment.get_envs().filter_map(|(key, it)| Some((key, it?))));
        command.env(
            "PATH",
            env::join_paths([agentos, &shells, "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap(),
        );
        command.env("LANG", "C.UTF-8").current_dir(&world.folder);
        command.arg("-S").arg(world.home.with_file_name("tmux")).args(arguments);
        command
    }

    pub(crate) fn tmux(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub(crate) fn enter(&self, text: &str, key: &str) {
        self.tmux(&["send-keys", "-l", text]);
        self.tmux(&["send-keys", key]);
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        while !self.screen().contains(text) {
            assert!(Instant::now() < deadline, "no {text:?} in:\n{}", self.screen());
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Returns all that has been shown, without the spaces and empty lines at its end.
    pub(crate) fn screen(&self) -> String {
        let screen = self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
        screen.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.command(&["kill-server"]).output().ok();
    }
}
