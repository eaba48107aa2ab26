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
            .map_err(|problem| format!("--yes cannot answer it: {problem}")),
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
        match (accept(&form, content.clone().unwrap_or_default()), content) {
            (Err(problem), Some(given)) => {
                form.problem = Some(problem);
                keep_valid_answers(&mut form, given);
            }
            (outcome, _) => return outcome,
        }
    }
    Err(form.problem.unwrap_or_default())
}

/// Fails with what is wrong with the values.
fn accept(form: &Form, given: FormContent) -> Result<FormAnswer, String> {
    if form.url.is_some() {
        return Ok(FormAnswer::Accept(None));
    }
    let content = form.with_defaults(given);
    match problems(form, &content).into_iter().next() {
        Some((_, problem)) => Err(problem),
        None => Ok(FormAnswer::Accept(Some(content))),
    }
}

/// Makes them the defaults, so that only the wrong ones are typed again.
fn keep_valid_answers(form: &mut Form, given: FormContent) {
    let mut content = form.with_defaults(given);
    problems(form, &content).iter().for_each(|(name, _)| drop(content.remove(name)));
    for field in &mut form.fields {
        field.default = content.remove(&field.name).or(field.default.take());
    }
}

/// Returns each problem after its field's name. A schema that cannot be compiled is left to the server.
fn problems(form: &Form, content: &FormContent) -> Vec<(String, String)> {
    let Ok(validator) = jsonschema::options().should_validate_formats(true).build(&form.schema)
    else {
        return Vec::new();
    };
    let content = Value::Object(content.clone());
    let problem = |error: jsonschema::ValidationError<'_>| {
        let name = error.instance_path().as_str().split('/').nth(1).unwrap_or_default().to_owned();
        let text = error.masked_with(format!("`{name}`")).to_string();
        (name, text)
    };
    validator.iter_errors(&content).map(problem).collect()
}
