//! One connection to a server, and the process behind it if it has one.

use std::{collections::BTreeMap, path::Path, process::Stdio, sync::Arc, time::Duration};

use agentos_os::process::{Group, spawn};
use agentos_protocol::Failure;
use agentos_storage::files::PathContext;
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, RoleClient, ServiceExt,
    model::{ClientConfig, Implementation, ProgressNotificationParam},
    service::{NotificationContext, RunningService},
    transport::{
        StreamableHttpClientTransport, async_rw::AsyncRwTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, Command},
    sync::{Notify, broadcast},
    task::JoinHandle,
    time::timeout,
};

use crate::{STARTED_BY, config::Target, errors};

/// All that a server inherits, so that it sees no key that its entry does not give it.
const INHERITED: [&str; 9] =
    ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Keeps about a stack trace of a server's standard error.
const MAX_STDERR_BYTES: usize = 2000;
pub(crate) const EXIT_TIMEOUT: Duration = Duration::from_millis(500);
/// Longer, since its status and last words are all that will say what went wrong.
pub(crate) const FAILED_START_TIMEOUT: Duration = Duration::from_secs(3);

/// Takes what a server sends unasked.
#[derive(Clone)]
pub(crate) struct Listener {
    pub(crate) list_changed: Arc<Notify>,
    pub(crate) progress: broadcast::Sender<ProgressNotificationParam>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("agentos", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_progress(
        &self,
        news: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        // The only error is that no call is listening.
        self.progress.send(news).ok();
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_changed.notify_one();
    }
}

pub(crate) type Session = RunningService<RoleClient, Listener>;

pub(crate) struct Process {
    child: Child,
    group: Group,
    errors: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Process {
    /// Gives it `time` to end by itself. Says how it ended, and its last words.
    pub(crate) async fn end(mut self, time: Duration) -> String {
        let status = timeout(time, self.child.wait()).await;
        drop(self.group);
        timeout(time, self.reader).await.ok();
        let status = status.ok().and_then(Result::ok).map(|it| format!("It ended with {it}.\n"));
        status.unwrap_or_default() + String::from_utf8_lossy(&self.errors.lock()).trim()
    }
}

/// `process` is set as soon as there is one, so that the caller can end it whatever follows.
pub(crate) async fn open(
    target: Target,
    home: &Path,
    listener: Listener,
    process: &mut Option<Process>,
) -> Result<Session, Failure> {
    let opened = match target {
        Target::Http { url, headers } => listener.serve(http(url, &headers)?).await,
        Target::Stdio { argv, env, folder } => {
            let mut command = Command::new(&argv[0]);
            let inherited = INHERITED.iter().filter_map(|it| Some((it, std::env::var_os(it)?)));
            command.args(&argv[1..]).env_clear().envs(inherited).envs(env).env(STARTED_BY, home);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            if let Some(folder) = folder {
                command.current_dir(folder.canonicalize().path_context("work in", &folder)?);
            }
            let spawned = spawn(&mut command).path_context("run", Path::new(&argv[0]));
            let (mut child, group) = spawned.map_err(|failure| match argv[0].contains(' ') {
                true => failure.hint("`command` is the program alone. Put the rest in `args`."),
                false => failure,
            })?;
            let errors = Arc::default();
            let reader = tokio::spawn(keep_end(child.stderr.take(), Arc::clone(&errors)));
            let pipes = child.stdout.take().zip(child.stdin.take());
            *process = Some(Process { child, group, errors, reader });
            let (output, input) = pipes.ok_or_else(|| Failure::failed("it has no pipes"))?;
            let transport = AsyncRwTransport::new_client(output, input);
            listener.serve(transport.with_max_line_length(MAX_MESSAGE_BYTES)).await
        }
    };
    opened.map_err(|error| errors::describe_start(&error, process.is_some()))
}

fn http(
    url: String,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Failure> {
    if !url::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(Failure::failed("its url is not an http:// or https:// address"));
    }
    let header = |(name, value): (&String, &String)| {
        let header = name.parse().ok().zip(value.parse().ok());
        header.ok_or_else(|| Failure::failed(format!("its header {name:?} is not valid in HTTP")))
    };
    let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
    // A redirect would take the headers, and the keys in them, to another host.
    let client = agentos_network::client().redirect(reqwest::redirect::Policy::none()).build();
    let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(client.map_err(Failure::failed)?, config))
}

async fn keep_end(errors: Option<ChildStderr>, kept: Arc<Mutex<Vec<u8>>>) {
    let (Some(mut errors), mut buffer) = (errors, vec![0; MAX_STDERR_BYTES]) else { return };
    while let Ok(count @ 1..) = errors.read(&mut buffer).await {
        let mut kept = kept.lock();
        kept.extend(&buffer[..count]);
        let surplus = kept.len().saturating_sub(MAX_STDERR_BYTES);
        kept.drain(..surplus);
    }
}
