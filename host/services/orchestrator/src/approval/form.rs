//! Puts an MCP server's question to the person, as an approval with a form.

use agentos_mcp_client::FormAnswer;
use agentos_protocol::{
    Failure, Notification,
    form::{Form, FormContent},
    tool::{ApprovalDecision, ApprovalPolicy, ApprovalRequest, ToolCall, ToolEvent},
};
use serde_json::Value;

use crate::{
    audit::{self, Check, Verdict},
    request::RequestContext,
};

/// A front end that gives the same wrong answer each time would otherwise be asked without end.
const MAX_ROUNDS: usize = 5;

pub(crate) async fn fill_in(
    request: &RequestContext,
    call: &ToolCall,
    mut form: Form,
) -> FormAnswer {
    request.mask.text(&mut form.message);
    let about = format!("a question of the MCP server {}", form.server);
    let outcome = match request.options.approvals {
        ApprovalPolicy::Approve if form.url.is_none() => accept(&form, FormContent::new())
            .map_err(|it| format!("--yes cannot answer it: {}", it.problem)),
        ApprovalPolicy::Approve | ApprovalPolicy::Refuse => Err("there is nobody to ask".into()),
        ApprovalPolicy::Ask => match &request.outer {
            Some(outer) => outer.deadline.paused(ask(request, call, form.clone())).await,
            None => ask(request, call, form.clone()).await,
        },
    };
    let refused =
        |failure: &Failure| audit::note(request, call, Verdict::Refused(Check::Approval, failure));
    match &outcome {
        Ok(FormAnswer::Accept(_)) => audit::note(request, call, Verdict::Approved(&about)),
        Ok(_) => refused(&Failure::denied(format!("the user did not answer {about}"))),
        Err(why) => {
            let failure = Failure::denied(format!("{about} got no answer, since {why}"))
                .hint(format!("It asked: {}", form.message.trim()));
            refused(&failure);
            request.report_refusal(call, &failure, true);
            request.context.notify(failure.message);
        }
    }
    outcome.unwrap_or(FormAnswer::Cancel)
}

/// Fails with why no answer can be sent.
async fn ask(
    request: &RequestContext,
    call: &ToolCall,
    mut form: Form,
) -> Result<FormAnswer, String> {
    request.queue_released.cancel();
    let _lock = request.approval_lock.lock().await;
    for _ in 0..MAX_ROUNDS {
        let approval = ApprovalRequest {
            call: request.masked(call),
            reason: format!("has a question from the MCP server {}", form.server),
            changes: Vec::new(),
            always: None,
            thread: None,
            form: Some(form.clone().into()),
        };
        let answer = request.context.ask(ToolEvent::ApprovalRequested(approval)).await;
        let Ok(Notification::Tool(ToolEvent::ApprovalAnswered { decision, content, .. })) = answer
        else {
            return Ok(FormAnswer::Cancel);
        };
        if decision == ApprovalDecision::Deny {
            return Ok(FormAnswer::Decline);
        }
        let can_fill_in = content.is_some();
        let Rejection { problem, mut valid } = match accept(&form, content.unwrap_or_default()) {
            Err(rejection) if can_fill_in => rejection,
            outcome => return outcome.map_err(|it| it.problem),
        };
        form.problem = Some(problem);
        // So that only the wrong values are typed again.
        for field in &mut form.fields {
            field.default = valid.remove(&field.name).or(field.default.take());
        }
    }
    Err(form.problem.unwrap_or_default())
}

/// An answer that does not match the form's schema.
struct Rejection {
    /// The first thing that is wrong.
    problem: String,
    /// The values that are right.
    valid: FormContent,
}

fn accept(form: &Form, given: FormContent) -> Result<FormAnswer, Rejection> {
    if form.url.is_some() {
        return Ok(FormAnswer::Accept(None));
    }
    let mut content = form.with_defaults(given);
    let answer = Value::Object(content.clone());
    // A schema that cannot be compiled here is left to the server.
    let validator = jsonschema::options().should_validate_formats(true).build(&form.schema).ok();
    let mut first_problem = None;
    for error in validator.iter().flat_map(|it| it.iter_errors(&answer)) {
        let name = error.instance_path().as_str().split('/').nth(1).unwrap_or_default();
        content.remove(name);
        first_problem.get_or_insert_with(|| error.masked_with(format!("`{name}`")).to_string());
    }
    match first_problem {
        Some(problem) => Err(Rejection { problem, valid: content }),
        None => Ok(FormAnswer::Accept(Some(content))),
    }
}
