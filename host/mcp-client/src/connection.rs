//! One connection to a server, and the process behind it if it has one.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use agentos_protocol::Failure;
use rmcp::{
    ClientHandler, RoleClient,
    model::{ClientConfig, Implementation, ProgressNotificationParam, ProtocolVersion},
    service::{
        ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
        RunningService,
    },
    transport::{
        StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::{
    sync::{Notify, broadcast},
    time::timeout,
};

use crate::{
    Server, config::Target, errors, http::HttpClient, process::Process, stdio::StdioTransport,
};

const DISCOVER_TIMEOUT: Duration = Duration::from_secs(15);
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
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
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

/// `process` is set as soon as there is one, so that the caller can end it whatever follows.
pub(crate) async fn open(
    target: Target,
    server: &Server,
    process: &mut Option<Process>,
) -> Result<Session, Failure> {
    let mut opened =
        connect(target.clone(), server, process, ClientLifecycleMode::Initialize).await?;
    // A server that speaks only later revisions has no `initialize`. Probing for those first would
    // make the many others wait or crash.
    if let Err(ClientInitializeError::JsonRpcError(_)) = opened {
        let mode =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let discovered = timeout(DISCOVER_TIMEOUT, connect(target, server, process, mode)).await;
        if let Ok(Ok(Ok(session))) = discovered {
            opened = Ok(session);
        }
    }
    opened.map_err(|error| errors::describe_start(&error, process.is_some()))
}

async fn connect(
    target: Target,
    server: &Server,
    process: &mut Option<Process>,
    mode: ClientLifecycleMode,
) -> Result<Result<Session, ClientInitializeError>, Failure> {
    let listener = server.listener.clone();
    Ok(match target {
        Target::Http { url, headers } => {
            listener.serve_with_lifecycle(http(url, &headers)?, mode).await
        }
        Target::Stdio { argv, env, folder } => {
            let (started, output, input) = Process::start(server, argv, env, folder).await?;
            *process = Some(started);
            listener.serve_with_lifecycle(StdioTransport::new(output, input), mode).await
        }
    })
}

fn http(
    url: String,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<HttpClient>, Failure> {
    if !url::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(Failure::failed("its url is not an http:// or https:// address"));
    }
    let header = |(name, value): (&String, &String)| {
        let header = name.parse().ok().zip(value.parse().ok());
        header.ok_or_else(|| Failure::failed(format!("its header {name:?} is not valid in HTTP")))
    };
    let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
    let client = agentos_network::client().redirect(reqwest::redirect::Policy::none()).build();
    let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(
        HttpClient::new(client.map_err(Failure::failed)?),
        config,
    ))
}
