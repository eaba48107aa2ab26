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

use super::{Mcp, elicit, journal, results, stdio::Place};
use crate::{web::random_key, wire};

/// The name of the one question in a round.
const QUESTION: &str = "approval";
const TIME_TO_ANSWER: Duration = Duration::from_secs(30 * 60);

/// Dropping it cancels the call.
struct Running {
    call: ToolCall,
    context: Context,
    events: Subscription,
    reply: BoxFuture<'static, Result<ToolOutput, Failure>>,
    /// MCP wants each report to be higher than the last.
    progress: Option<f64>,
}

/// The calls that wait for an answer, each under a key that cannot be guessed.
#[derive(Default)]
pub(super) struct Parked(Mutex<HashMap<String, Asking>>);

type Asking = (Running, Arc<Event>, ApprovalRequest);

fn is_for_client(notification: &Notification) -> bool {
    matches!(
        notification,
        Notification::Tool(
            ToolEvent::ApprovalRequested(_) | ToolEvent::Progress { .. } | ToolEvent::Output { .. }
        )
    )
}

impl Mcp {
    pub(super) async fn call(
        self: &Arc<Self>,
        params: CallToolRequestParams,
        mut request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, Failure> {
        let (tool, arguments) = (ToolName::new(params.name), params.arguments.unwrap_or_default());
        let call = ToolCall { id: CallId::random(), tool, arguments: Value::Object(arguments) };
        let place = request.extensions.remove::<Arc<Place>>();
        if let Some(place) = &place {
            place.reached().await;
        }
        let mut running = match params.request_state {
            Some(key) => {
                let answer = params.input_responses.and_then(|mut all| all.remove(QUESTION));
                self.resume(&key, &call, answer)?
            }
            None => self.begin(call, elicit::is_possible(&request)).await?,
        };
        let leave = || place.iter().for_each(|place| place.leave());
        // `history` and `undo` are not in the orchestrator's queue, so later calls wait here.
        if !journal::has(&running.call.tool) {
            leave();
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
            let Notification::Tool(news) = &event.body else { continue };
            let ToolEvent::ApprovalRequested(approval) = news else {
                running.report(news, &request).await;
                continue;
            };
            leave();
            let form = elicit::form(approval)?;
            let version = request.protocol_version();
            if version.is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
                let question = InputRequest::Elicitation(ElicitRequest::new(form));
                let key = self.park(running, &event, approval)?;
                let questions = [(QUESTION.to_owned(), question)].into();
                let result = InputRequiredResult::new(Some(questions), Some(key));
                return Ok(CallToolResponse::InputRequired(result));
            }
            let answer =
                request.ct.run_until_cancelled(request.peer.create_elicitation(form)).await;
            let decision = elicit::decision(approval, answer.and_then(Result::ok));
            self.site.bus.answer(&event, ToolEvent::ApprovalAnswered { decision });
        }
    }

    /// By the time that it returns, the call is in the orchestrator's queue.
    async fn begin(&self, call: ToolCall, can_ask: bool) -> Result<Running, Failure> {
        self.offer.check_tool(&call.tool)?;
        let is_own = journal::has(&call.tool);
        if is_own
            && self.offer.list(&self.site).await?.iter().all(|it| it.name != call.tool.as_str())
        {
            let problem = format!("{} is not offered, since no tool here can write", call.tool);
            return Err(Failure::denied(problem));
        }
        let (context, options) = (self.site.bus.context(), self.site.options(false, can_ask));
        let (scope, caller) = (context.scope(), self.offer.caller());
        let events =
            self.site.bus.subscribe(move |it| it.scope == scope && is_for_client(&it.body));
        let mut reply = {
            let (call, context) = (call.clone(), context.clone());
            match is_own {
                true => {
                    let offer = self.offer.clone();
                    async move { journal::run(call, &offer, options, &context).await }.boxed()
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
        Ok(Running { call, context, events, reply, progress: None })
    }

    fn park(
        self: &Arc<Self>,
        running: Running,
        question: &Arc<Event>,
        approval: &ApprovalRequest,
    ) -> Result<String, Failure> {
        let key = random_key()?;
        self.parked.0.lock().insert(key.clone(), (running, question.clone(), approval.clone()));
        let (this, expired) = (self.clone(), key.clone());
        tokio::spawn(async move {
            tokio::time::sleep(TIME_TO_ANSWER).await;
            this.parked.0.lock().remove(&expired);
        });
        Ok(key)
    }

    fn resume(
        &self,
        key: &str,
        call: &ToolCall,
        answer: Option<Value>,
    ) -> Result<Running, Failure> {
        let Some((running, question, approval)) = self.parked.0.lock().remove(key) else {
            return Err(Failure::new(Code::NOT_FOUND, "that question has lapsed, or was answered")
                .hint("Make the call again, without requestState."));
        };
        if (&running.call.tool, &running.call.arguments) != (&call.tool, &call.arguments) {
            return Err(wire::invalid("requestState belongs to another call"));
        }
        let answer = answer.and_then(|answer| serde_json::from_value(answer).ok());
        let decision = elicit::decision(&approval, answer);
        self.site.bus.answer(&question, ToolEvent::ApprovalAnswered { decision });
        Ok(running)
    }
}

impl Running {
    async fn report(&mut self, news: &ToolEvent, request: &RequestContext<RoleServer>) {
        let (done, total, message) = match news {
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
        (report.total, report.message) = (total.map(|it| it as f64), Some(message.clone()));
        // The result will meet the same failure.
        request.peer.notify_progress(report).await.ok();
    }
}
