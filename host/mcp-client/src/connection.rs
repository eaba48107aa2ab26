//! One connection to a server, and the process behind it if it has one.

use std::{sync::Arc, time::Duration};

use agentos_protocol::Failure;
use rmcp::{
    RoleClient,
    model::ProtocolVersion,
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{
        StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::time::timeout;

use crate::{
    Account, Server,
    config::Target,
    errors,
    http::{self, HttpClient},
    listener::Listener,
    oauth::Tokens,
    process::Process,
    stdio::StdioTransport,
};

const DISCOVER_TIMEOUT: Duration = Duration::from_secs(15);
pub(crate) const EXIT_TIMEOUT: Duration = Duration::from_millis(500);
/// Longer, since its status and last words are all that will say what went wrong.
pub(crate) const FAILED_START_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) type Session = RunningService<RoleClient, Arc<Listener>>;

/// `process` is set as soon as there is one, so that the caller can end it whatever follows.
pub(crate) async fn open(
    target: Target,
    server: &Server,
    process: &mut Option<Process>,
) -> Result<Session, Failure> {
    let discover = || ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    };
    let (mode, may_discover) = match server.config.protocol_version.as_deref() {
        None => (ClientLifecycleMode::Initialize, true),
        Some("2025-11-25") => (ClientLifecycleMode::Initialize, false),
        Some("2026-07-28") => (discover(), false),
        Some(other) => {
            return Err(Failure::failed(format!("its protocol_version is {other:?}"))
                .hint("Write 2025-11-25 or 2026-07-28, or leave it out."));
        }
    };
    let mut opened = connect(target.clone(), server, process, mode).await?;
    // A server that speaks only later revisions has no `initialize`. Probing for those first would
    // make the many others wait or crash.
    if may_discover && opened.as_ref().is_err_and(errors::is_refusal) {
        let discovered =
            timeout(DISCOVER_TIMEOUT, connect(target, server, process, discover())).await;
        match discovered {
            Ok(Ok(Ok(session))) => opened = Ok(session),
            Ok(Ok(Err(error))) if errors::login_failure(&error).is_some() => opened = Err(error),
            _ => {}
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
        Target::Http { url, headers, .. } => {
            // An entry that can have no login still has its headers.
            let account = Account::new(&server.confiner.home, &server.name, &server.config).ok();
            let tokens = account.map(|account| Tokens::new(account, server.renewing.clone()));
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .custom_headers(http::parse_headers(&headers)?);
            let transport =
                StreamableHttpClientTransport::with_client(HttpClient::new(tokens)?, config);
            listener.serve_with_lifecycle(transport, mode).await
        }
        Target::Stdio { argv, env, folder } => {
            let (started, output, input) = Process::start(server, argv, env, folder).await?;
            *process = Some(started);
            listener.serve_with_lifecycle(StdioTransport::new(output, input), mode).await
        }
    })
}
