//! Follows a running command to its end: its output, its time and its room on the disk.

use std::{
    path::PathBuf,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_confine::{CacheLayers, Child, Exit, View};
use agentos_os::process::{PipeWriter, Pipes};
use agentos_overlay::{CommandLayers, disk_usage};
use agentos_protocol::{Code, Failure};
use agentos_text as text;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::{
    network_policy::NetworkPolicy,
    output::{self, Output},
    request::CommandRequest,
};

/// A child that left an unconfined command's group could hold the pipes open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A walk over a tree waits this many times as long as it took, so that it slows no build.
const POLL_PAUSE_FACTOR: u32 = 50;
const READ_BYTES: usize = 64 << 10;

pub(super) struct Confinement {
    /// Taken when the changes are imported.
    pub(super) layers: Arc<Mutex<Option<CommandLayers>>>,
    pub(super) caches: CacheLayers,
    pub(super) view: View,
    pub(super) policy: Arc<NetworkPolicy>,
    /// Where all its writes go, but for those to the caches.
    pub(super) written_folders: Vec<PathBuf>,
    pub(super) max_disk_bytes: u64,
}

/// A running command. Dropping it kills the command, and only then deletes its layers.
pub(super) struct Process {
    pub(super) child: Child,
    pub(super) input: Option<PipeWriter>,
    pub(super) output: Arc<Mutex<Output>>,
    readers: JoinSet<()>,
    feeder: JoinSet<()>,
    argv: Vec<String>,
    folder: PathBuf,
    pub(super) confinement: Option<Confinement>,
}

pub(super) struct Ended {
    pub(super) exit: Exit,
    pub(super) output: Arc<Mutex<Output>>,
    pub(super) argv: Vec<String>,
    pub(super) folder: PathBuf,
    pub(super) confinement: Option<Confinement>,
}

impl Process {
    pub(super) fn new(
        child: Child,
        pipes: Option<Pipes>,
        output: Output,
        asked: &CommandRequest,
        confinement: Option<Confinement>,
    ) -> Self {
        let output = Arc::new(Mutex::new(output));
        let (input, outputs) = pipes.map(|pipes| (pipes.input, pipes.outputs)).unzip();
        let mut readers = JoinSet::new();
        for (stream, mut pipe) in outputs.into_iter().flatten().enumerate() {
            let output = output.clone();
            readers.spawn(async move {
                let mut chunk = vec![0; READ_BYTES];
                while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
                    output.lock().push(stream, &chunk[..count]);
                }
            });
        }
        let folder = asked.folder.clone().unwrap_or_default();
        Self {
            child,
            input,
            output,
            readers,
            feeder: JoinSet::new(),
            argv: asked.argv.clone(),
            folder,
            confinement,
        }
    }

    /// Gives the command all of its input, which it need not read.
    pub(super) fn feed(&mut self, bytes: Vec<u8>) {
        if let Some(mut input) = self.input.take().filter(|_| !bytes.is_empty()) {
            self.feeder.spawn(async move { input.write_all(&bytes).await.unwrap_or_default() });
        }
    }

    /// Waits for the command to end. `stop` asks it to.
    pub(super) async fn wait(
        mut self,
        timeout: Option<Duration>,
        stop: Option<CancellationToken>,
    ) -> Result<Ended, Failure> {
        let mut outcome = self.wait_for_exit(timeout, stop).await;
        if let (Some(confinement), Ok(_)) = (&self.confinement, &outcome) {
            // An open question still has the person's terminal.
            confinement.policy.wait_for_answers().await;
            outcome = confinement.check_disk(false).await.and(outcome);
        }
        let Self { child, readers, output, argv, folder, confinement, .. } = self;
        drop(child);
        tokio::time::timeout(DRAIN_TIMEOUT, readers.join_all()).await.ok();
        output.lock().flush();
        match outcome {
            Ok(exit) => Ok(Ended { exit, output, argv, folder, confinement }),
            Err(failure) => {
                let kept =
                    if confinement.is_some() { "None of its changes were kept." } else { "" };
                let [stdout, stderr] = output.lock().take_tails();
                Err(failure.hint(kept).hint(output::quote(&stdout)).hint(output::quote(&stderr)))
            }
        }
    }

    async fn wait_for_exit(
        &mut self,
        timeout: Option<Duration>,
        stop: Option<CancellationToken>,
    ) -> Result<Exit, Failure> {
        let program = match &self.argv[..] {
            [shell, flag, _] if shell == "sh" && flag == "-c" => "the command".to_owned(),
            argv => format!("`{}`", argv[0]),
        };
        let stop = stop.unwrap_or_default();
        let mut is_stopping = false;
        let mut timed_out = pin!(run_out(timeout, self.confinement.as_ref()));
        let mut disk_full = pin!(watch_disk(self.confinement.as_ref()));
        loop {
            tokio::select! {
                exit = self.child.wait() => {
                    return exit.map_err(|error| Failure::failed(format!("{program} was lost: {error}")));
                }
                time = &mut timed_out => {
                    let problem = format!("{program} ran for more than {time:?}, and was killed");
                    return Err(Failure::new(Code::TIMEOUT, problem));
                }
                failure = &mut disk_full => return Err(failure),
                () = stop.cancelled(), if !is_stopping => {
                    self.child.terminate();
                    is_stopping = true;
                }
            }
        }
    }
}

/// Ends when the command has had its time, less what it waited for a person. Returns that time.
async fn run_out(timeout: Option<Duration>, confinement: Option<&Confinement>) -> Duration {
    let Some(timeout) = timeout else { return std::future::pending().await };
    let started = Instant::now();
    let mut allowed = timeout;
    while let Some(left) = allowed.checked_sub(started.elapsed()) {
        tokio::time::sleep(left).await;
        if let Some(confinement) = confinement {
            allowed = timeout.saturating_add(confinement.policy.wait_for_answers().await);
        }
    }
    timeout
}

async fn watch_disk(confinement: Option<&Confinement>) -> Failure {
    let Some(confinement) = confinement else { return std::future::pending().await };
    let mut took = Duration::ZERO;
    loop {
        pause_after(took).await;
        let started = Instant::now();
        if let Err(failure) = confinement.check_disk(true).await {
            return failure;
        }
        took = started.elapsed();
    }
}

/// Waits until it is time to repeat a walk that took this long.
pub(super) async fn pause_after(took: Duration) {
    tokio::time::sleep(MIN_POLL_INTERVAL.max(took * POLL_PAUSE_FACTOR)).await;
}

impl Confinement {
    async fn check_disk(&self, with_caches: bool) -> Result<(), Failure> {
        let caches = self.caches.kept_folder().filter(|_| with_caches).map(PathBuf::from);
        let folders: Vec<_> = self.written_folders.iter().cloned().chain(caches).collect();
        let used: u64 =
            agentos_bus::blocking(move || Ok(folders.iter().map(|it| disk_usage(it)).sum()))
                .await?;
        if used < self.max_disk_bytes {
            return Ok(());
        }
        let limit = text::size(self.max_disk_bytes);
        let failure = Failure::new(
            Code::LIMIT,
            format!("the command's changes, /tmp and caches came to more than {limit}"),
        );
        let caches = self
            .caches
            .kept_folder()
            .map(|it| format!(" To empty its caches, delete {}", it.display()));
        Err(failure.hint(format!(
            "To allow more, raise limits.command_disk_mib in config.yaml.{}",
            caches.unwrap_or_default()
        )))
    }
}
