//! One call to a server: its progress, its timeout and its cancellation.

use std::{sync::Arc, time::Duration};

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure,
    secret::Mask,
    tool::{ToolCall, ToolEvent, ToolInfo, ToolOutput},
};
use agentos_text as text;
use rmcp::{
    ServiceError,
    model::{CallToolRequest, CallToolRequestParams, ClientRequest, ServerResult},
    service::PeerRequestOptions,
};
use serde_json::Value;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{Server, errors, result};

/// A call that keeps reporting progress may take this many times its timeout.
const MAX_RENEWED_TIMEOUTS: u32 = 10;
/// A server that has stopped reading its input cannot be told.
const CANCEL_TIMEOUT: Duration = Duration::from_millis(500);

impl Server {
    /// Returns the server's tools once it is up, within the time that a call has.
    pub async fn tools(self: &Arc<Self>, context: &Context) -> Result<Arc<[ToolInfo]>, Failure> {
        self.within(context, &Notify::new(), self.connected()).await.map(|(_, tools)| tools)
    }

    /// Bounds `work` by a call's time and its cancellation, and names the server in its failure. The
    /// time starts again whenever `progressed` is notified.
    async fn within<T>(
        &self,
        context: &Context,
        progressed: &Notify,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let own = self.config.call_seconds.map(|it| Duration::from_secs(it.get().into()));
        let time = own.unwrap_or_else(|| self.confiner.home.config().limits.call_time());
        let max_time = time.saturating_mul(MAX_RENEWED_TIMEOUTS);
        let silence = async { while timeout(time, progressed.notified()).await.is_ok() {} };
        let timed_out = |problem| {
            Err(Failure::new(Code::TIMEOUT, problem)
                .hint("To allow more, set call_seconds in its entry in config.yaml."))
        };
        let bounded = async {
            tokio::select! {
                biased;
                outcome = work => outcome,
                () = silence => timed_out(format!("it gave no answer in {time:?}")),
                () = sleep(max_time) => timed_out(format!("it reported progress for {max_time:?}, and gave no answer")),
            }
        };
        let outcome = context.until_cancelled(bounded).await?;
        outcome.map_err(|it| {
            Failure::new(it.code, format!("MCP server {}: {}", self.name, it.message))
        })
    }

    /// Calls a tool with arguments that have been checked. `mask` is for its progress messages.
    pub async fn call(
        self: &Arc<Self>,
        context: &Context,
        mask: &Mask,
        call: &ToolCall,
        arguments: Value,
    ) -> Result<ToolOutput, Failure> {
        let name = call.tool.split().map_or("", |(_, name)| name).to_owned();
        let mut params = CallToolRequestParams::new(name);
        params.arguments = serde_json::from_value(arguments).ok();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let mut progress = self.listener.progress.subscribe();
        let progressed = Notify::new();
        let mut sent = None;
        let answer = async {
            // It may have been restarted while the person was asked.
            let (peer, _) = self.connected().await?;
            let sending = peer.send_cancellable_request(request, PeerRequestOptions::no_options());
            let handle = sent.insert(sending.await.map_err(convert_error)?);
            loop {
                let news = tokio::select! {
                    biased;
                    Ok(news) = progress.recv() => news,
                    answer = &mut handle.rx => break answer.unwrap_or(Err(ServiceError::TransportClosed)).map_err(convert_error),
                };
                if news.progress_token.0.to_string() == handle.progress_token.0.to_string() {
                    progressed.notify_one();
                    let mut message = news.message.unwrap_or_default();
                    mask.text(&mut message);
                    let done = news.progress as u64;
                    let total = news.total.map(|it| it as u64);
                    context.publish(ToolEvent::Progress {
                        id: call.id.clone(),
                        done,
                        total,
                        message,
                    });
                }
            }
        };
        let answer = self.within(context, &progressed, answer).await;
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
        let ServerResult::CallToolResult(result) = answer? else {
            return Err(Failure::failed(format!("{} gave something that is no result", call.tool)));
        };
        let limit = u64::from(self.confiner.home.config().limits.output_kib) << 10;
        if result::size_without_images(&result) as u64 > limit {
            let problem =
                format!("{}'s result is over the limit of {}", call.tool, text::size(limit));
            return Err(Failure::new(Code::LIMIT, problem)
                .hint("To allow more, raise limits.output_kib in config.yaml."));
        }
        result::convert(result)
    }
}

fn convert_error(error: ServiceError) -> Failure {
    match error {
        ServiceError::McpError(refusal) => Failure::failed(refusal.message),
        error => Failure::new(
            Code::UNAVAILABLE,
            format!("it gave no result: {}", errors::describe(&error)),
        )
        .hint("The call may or may not have taken effect. Check before you repeat it."),
    }
}
