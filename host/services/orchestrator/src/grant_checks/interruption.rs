//! What makes the host discard a guest's run, whatever the guest goes on to return.
//!
//! For a question, the guest is refused. So nothing is held while the person decides, and after a
//! yes the call runs again from its start.

use agentos_protocol::{Failure, manifest::Effect};

use super::{GrantChecker, PermissionRequest};

/// A chain of redirects is shorter. Past this, a plugin is only wearing the person down.
const MAX_PERMISSION_REQUESTS: usize = 12;

pub(crate) enum Interruption {
    /// The person is to be asked.
    Permission(PermissionRequest),
    /// The call came to act outside, in a dry run.
    Skipped,
    /// One of its commands wrote a file that has changed meanwhile.
    Conflict(Failure),
}

#[derive(Default)]
pub(super) struct CallState {
    interruption: Option<Interruption>,
    /// The call has acted outside, so it must not run again.
    has_acted: bool,
    /// A command went on without the network, because this is a dry run.
    has_left_out: bool,
}

impl GrantChecker {
    /// Fails if the person will be asked. Otherwise the usual refusal is still to be made.
    pub(super) fn request_permission(
        &self,
        needs: Effect,
        permission: PermissionRequest,
    ) -> Result<(), Failure> {
        let may_ask = (self.job.plugin.config.grants.asking
            || permission == PermissionRequest::External)
            && self.permitted.len() < MAX_PERMISSION_REQUESTS
            && self.job.max_effect() >= needs;
        let mut state = self.state.lock();
        if may_ask && !state.has_acted {
            state.interruption.get_or_insert(Interruption::Permission(permission));
        }
        match state.interruption {
            Some(Interruption::Permission(_)) => {
                Err(Failure::denied("the user is to be asked first"))
            }
            _ => Ok(()),
        }
    }

    /// Fails unless the call may go on to act outside.
    pub(super) fn check_approved(&self) -> Result<(), Failure> {
        let permission = PermissionRequest::External;
        if !self.job.asks_before_acting() || self.permitted.contains(&permission) {
            return Ok(());
        }
        self.request_permission(Effect::External, permission)?;
        Err(self.deny("act outside the sandbox", "It has done too much to start again.".into()))
    }

    /// Fails in a dry run, which then skips the whole call.
    pub(super) fn skip_in_dry_run(&self) -> Result<(), Failure> {
        if self.request.dry_run.is_none() {
            return Ok(());
        }
        self.state.lock().interruption = Some(Interruption::Skipped);
        Err(Failure::denied("a dry run cannot act outside the sandbox"))
    }

    /// A guest that goes on to act outside loses the request that it had made.
    pub(crate) fn note_external_effect(&self) {
        let mut state = self.state.lock();
        state.has_acted = true;
        state.interruption = None;
    }

    pub(crate) fn note_conflict(&self, failure: Failure) {
        self.state.lock().interruption.get_or_insert(Interruption::Conflict(failure));
    }

    pub(crate) fn note_left_out(&self) {
        self.state.lock().has_left_out = true;
    }

    pub(crate) fn has_left_out(&self) -> bool {
        self.state.lock().has_left_out
    }

    pub(crate) fn take_interruption(&self) -> Option<Interruption> {
        self.state.lock().interruption.take()
    }
}
