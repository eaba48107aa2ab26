//! The page on loopback that the browser comes back to.

use std::net::Ipv4Addr;

use agentos_protocol::Failure;
use axum::{
    Router,
    http::{StatusCode, Uri},
    routing::get,
};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet};
use url::Url;

const PATH: &str = "/callback";

/// It stops listening when it is dropped.
pub(super) struct CallbackServer {
    port: u16,
    /// The socket, until it is served.
    listener: Option<TcpListener>,
    task: JoinSet<()>,
    sender: mpsc::Sender<Url>,
    redirects: mpsc::Receiver<Url>,
}

impl CallbackServer {
    pub(super) async fn bind(port: Option<u16>) -> Result<Self, Failure> {
        let port = port.unwrap_or(0);
        let refused = |error| {
            Failure::failed(format!("cannot listen on 127.0.0.1:{port} for the browser: {error}"))
                .hint(
                    "End the program that has the port, or change the entry's oauth.callback_port.",
                )
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refused)?;
        let port = listener.local_addr().map_err(refused)?.port();
        let (sender, redirects) = mpsc::channel(1);
        Ok(Self { port, listener: Some(listener), task: JoinSet::new(), sender, redirects })
    }

    pub(super) fn address(&self) -> String {
        format!("http://127.0.0.1:{}{PATH}", self.port)
    }

    /// Takes only a request with this `state`, since any page can send the browser here.
    pub(super) fn serve(&mut self, state: String) {
        let Some(listener) = self.listener.take() else { return };
        let address = self.address();
        let sender = self.sender.clone();
        let page = move |uri: Uri| {
            let url = Url::parse(&format!("{address}?{}", uri.query().unwrap_or_default())).ok();
            let url = url.filter(|url| parameter(url, "state").as_ref() == Some(&state));
            std::future::ready(match url.map(|url| sender.try_send(url)) {
                Some(_) => {
                    (StatusCode::OK, "You can close this page, and go back to the terminal.")
                }
                None => (StatusCode::BAD_REQUEST, "This is not the login that is under way."),
            })
        };
        let router = Router::new().route(PATH, get(page));
        // It retries by itself, and never fails.
        self.task.spawn(async move { _ = axum::serve(listener, router).await });
    }

    pub(super) async fn next(&mut self) -> Url {
        match self.redirects.recv().await {
            Some(url) => url,
            None => std::future::pending().await,
        }
    }
}

pub(super) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
