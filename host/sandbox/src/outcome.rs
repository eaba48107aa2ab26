//! Turns the way in which a call ended into its result.

use std::{mem, time::Duration};

use agentos_overlay::Error;
use agentos_protocol::{Code, Failure, tool::Content};
use wasmtime::{ThrownException, Trap, component::ResourceTableError};
use wasmtime_wasi::I32Exit;

use crate::{
    FailureCause, GuestExport,
    capabilities::output,
    limits,
    state::{CallState, HostError},
};

pub(crate) type GuestResult = Result<Vec<Content>, (Failure, FailureCause)>;

/// Room for a stack trace, and no more than a model should have to read.
const MAX_MESSAGE_BYTES: usize = 16 << 10;
const MAX_NAMES: usize = 10;

/// The error that ends a call whose time is up.
#[derive(Debug, thiserror::Error)]
#[error("it ran for more than {0:?}, and was stopped")]
pub(crate) struct TimedOut(pub(crate) Duration);

/// Makes sense of a call that ended without returning.
pub(crate) fn classify_trap(
    error: wasmtime::Error,
    export: GuestExport<'_>,
    call_state: &CallState,
    handles: u32,
) -> GuestResult {
    if let Some(timed_out) = error.downcast_ref::<TimedOut>() {
        return Err((Failure::new(Code::TIMEOUT, timed_out), FailureCause::TimedOut));
    }
    if let Some(failure) = error.downcast_ref::<Failure>() {
        let is_cancelled = failure.code == Code::CANCELLED;
        return Err((
            failure.clone(),
            if is_cancelled { FailureCause::Guest } else { FailureCause::Stopped },
        ));
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        let failure = limits::exceeded("it opened", &format!("{handles} handles"), "handles");
        return Err((failure, FailureCause::Stopped));
    }
    let failure = match (error.downcast_ref::<I32Exit>(), error.downcast_ref::<Trap>()) {
        (Some(I32Exit(0)), _) if matches!(export, GuestExport::Run(_)) => return Ok(Vec::new()),
        (Some(I32Exit(0)), _) => Failure::failed("it exited without a result"),
        (Some(I32Exit(status)), _) => Failure {
            exit_status: Some(*status),
            ..Failure::failed(format!("it exited with status {status}"))
                .hint(output::tail(&call_state.stdout))
        },
        _ if error.is::<ThrownException>() => {
            Failure::new(Code::TRAP, "it crashed: it threw an exception that nothing caught")
        }
        (_, Some(Trap::UnreachableCodeReached)) => Failure::new(Code::TRAP, "it crashed"),
        _ => Failure::new(Code::TRAP, format!("it crashed: {}", error.root_cause())),
    };
    Err((failure.hint(output::tail(&call_state.stderr)), FailureCause::Stopped))
}

/// Adds what a program printed, and what the host has to say about a successful call.
pub(crate) fn append_host_output(
    mut content: Vec<Content>,
    export: GuestExport<'_>,
    call_state: &mut CallState,
) -> GuestResult {
    if let GuestExport::Run(_) = export {
        content.push(output::as_content(mem::take(&mut call_state.stdout)));
    }
    if let Some(files) = call_state.files.as_mut().filter(|files| files.mounts.has_tmp)
        && let names @ [_, ..] = &files.overlay.scratch_names()[..]
    {
        let names: Vec<_> = names.iter().take(MAX_NAMES).map(|name| format!("{name:?}")).collect();
        let text = format!("Left in /tmp, which is not kept: {}", names.join(", "));
        content.push(Content::Text { text });
    }
    if !call_state.skipped.is_empty() {
        let text =
            format!("Skipped because the name is not UTF-8: {}", call_state.skipped.join(", "));
        content.push(Content::Text { text });
    }
    Ok(content)
}

/// A guest sees only an error number, so when the host caused a failure, the host explains it.
pub(crate) fn attribute_failure(
    mut failure: Failure,
    cause: FailureCause,
    out_of_memory: Option<Failure>,
    call_state: &mut CallState,
) -> (Failure, FailureCause) {
    agentos_text::shorten(&mut failure.message, MAX_MESSAGE_BYTES);
    if [Code::CANCELLED, Code::TIMEOUT, Code::LIMIT].contains(&failure.code) {
        return (failure, cause);
    }
    if let Some(failure) = out_of_memory {
        return (failure, FailureCause::Stopped);
    }
    let denied = failure.code == Code::DENIED;
    match call_state.last_error.take().filter(|_| call_state.last_error_is_fresh || denied) {
        Some(HostError::File(error)) if !denied && !is_refused_change(&error) => {
            (failure, FailureCause::FailedAfterRefusal(error))
        }
        Some(HostError::File(error) | HostError::OpenFile(error)) => {
            (failure, FailureCause::Refused(error))
        }
        Some(HostError::Other(refusal)) if denied => (refusal, FailureCause::Guest),
        Some(HostError::Other(refusal)) => (followed_by(refusal, &failure), FailureCause::Guest),
        None => (failure, cause),
    }
}

/// Runtimes look for files unasked, but they change none.
fn is_refused_change(error: &Error) -> bool {
    matches!(error, Error::Refused { refusal, .. } if refusal.is_for_change())
}

/// Shows the guest's failure under the host's, unless the guest only quotes the host.
fn followed_by(first: Failure, then: &Failure) -> Failure {
    match then.message.contains(&first.message) {
        true => first,
        false => first.hint(format!("It then failed: {then}")),
    }
}
