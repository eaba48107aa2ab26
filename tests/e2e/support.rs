//! What every test starts from: a fresh home, a working folder and a scripted model.

mod calls;
mod fixtures;
pub(crate) mod hosted;
mod process;
mod pseudo_terminal;
mod pty;
mod reach;
mod scripted_mcp;
mod terminal;
mod web;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use agentos_mock_model::{MockModel, Reply};
pub(crate) use calls::{Called, batch_of};
pub(crate) use fixtures::{fixture, module_fixture};
pub(crate) use hosted::{Hosted, with_marker};
pub(crate) use process::{Output, PATIENCE, Running, eventually};
pub(crate) use pty::Pty;
use tempfile::TempDir;
pub(crate) use terminal::Terminal;
pub(crate) use web::Web;

pub(crate) struct World {
    pub(crate) home: PathBuf,
    /// Where commands start, and so the working folder. The home is beside it, not in it.
    pub(crate) folder: PathBuf,
    /// Serves `ollama/mock`, which is also the default model, and `openai/mock`.
    pub(crate) model: MockModel,
    root: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        Self::with_script([])
    }

    pub(crate) fn with_script(script: impl IntoIterator<Item = Reply>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().canonicalize().unwrap();
        let home = path.join("home");
        let folder = path.join("work");
        fs::create_dir(&folder).unwrap();
        Self { home, folder, model: MockModel::start(script), root }
    }

    /// The binary, with nothing from the environment of whoever runs the tests.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        self.wrapped(&[], arguments)
    }

    /// Like [`Self::command`], as the last arguments of another program.
    pub(crate) fn wrapped(&self, wrapper: &[&str], arguments: &[&str]) -> Command {
        let words = [wrapper, &[env!("CARGO_BIN_EXE_agentos")], arguments].concat();
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(&self.folder)
            .env_clear()
            .env("HOME", self.root.path())
            .env("AGENTOS_HOME", &self.home)
            .env("AGENTOS_CACHE", hosted::shared_cache())
            .env("HF_ENDPOINT", self.model.url())
            .envs(self.model.environment())
            // For `make coverage`.
            .envs(std::env::vars_os().filter(|(name, _)| name == "LLVM_PROFILE_FILE"));
        command
    }

    /// Like [`Self::command`]. It dies past 1 GB of memory, or 5 seconds of the processor.
    pub(crate) fn capped(&self, arguments: &[&str]) -> Command {
        let script = r#"ulimit -d 976562 && ulimit -t 5 && exec "$0" "$@""#;
        self.wrapped(&["/bin/sh", "-c", script], arguments)
    }

    /// Runs to the end, with empty input and no terminal.
    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        self.pipe(arguments, "")
    }

    pub(crate) fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut running = self.spawn(arguments);
        running.send(input);
        running.finish()
    }

    pub(crate) fn spawn(&self, arguments: &[&str]) -> Running {
        Running::start(self.command(arguments))
    }

    /// Writes a file in the working folder, with its parents. An absolute path is taken as it is.
    pub(crate) fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.folder.join(path)).unwrap()
    }

    pub(crate) fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.folder.join(path).symlink_metadata().is_ok()
    }

    /// The file of the current workspace's last used thread.
    pub(crate) fn thread_file(&self) -> PathBuf {
        let threads = self.run(&["thread", "list", "--json"]).ok().json();
        let id = threads[0]["id"].as_str().unwrap();
        self.home.join(format!("workspaces/default/threads/{id}.jsonl"))
    }
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}
