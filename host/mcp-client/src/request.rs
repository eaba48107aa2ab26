//! One request to a server: its progress, its questions, its timeout and its cancellation.

use std::{sync::Arc, time::Duration};

use agentos_bus::Context;
use agentos_protocol::{Code, Failure, tool::ToolEvent};
use rmcp::{
    RoleClient, ServiceError,
    model::{ClientRequest, InputResponses, ServerResult},
    service::{PeerRequestOptions, RequestHandle},
};
use serde_json::Value;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{Requester, Server, errors, message};

/// A call that keeps reporting progress may take this many times its timeout.
const MAX_RENEWED_TIMEOUTS: u32 = 10;
/// A server that has stopped reading its input cannot be told.
const CANCEL_TIMEOUT: Duration = Duration::from_millis(500);
/// Bounds the questions that one request puts to a person.
const MAX_INPUTS: usize = 20;
/// The pause when a server asks for nothing but to be asked again.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// What a request is sent again with, since 2026-07-28, when the server needs more.
#[derive(Default)]
pub(crate) struct Inputs {
    pub(crate) responses: Option<InputResponses>,
    pub(crate) state: Option<String>,
}

impl Server {
    /// Bounds `work` by a call's time and its cancellation, and names the server in its failure. The
    /// time starts again whenever `progressed` is notified, and stands while a question is open.
    pub(crate) async fn within<T>(
        &self,
        context: &Context,
        progressed: &Notify,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let own = self.config.call_seconds.map(|it| Duration::from_secs(it.get().into()));
        let time = own.unwrap_or_else(|| self.confiner.home.config().limits.call_time());
        let max_time = time.saturating_mul(MAX_RENEWED_TIMEOUTS);
        let silence = async {
            loop {
                tokio::select! {
                    () = progressed.notified() => {}
                    () = self.listener.sleep_unless_asking(time) => break,
                }
            }
        };
        let timed_out = |problem| {
            Err(Failure::new(Code::TIMEOUT, problem)
                .hint("To allow more, set call_seconds in its entry in config.yaml."))
        };
        let bounded = async {
            tokio::select! {
                biased;
                outcome = work => outcome,
                () = silence => timed_out(format!("it gave no answer in {time:?}")),
                () = self.listener.sleep_unless_asking(max_time) => {
                    timed_out(format!("it reported progress for {max_time:?}, and gave no answer"))
                }
            }
        };
        let outcome = context.until_cancelled(bounded).await?;
        outcome.map_err(|it| {
            Failure::new(it.code, format!("MCP server {}: {}", self.name, it.message))
        })
    }

    /// Sends the request that `build` makes, until the server needs no more input.
    pub(crate) async fn request(
        self: &Arc<Self>,
        requester: &Arc<dyn Requester>,
        build: impl Fn(Inputs) -> ClientRequest,
    ) -> Result<ServerResult, Failure> {
        let _registered = self.listener.register(requester);
        let progressed = Notify::new();
        let mut sent = None;
        let rounds = async {
            let mut inputs = Inputs::default();
            let mut asked = 0;
            loop {
                let result = self.send(requester, build(inputs), &mut sent, &progressed).await?;
                sent = None;
                let needs = message::untyped(&result).filter(|it| message::needs_input(it));
                let Some(needs) = needs else { return Ok(result) };
                asked += needs["inputRequests"].as_object().map_or(0, |all| all.len());
                if asked > MAX_INPUTS {
                    return Err(Failure::failed(format!("it asks over {MAX_INPUTS} questions")));
                }
                inputs = self.gather_inputs(needs, requester).await?;
            }
        };
        let answer = self.within(requester.context(), &progressed, rounds).await;
        if let Err(failure) = &answer {
            // A refusal is an answer, and a ping might wait behind its other calls.
            if [Code::TIMEOUT, Code::UNAVAILABLE].contains(&failure.code) {
                self.needs_ping.notify_one();
            }
            if let Some(handle) =
                sent.filter(|_| [Code::CANCELLED, Code::TIMEOUT].contains(&failure.code))
            {
                timeout(CANCEL_TIMEOUT, handle.cancel(None)).await.ok();
            }
        }
        answer
    }

    /// `sent` is set as soon as there is something to cancel.
    async fn send(
        self: &Arc<Self>,
        requester: &Arc<dyn Requester>,
        request: ClientRequest,
        sent: &mut Option<RequestHandle<RoleClient>>,
        progressed: &Notify,
    ) -> Result<ServerResult, Failure> {
        let has_moved = self.listener.follow_folder(requester.folder());
        // It may have been restarted while the person was asked.
        let (peer, _) = self.connected().await?;
        if has_moved && peer.peer_info().is_some_and(|it| it.protocol_version.has_initialize()) {
            peer.notify_roots_list_changed().await.map_err(convert_error)?;
        }
        let mut progress = self.listener.progress.subscribe();
        let sending = peer.send_cancellable_request(request, PeerRequestOptions::no_options());
        let handle = sent.insert(sending.await.map_err(convert_error)?);
        loop {
            let news = tokio::select! {
                biased;
                Ok(news) = progress.recv() => news,
                answer = &mut handle.rx => {
                    break answer.unwrap_or(Err(ServiceError::TransportClosed)).map_err(convert_error);
                }
            };
            if news.progress_token.0.to_string() == handle.progress_token.0.to_string() {
                progressed.notify_one();
                let mut message = news.message.unwrap_or_default();
                requester.mask().text(&mut message);
                requester.context().publish(ToolEvent::Progress {
                    id: requester.call_id().clone(),
                    done: news.progress as u64,
                    total: news.total.map(|it| it as u64),
                    message,
                });
            }
        }
    }

    async fn gather_inputs(
        &self,
        needs: &Value,
        requester: &Arc<dyn Requester>,
    ) -> Result<Inputs, Failure> {
        let state = needs["requestState"].as_str().map(String::from);
        let Some(requests) = needs["inputRequests"].as_object().filter(|it| !it.is_empty()) else {
            if state.is_none() {
                return Err(Failure::failed("it needs more input, and does not say what"));
            }
            sleep(POLL_INTERVAL).await;
            return Ok(Inputs { responses: None, state });
        };
        let mut responses = InputResponses::new();
        for (key, request) in requests {
            let method = request["method"].as_str().unwrap_or_default();
            let response =
                self.listener.answer(method, &request["params"], Some(requester)).await?;
            responses.insert(key.clone(), response);
        }
        Ok(Inputs { responses: Some(responses), state })
    }
}

pub(crate) fn convert_error(error: ServiceError) -> Failure {
    match error {
        ServiceError::McpError(refusal) => Failure::failed(refusal.message),
        error => errors::login_failure(&error).unwrap_or_else(|| {
            Failure::new(
                Code::UNAVAILABLE,
                format!("it gave no result: {}", errors::describe(&error)),
            )
            .hint("The call may or may not have taken effect. Check before you repeat it.")
        }),
    }
}
