//! Takes one call to its result, and passes on its progress and its questions.
//!
//! Up to the protocol of 2025-11-25 a question is a request to the client. Since then it is a
//! result, and the client calls again with the answer. The call waits here in the meantime, so it
//! is still the diff that was shown which lands.

use std::{collections::HashMap, sync::Arc, time::Duration};

use agentos_bus::{Context, Subscription};
use agentos_protocol::{
    CallId, Code, Event, Failure, Notification, ToolName,
    tool::{ApprovalRequest, QueueCall, ToolCall, ToolEvent, ToolOutput},
};
use futures_util::{
    FutureExt,
    future::{BoxFuture, ready},
};
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, CallToolResponse, ElicitRequest, InputRequest, InputRequiredResult,
        ProgressNotificationParam, ProtocolVersion,
    },
    service::RequestContext,
};
use serde_json::Value;

use super::{McpServer, elicitation, history_tools, results, stdio::OrderTicket};
use crate::web::random_key;

/// The request is at fault and not the tool, so the client gets a JSON-RPC error.
pub(super) const INVALID_REQUEST_STATE: Code = Code::fixed("invalid-request-state");
/// The name of the one question in a round.
const QUESTION_KEY: &str = "approval";
const APPROVAL_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A call in progress. Dropping this cancels the call.
struct RunningCall {
    call: ToolCall,
    context: Context,
    events: Subscription,
    reply: BoxFuture<'static, Result<ToolOutput, Failure>>,
    /// The last progress reported, since MCP wants each report to be higher than the last.
    progress: Option<f64>,
}

/// The calls that wait for an answer, each under a key that cannot be guessed.
#[derive(Default)]
pub(super) struct PendingApprovals(Mutex<HashMap<String, PendingApproval>>);

type PendingApproval = (RunningCall, Arc<Event>, ApprovalRequest);

fn is_for_client(notification: &Notification) -> bool {
    matches!(
        notification,
        Notification::Tool(
            ToolEvent::ApprovalRequested(_) | ToolEvent::Progress { .. } | ToolEvent::Output { .. }
        )
    )
}

impl McpServer {
    pub(super) async fn call(
        self: &Arc<Self>,
        params: CallToolRequestParams,
        mut request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, Failure> {
        let tool = ToolName::new(params.name);
        let arguments = params.arguments.unwrap_or_default();
        let call = ToolCall { id: CallId::random(), tool, arguments: Value::Object(arguments) };
        let ticket = request.extensions.remove::<Arc<OrderTicket>>();
        if let Some(ticket) = &ticket {
            ticket.wait_for_previous().await;
        }
        let mut running = match params.request_state {
            Some(key) => {
                let answer = params.input_responses.and_then(|mut all| all.remove(QUESTION_KEY));
                self.resume(&key, &call, answer)?
            }
            None => self.begin(call, elicitation::is_supported(&request)).await?,
        };
        let release = || ticket.iter().for_each(|ticket| ticket.release());
        // `history` and `undo` are not in the orchestrator's queue, so later calls wait here.
        if !history_tools::contains(&running.call.tool) {
            release();
        }

        loop {
            let event = tokio::select! {
                biased;
                // A dropped call may still be landing, and a cancelled one says whether it did.
                () = request.ct.cancelled(), if !running.context.cancellation().is_cancelled() => {
                    running.context.cancel();
                    continue;
                }
                event = running.events.next() => event,
                reply = &mut running.reply => return Ok(results::succeeded(reply?).into()),
            };
            let Notification::Tool(tool_event) = &event.body else { continue };
            let ToolEvent::ApprovalRequested(approval) = tool_event else {
                running.report_progress(tool_event, &request).await;
                continue;
            };
            release();
            let form = elicitation::form(approval)?;
            let version = request.protocol_version();
            if version.is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
                let question = InputRequest::Elicitation(ElicitRequest::new(form));
                let key = self.suspend(running, &event, approval)?;
                let questions = [(QUESTION_KEY.to_owned(), question)].into();
                let result = InputRequiredResult::new(Some(questions), Some(key));
                return Ok(CallToolResponse::InputRequired(result));
            }
            let answer =
                request.ct.run_until_cancelled(request.peer.create_elicitation(form)).await;
            self.server
                .bus
                .answer(&event, elicitation::answer(approval, answer.and_then(Result::ok)));
        }
    }

    /// Starts a call, which is in the orchestrator's queue by the time that this returns.
    async fn begin(&self, call: ToolCall, can_ask: bool) -> Result<RunningCall, Failure> {
        self.filter.check_tool(&call.tool)?;
        let is_history_tool = history_tools::contains(&call.tool);
        if is_history_tool
            && self.filter.list(&self.server).await?.iter().all(|it| it.name != call.tool.as_str())
        {
            let problem = format!("{} is not offered, since no tool here can write", call.tool);
            return Err(Failure::denied(problem));
        }
        let context = self.server.bus.context();
        let options = self.server.options(false, can_ask);
        let scope = context.scope();
        let caller = self.filter.caller();
        let events =
            self.server.bus.subscribe(move |it| it.scope == scope && is_for_client(&it.body));
        let mut reply = {
            let call = call.clone();
            let context = context.clone();
            match is_history_tool {
                true => {
                    let filter = self.filter.clone();
                    async move { history_tools::run(call, &filter, options, &context).await }
                        .boxed()
                }
                false => async move {
                    context.request(QueueCall { call, caller, options }).await?.outcome
                }
                .boxed(),
            }
        };
        if let Some(early) = (&mut reply).now_or_never() {
            reply = ready(early).boxed();
        }
        Ok(RunningCall { call, context, events, reply, progress: None })
    }

    fn suspend(
        self: &Arc<Self>,
        running: RunningCall,
        question: &Arc<Event>,
        approval: &ApprovalRequest,
    ) -> Result<String, Failure> {
        let key = random_key()?;
        self.pending.0.lock().insert(key.clone(), (running, question.clone(), approval.clone()));
        let this = self.clone();
        let expired = key.clone();
        tokio::spawn(async move {
            tokio::time::sleep(APPROVAL_TIMEOUT).await;
            this.pending.0.lock().remove(&expired);
        });
        Ok(key)
    }

    fn resume(
        &self,
        key: &str,
        call: &ToolCall,
        answer: Option<Value>,
    ) -> Result<RunningCall, Failure> {
        let Some((running, question, approval)) = self.pending.0.lock().remove(key) else {
            return Err(Failure::new(
                INVALID_REQUEST_STATE,
                "that question has lapsed, or was answered",
            )
            .hint("Make the call again, without requestState."));
        };
        if (&running.call.tool, &running.call.arguments) != (&call.tool, &call.arguments) {
            return Err(Failure::new(
                INVALID_REQUEST_STATE,
                "requestState belongs to another call",
            ));
        }
        let answer = answer.and_then(|answer| serde_json::from_value(answer).ok());
        self.server.bus.answer(&question, elicitation::answer(&approval, answer));
        Ok(running)
    }
}

impl RunningCall {
    async fn report_progress(
        &mut self,
        tool_event: &ToolEvent,
        request: &RequestContext<RoleServer>,
    ) {
        let (done, total, message) = match tool_event {
            ToolEvent::Progress { done, total, message, .. } => (*done as f64, *total, message),
            ToolEvent::Output { text, .. } => (self.progress.unwrap_or(0.0) + 1.0, None, text),
            _ => return,
        };
        let Some(token) = request.meta.get_progress_token() else { return };
        if self.progress.is_some_and(|last| done <= last) {
            return;
        }
        self.progress = Some(done);
        let mut report = ProgressNotificationParam::new(token, done);
        report.total = total.map(|it| it as f64);
        report.message = Some(message.clone());
        // The result will meet the same failure.
        request.peer.notify_progress(report).await.ok();
    }
}
