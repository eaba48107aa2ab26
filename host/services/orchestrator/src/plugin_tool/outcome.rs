//! Turns what the sandbox reports into a result in the user's terms.

use std::time::Duration;

use agentos_overlay::Transaction;
use agentos_protocol::{
    Code, Failure,
    tool::{Content, ToolOutput},
};
use agentos_registry::{Plugin, World};
use agentos_sandbox::{CallOutcome, FailureCause};

use super::PluginCall;
use crate::{grant_checks::denials, output_schema, request::RequestContext};

/// Returns how long one call to this plugin may run.
pub(super) fn timeout(request: &RequestContext, plugin: &Plugin) -> Duration {
    if request.options.attached.is_some() {
        return Duration::MAX;
    }
    let own = plugin.config.call_seconds.map(|it| Duration::from_secs(it.get().into()));
    own.unwrap_or_else(|| request.orchestrator.home.config().limits.call_time())
}

/// Returns the call's result, and its transaction if it has a valid one.
pub(super) fn interpret(
    request: &RequestContext,
    job: &PluginCall,
    outcome: CallOutcome,
) -> (Result<ToolOutput, Failure>, Option<Transaction>) {
    let CallOutcome { result, files, cause, .. } = outcome;
    let result = result.map_err(|failure| explain(request, job, failure, cause));
    let result = result.and_then(|content| output(job, content));
    let Some(mut overlay) = files.map(|files| files.overlay) else { return (result, None) };
    if let Err(failure) = overlay.check_quota() {
        return (Err(named(job, failure)), None);
    }
    match overlay.finish() {
        Ok(transaction) => (result, Some(transaction)),
        Err(error) => {
            (result.and_then(|_| Err(denials::explain(request, job, &error, None))), None)
        }
    }
}

fn output(job: &PluginCall, mut content: Vec<Content>) -> Result<ToolOutput, Failure> {
    let validator = job.tool_index.map(|index| job.plugin.output_validator(index)).transpose()?;
    let Some(validator) = validator.flatten() else { return Ok(ToolOutput::from_content(content)) };
    if job.plugin.world == World::Program {
        output_schema::parse_printed(&mut content);
    }
    output_schema::check(&job.call.tool, content, validator)
}

fn explain(
    request: &RequestContext,
    job: &PluginCall,
    failure: Failure,
    cause: FailureCause,
) -> Failure {
    match cause {
        FailureCause::Guest => failure,
        FailureCause::Stopped => named(job, failure),
        FailureCause::TimedOut => named(job, failure).hint(match job.plugin.config.call_seconds {
            Some(_) => {
                format!("To allow more, raise call_seconds in {}'s config.yaml.", job.plugin.name)
            }
            None => "To allow more, raise limits.call_seconds in config.yaml.".into(),
        }),
        FailureCause::Refused(error) if failure.code == Code::DENIED => {
            denials::explain(request, job, &error, None)
        }
        FailureCause::FailedAfterRefusal(error) if job.plugin.world != World::Program => {
            let refusal = denials::explain(request, job, &error, None);
            named(job, failure).hint(format!("Its last file operation was refused: {refusal}"))
        }
        // A program has no way to give a code, so a refusal just before it failed is taken for the cause.
        FailureCause::Refused(error) | FailureCause::FailedAfterRefusal(error) => {
            let refusal = denials::explain(request, job, &error, None);
            let exit_status = failure.exit_status;
            Failure { exit_status, ..refusal.hint(format!("It then failed: {failure}")) }
        }
    }
}

/// The sandbox and the overlay speak of "it".
fn named(job: &PluginCall, failure: Failure) -> Failure {
    Failure { message: format!("{}: {}", job.call.tool, failure.message), ..failure }
}
