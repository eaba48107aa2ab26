//! Questions about calls, plans and models, as permission requests.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use agentos_bus::Context;
use agentos_protocol::{
    Event, Notification,
    change::listed,
    goal::GoalEvent,
    model::ModelEvent,
    tool::{ApprovalDecision, ApprovalRequest, ToolEvent},
};

use super::{changes, markdown, session::Session, updates::Updates};

/// A choice that the editor shows, with the answer that it stands for.
type Choice = (acp::PermissionOption, Notification);

struct Question {
    /// The call that the editor shows with the choices.
    call: acp::ToolCallUpdate,
    /// The call stands for the question alone, and so ends with it.
    is_own_call: bool,
    choices: Vec<Choice>,
    /// The answer when the editor gives an error, or a choice that was not on offer.
    fallback: Notification,
}

pub(super) struct Answer {
    event: Arc<Event>,
    question: Question,
    outcome: Option<acp::RequestPermissionOutcome>,
}

/// Returns the wait for the editor's answer, if the event is a question.
pub(super) fn ask(
    session: &Arc<Session>,
    event: Arc<Event>,
    updates: &mut Updates,
) -> Option<impl Future<Output = Answer> + use<>> {
    let question = Question::of(&event, session, updates)?;
    let options = question.choices.iter().map(|(option, _)| option.clone()).collect();
    let request = acp::RequestPermissionRequest::new(session.id(), question.call.clone(), options);
    let connection = session.connection.clone();
    Some(async move {
        let response = connection.request("session/request_permission", request).await;
        let response = serde_json::from_value::<acp::RequestPermissionResponse>(response);
        Answer { event, question, outcome: response.ok().map(|it| it.outcome) }
    })
}

/// Gives an answer to the service that asked.
pub(super) fn settle(answer: Answer, context: &Context, updates: &mut Updates) {
    let Answer { event, question, outcome } = answer;
    let chosen = match outcome {
        // The editor's `session/cancel` may come after this, and the turn must not go on meanwhile.
        Some(acp::RequestPermissionOutcome::Cancelled) => return context.cancel(),
        Some(acp::RequestPermissionOutcome::Selected(selected)) => {
            question.choices.into_iter().find(|(option, _)| option.option_id == selected.option_id)
        }
        _ => None,
    };
    let is_allowed =
        chosen.as_ref().is_some_and(|(it, _)| it.kind != acp::PermissionOptionKind::RejectOnce);
    let id = &question.call.tool_call_id;
    if question.is_own_call {
        updates.calls.close(id, is_allowed);
    } else {
        updates.calls.note_answer(id, is_allowed);
    }
    context.bus().answer(&event, chosen.map_or(question.fallback, |(_, answer)| answer));
}

impl Question {
    fn of(event: &Event, session: &Session, updates: &mut Updates) -> Option<Self> {
        let mut own_call = |title: &str, content| {
            updates.calls.open_placeholder(event.id.to_string().into(), title, content)
        };
        match &event.body {
            Notification::Tool(ToolEvent::ApprovalRequested(approval)) => {
                let content = approval_content(approval, session);
                Some(Self {
                    call: updates.calls.await_approval(&approval.call, content),
                    is_own_call: false,
                    choices: approval_choices(approval),
                    fallback: ToolEvent::answered(ApprovalDecision::Deny).into(),
                })
            }
            Notification::Goal(GoalEvent::Proposed { changes, unsimulated }) => {
                let count = agentos_text::count(listed(changes).count(), "change");
                let limit = unsimulated.map_or(String::new(), |step| {
                    format!(" before step {step}, which cannot be simulated")
                });
                let title = format!("Run the plan? It would make {count}{limit}.");
                let answer = |approved| GoalEvent::Answered { approved, reason: None }.into();
                Some(Self {
                    call: own_call(&title, changes::proposed(changes, &session.cwd)),
                    is_own_call: true,
                    choices: yes_or_no(answer),
                    fallback: answer(false),
                })
            }
            Notification::Model(ModelEvent::Question { text }) => Some(Self {
                call: own_call(text, vec![markdown::block("", text).into()]),
                is_own_call: true,
                choices: yes_or_no(|yes| ModelEvent::Answered { yes: Some(yes) }.into()),
                fallback: ModelEvent::Answered { yes: None }.into(),
            }),
            _ => None,
        }
    }
}

/// Returns all that would be approved, however long.
fn approval_content(approval: &ApprovalRequest, session: &Session) -> Vec<acp::ToolCallContent> {
    let ApprovalRequest { call, reason, changes, form, .. } = approval;
    if let Some(form) = form {
        let defaults = Some(form.with_defaults(Default::default())).filter(|it| !it.is_empty());
        let sent = defaults.map(|it| format!("\nAllowing it sends: {}", serde_json::json!(it)));
        return vec![markdown::block("", &(form.describe() + &sent.unwrap_or_default())).into()];
    }
    let mut content = vec![markdown::block("", &format!("{} {reason}.", call.tool)).into()];
    if changes.is_empty() {
        content.push(markdown::block("json", &format!("{:#}", call.arguments)).into());
    }
    content.extend(changes::proposed(changes, &session.cwd));
    content
}

fn approval_choices(approval: &ApprovalRequest) -> Vec<Choice> {
    use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
    let thread = approval.thread.as_ref().map(|it| format!("Allow {it}"));
    let always = approval.always.as_ref().map(|it| format!("Always allow ({it})"));
    let choices = [
        ("once", Some("Allow".to_owned()), AllowOnce, ApprovalDecision::Once),
        // An editor that shows one choice of each kind takes the first, which grants less.
        ("thread", thread, AllowAlways, ApprovalDecision::Thread),
        ("always", always, AllowAlways, ApprovalDecision::Always),
        ("deny", Some("Deny".to_owned()), RejectOnce, ApprovalDecision::Deny),
    ];
    let offered = choices.into_iter().filter_map(|(id, name, kind, decision)| {
        let option = acp::PermissionOption::new(id, markdown::printable(&name?), kind);
        Some((option, ToolEvent::answered(decision).into()))
    });
    offered.collect()
}

fn yes_or_no(answer: impl Fn(bool) -> Notification) -> Vec<Choice> {
    use acp::PermissionOptionKind::{AllowOnce, RejectOnce};
    vec![
        (acp::PermissionOption::new("once", "Yes", AllowOnce), answer(true)),
        (acp::PermissionOption::new("deny", "No", RejectOnce), answer(false)),
    ]
}
