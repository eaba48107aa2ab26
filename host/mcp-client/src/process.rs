//! The process of a server on standard input and output. It dies with this one.

use std::{
    collections::BTreeMap,
    env, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agentos_bus::blocking;
use agentos_confine::{Child, Command, Sandbox, SpawnError, environment, spawn};
use agentos_home::config::McpServer;
use agentos_os::process::{PipeReader, PipeWriter, Pipes, find_program, pipes};
use agentos_overlay::Refusal;
use agentos_protocol::Failure;
use agentos_storage::files::PathContext;
use parking_lot::Mutex;
use tokio::{io::AsyncReadExt, task::JoinSet, time::timeout};

use crate::{Confiner, STARTED_BY, Server, confinement::SandboxFiles};

/// All that a server inherits, so that it sees no key that its entry does not give it.
const INHERITED: [&str; 9] =
    ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
/// Keeps about a stack trace of a server's standard error.
const MAX_STDERR_BYTES: usize = 2000;

/// Dropping it kills the server.
pub(crate) struct Process {
    /// Gives the exit status.
    waiter: JoinSet<Option<i32>>,
    reader: JoinSet<()>,
    errors: Arc<Mutex<Vec<u8>>>,
    /// What to add if it fails.
    hint: String,
}

struct Started {
    child: Child,
    files: SandboxFiles,
    pipes: Pipes,
}

/// A server's entry, with its variables filled in.
struct Launch {
    name: String,
    config: McpServer,
    confiner: Confiner,
    argv: Vec<String>,
    variables: BTreeMap<String, String>,
    folder: PathBuf,
}

impl Process {
    /// Returns the process, with its output and its input.
    pub(crate) async fn start(
        server: &Server,
        argv: Vec<String>,
        variables: BTreeMap<String, String>,
        folder: Option<PathBuf>,
    ) -> Result<(Self, PipeReader, PipeWriter), Failure> {
        let folder = folder.unwrap_or_else(|| ".".into());
        let folder = folder.canonicalize().path_context("work in", &folder)?;
        let Server { name, config, confiner, .. } = server;
        let hidden = confiner.named_hidden_file(argv.iter().chain(variables.values()), &folder);
        let is_default = config.confine != Some(false) && config.grants.is_none();
        let hint = hidden.filter(|_| is_default).map(|(path, refusal)| {
            let fix = match refusal {
                Refusal::Reserved => format!("set mcpServers.{name}.confine to false"),
                _ => format!("add it to mcpServers.{name}.grants.read"),
            };
            format!(
                "\nIt cannot see {}: {refusal}. To allow it, {fix} in config.yaml.",
                path.display()
            )
        });
        let launch = Launch {
            name: name.clone(),
            config: config.clone(),
            confiner: confiner.clone(),
            argv,
            variables,
            folder,
        };
        let Started { mut child, files, pipes: Pipes { input, outputs: [output, errors] } } =
            blocking(move || launch.start()).await?;
        let mut process = Self {
            waiter: JoinSet::new(),
            reader: JoinSet::new(),
            errors: Arc::default(),
            hint: hint.unwrap_or_default(),
        };
        process.waiter.spawn(async move {
            let exit = child.wait().await;
            drop((child, files));
            Some(exit.ok()?.status)
        });
        process.reader.spawn(keep_end(errors, process.errors.clone()));
        Ok((process, output, input))
    }

    /// Gives it `time` to end by itself. Says how it ended, and its last words.
    pub(crate) async fn end(mut self, time: Duration) -> String {
        let status =
            timeout(time, self.waiter.join_next()).await.ok().flatten().and_then(|it| it.ok()?);
        self.waiter.shutdown().await;
        timeout(time, self.reader.join_next()).await.ok();
        let status = status.map(|it| format!("It ended with exit status: {it}.\n"));
        status.unwrap_or_default()
            + String::from_utf8_lossy(&self.errors.lock()).trim()
            + &self.hint
    }
}

impl Launch {
    /// A server with no grants runs as it is where nothing can be confined. One with grants does not.
    fn start(&self) -> Result<Started, Failure> {
        let Self { name, config, confiner, argv, folder, .. } = self;
        let outcome = match (&config.grants, config.confine) {
            (Some(_), Some(false)) => {
                return Err(Failure::failed(
                    "its entry has `grants`, which `confine: false` would not enforce",
                ));
            }
            (Some(grants), _) => {
                let (sandbox, files) = confiner.with_grants(name, grants, argv, folder)?;
                self.spawn(Some(sandbox)).map(|started| Started { files, ..started })
            }
            (None, _)
                if config.confine == Some(false)
                    || self.is_agentos()
                    || agentos_confine::check_platform().is_err() =>
            {
                self.spawn(None)
            }
            (None, _) => match self.spawn(Some(confiner.by_default(argv, folder))) {
                Err(SpawnError::Unavailable(_)) => self.spawn(None),
                outcome => outcome,
            },
        };
        match outcome {
            Ok(started) => Ok(started),
            Err(SpawnError::Unavailable(why)) => {
                Err(Failure::failed(format!("its grants cannot be enforced here: {}", why.reason))
                    .hint(why.remedy()))
            }
            Err(SpawnError::Io(error)) => {
                let hint = if argv[0].contains(' ') {
                    "`command` is the program alone. Put the rest in `args`."
                } else {
                    ""
                };
                io::Result::Err(error)
                    .path_context("run", Path::new(&argv[0]))
                    .map_err(|it| it.hint(hint))
            }
        }
    }

    /// This very program needs a home, and holds its tools to the same rules by itself.
    fn is_agentos(&self) -> bool {
        let program = find_program(&self.argv[0]).and_then(|it| it.canonicalize().ok());
        program.is_some() && program == env::current_exe().ok()
    }

    fn spawn(&self, sandbox: Option<Sandbox>) -> Result<Started, SpawnError> {
        // A view of its own has no folder that `TMPDIR` could name.
        let inherited =
            INHERITED.iter().filter(|name| **name != "TMPDIR" || self.config.grants.is_none());
        let mut variables: Vec<_> =
            inherited.filter_map(|it| Some((it.into(), env::var_os(it)?))).collect();
        variables.extend(sandbox.iter().flat_map(|_| environment::npm_settings(&self.folder)));
        variables.extend(self.variables.iter().map(|(name, value)| (name.into(), value.into())));
        variables.push((STARTED_BY.into(), self.confiner.home.root().into()));
        let (streams, pipes) = pipes()?;
        let child = spawn(Command {
            argv: self.argv.clone(),
            environment: variables,
            folder: self.folder.clone(),
            streams,
            has_terminal: false,
            sandbox,
        })?;
        Ok(Started { child, files: None, pipes })
    }
}

async fn keep_end(mut errors: PipeReader, kept: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; MAX_STDERR_BYTES];
    while let Ok(count @ 1..) = errors.read(&mut buffer).await {
        let mut kept = kept.lock();
        kept.extend(&buffer[..count]);
        let surplus = kept.len().saturating_sub(MAX_STDERR_BYTES);
        kept.drain(..surplus);
    }
}
