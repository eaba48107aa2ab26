//! One connection to a server, and the process behind it if it has one.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use agentos_protocol::Failure;
use rmcp::{
    ClientHandler, RoleClient, ServiceExt,
    model::{ClientConfig, Implementation, ProgressNotificationParam},
    service::{NotificationContext, RunningService},
    transport::{
        StreamableHttpClientTransport, async_rw::AsyncRwTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::sync::{Notify, broadcast};

use crate::{Server, config::Target, errors, process::Process};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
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

/// `process` is set as soon as there is one, so that the caller can end it whatever follows.
pub(crate) async fn open(
    target: Target,
    server: &Server,
    process: &mut Option<Process>,
) -> Result<Session, Failure> {
    let listener = server.listener.clone();
    let opened = match target {
        Target::Http { url, headers } => listener.serve(http(url, &headers)?).await,
        Target::Stdio { argv, env, folder } => {
            let (started, output, input) = Process::start(server, argv, env, folder).await?;
            *process = Some(started);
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
