//! One call to a server, through the same checks, audit and history as a plugin's.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_home::text;
use agentos_protocol::{
    Code, Failure,
    tool::{Content, ToolCall, ToolEvent, ToolOutput, ToolResult, text_of},
};
use rmcp::{
    ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ContentBlock,
        ResourceContents, ServerResult,
    },
    service::PeerRequestOptions,
};
use serde_json::Value;
use tokio::time::timeout;

use super::{Server, cause};
use crate::{
    approval::{self, Reason},
    arguments,
    attempt::{self, Landed},
    audit::{self, Check, Verdict},
    blocking, execute,
    job::Setting,
    limits,
    prepare::{Refused, at, no_such_tool},
};

/// A server that has stopped reading its input cannot be told.
const TIME_TO_CANCEL: Duration = Duration::from_millis(500);

impl Server {
    pub(crate) async fn run(
        self: &Arc<Self>,
        setting: &Arc<Setting>,
        call: &ToolCall,
    ) -> ToolResult {
        let arguments = match self.check(setting, call).await {
            Ok(arguments) => arguments,
            Err(refused) => return execute::refuse(setting, call, &refused),
        };
        let mut elapsed = Duration::ZERO;
        let outcome = async {
            if setting.dry_run.is_some() {
                return Ok(execute::skip(setting, call));
            }
            if !self.is_safe(&call.tool) {
                let reason = Reason::Server(self.name.clone());
                approval::obtain_for(setting, call, None, reason, Vec::new()).await?;
            }
            let _slot = setting.context.until_cancelled(self.slots.acquire()).await?;
            audit::write(setting, call, Verdict::Allowed)?;
            let recorded = (setting.clone(), call.clone());
            blocking(move || attempt::record_external(&recorded.0, &recorded.1)).await?;
            setting.context.publish(ToolEvent::Started { call: execute::shown(setting, call) });
            let started = Instant::now();
            let outcome = self.exchange(setting, call, arguments).await;
            // A failure has the server's words in it too.
            setting.note_untrusted();
            elapsed = started.elapsed();
            let outcome = outcome.map(|output| Landed { output, changes: Vec::new() });
            execute::note_outcome(setting, call, &outcome);
            outcome
        };
        let outcome = outcome.await;
        execute::report(setting, call, outcome, elapsed)
    }

    /// The agent's list comes first here, so that a call which it forbids starts no server.
    async fn check(self: &Arc<Self>, setting: &Setting, call: &ToolCall) -> Result<Value, Refused> {
        limits::check_tool(setting, &call.tool).map_err(at(Check::Tools))?;
        if !self.is_admitted(&setting.caller) {
            let problem = format!("an agent with `grants` may not use {}", call.tool);
            let fix = format!(
                "Grants cannot bind a server. To allow it, add {} to `tools`.",
                self.prefix
            );
            return Err(at(Check::Grants)(Failure::denied(problem).hint(fix)));
        }
        let (_, tools) = self.within(setting, self.connected()).await.map_err(at(Check::Schema))?;
        let Some(tool) = tools.iter().find(|tool| tool.name == call.tool) else {
            let known: Vec<_> = tools.iter().map(|tool| tool.name.clone()).collect();
            return Err(at(Check::Schema)(no_such_tool(&call.tool, &known)));
        };
        // A schema that cannot be compiled here is left to the server, which checks in any case.
        let validator = jsonschema::validator_for(&tool.parameters)
            .or_else(|_| jsonschema::validator_for(&serde_json::json!({"type": "object"})))
            .map_err(|error| at(Check::Schema)(Failure::failed(error)))?;
        arguments::check(&call.tool, &call.arguments, &tool.parameters, &validator)
            .map_err(at(Check::Schema))
    }

    /// Bounds `work` by a call's time and its cancellation, and names the server in its failure.
    async fn within<T>(
        &self,
        setting: &Setting,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let own = self.config.call_seconds.map(|it| Duration::from_secs(it.get().into()));
        let time = own.unwrap_or_else(|| setting.orchestrator.home.config().limits.call_time());
        let ended = setting.context.until_cancelled(timeout(time, work)).await?;
        let outcome = ended.unwrap_or_else(|_| {
            Err(Failure::new(Code::TIMEOUT, format!("it gave no answer in {time:?}"))
                .hint("To allow more, set call_seconds in its entry in config.yaml."))
        });
        outcome.map_err(|it| {
            Failure::new(it.code, format!("MCP server {}: {}", self.name, it.message))
        })
    }

    async fn exchange(
        self: &Arc<Self>,
        setting: &Setting,
        call: &ToolCall,
        arguments: Value,
    ) -> Result<ToolOutput, Failure> {
        let name = call.tool.split().map_or("", |(_, name)| name).to_owned();
        let mut params = CallToolRequestParams::new(name);
        params.arguments = serde_json::from_value(arguments).ok();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let (mut progress, mut sent) = (self.listener.progress.subscribe(), None);
        let answer = async {
            // It may have been restarted while the person was asked.
            let (peer, _) = self.connected().await?;
            let sending = peer.send_cancellable_request(request, PeerRequestOptions::no_options());
            let handle = sent.insert(sending.await.map_err(lost)?);
            loop {
                tokio::select! {
                    biased;
                    Ok(news) = progress.recv() => if news.progress_token == handle.progress_token {
                        let mut message = news.message.unwrap_or_default();
                        setting.mask.text(&mut message);
                        let (done, total) = (news.progress as u64, news.total.map(|it| it as u64));
                        let id = call.id.clone();
                        setting.context.publish(ToolEvent::Progress { id, done, total, message });
                    },
                    answer = &mut handle.rx => {
                        break answer.unwrap_or(Err(ServiceError::TransportClosed)).map_err(lost);
                    }
                }
            }
        };
        let answer = self.within(setting, answer).await;
        if let Err(failure) = &answer {
            // A refusal is an answer, and a ping might wait behind its other calls.
            if [Code::TIMEOUT, Code::UNAVAILABLE].contains(&failure.code) {
                self.suspect.notify_one();
            }
            if let Some(handle) =
                sent.filter(|_| [Code::CANCELLED, Code::TIMEOUT].contains(&failure.code))
            {
                timeout(TIME_TO_CANCEL, handle.cancel(None)).await.ok();
            }
        }
        let ServerResult::CallToolResult(result) = answer? else {
            return Err(Failure::failed(format!("{} gave something that is no result", call.tool)));
        };
        let limit = u64::from(setting.orchestrator.home.config().limits.output_kib) << 10;
        if serde_json::to_vec(&result).is_ok_and(|json| json.len() as u64 > limit) {
            let problem =
                format!("{}'s result is over the limit of {}", call.tool, text::size(limit));
            return Err(Failure::new(Code::LIMIT, problem)
                .hint("To allow more, raise limits.output_kib in config.yaml."));
        }
        outcome_of(result)
    }
}

fn lost(error: ServiceError) -> Failure {
    match error {
        ServiceError::McpError(refusal) => Failure::failed(refusal.message),
        error => {
            Failure::new(Code::UNAVAILABLE, format!("it gave no result: {}", cause::of(&error)))
                .hint("The call may or may not have taken effect. Check before you repeat it.")
        }
    }
}

fn outcome_of(result: CallToolResult) -> Result<ToolOutput, Failure> {
    let mut content: Vec<_> = result.content.into_iter().map(piece).collect();
    if let Some(data) = &result.structured_content {
        // Servers say it again as text, for clients that are older than structured results.
        let repeats = |text: &str| serde_json::from_str::<Value>(text).is_ok_and(|it| it == *data);
        content.retain(|piece| !matches!(piece, Content::Text { text } if repeats(text)));
        if !content.iter().any(|piece| matches!(piece, Content::Text { .. })) {
            content.push(Content::Data { data: data.clone() });
        }
    }
    match result.is_error {
        Some(true) if content.is_empty() => Err(Failure::failed("it failed, and did not say why")),
        Some(true) => Err(Failure::failed(text_of(&content))),
        _ => Ok(ToolOutput { content, data: result.structured_content }),
    }
}

fn piece(block: ContentBlock) -> Content {
    let other = |block| Content::Data { data: serde_json::to_value(block).unwrap_or_default() };
    match block {
        ContentBlock::Text(it) => Content::Text { text: it.text },
        ContentBlock::Image(it) => Content::Media { mime_type: it.mime_type, base64: it.data },
        ContentBlock::Audio(it) => Content::Media { mime_type: it.mime_type, base64: it.data },
        ContentBlock::Resource(it) => match it.resource {
            ResourceContents::TextResourceContents { text, .. } => Content::Text { text },
            ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                let mime_type = mime_type.unwrap_or_else(|| "application/octet-stream".into());
                Content::Media { mime_type, base64: blob }
            }
            resource => other(ContentBlock::resource(resource)),
        },
        block => other(block),
    }
}
