//! Where grants are checked. Whatever a plugin does beyond computing needs all three of: the call's
//! effect, the manifest's request, and the user's grant. The agents behind the call may narrow that.

pub(crate) mod agent_policy;
mod commands;
pub(crate) mod denials;
mod globs;
mod hosts;
mod interruption;
pub(crate) mod outside_reads;
pub(crate) mod paths;
mod permission_request;

use std::sync::Arc;

use agentos_protocol::{Failure, manifest::Effect};
use agentos_registry::Grants;
use interruption::CallState;
pub(crate) use interruption::Interruption;
use parking_lot::Mutex;
pub(crate) use permission_request::PermissionRequest;

use crate::{
    audit::{self, Check, Verdict},
    plugin_tool::PluginCall,
    request::RequestContext,
};

/// Judges what one running call reaches for.
pub(crate) struct GrantChecker {
    request: Arc<RequestContext>,
    job: Arc<PluginCall>,
    /// What the person has let this call reach, beyond its grants.
    permitted: Vec<PermissionRequest>,
    state: Mutex<CallState>,
}

/// One use of a capability, to be judged.
struct CapabilityUse<F> {
    /// Follows "may not".
    action: String,
    needs: Effect,
    asked: bool,
    granted: bool,
    /// Fills in the grant that would allow it.
    grant: F,
}

impl GrantChecker {
    pub(crate) fn new(
        request: &Arc<RequestContext>,
        job: &Arc<PluginCall>,
        permitted: Vec<PermissionRequest>,
    ) -> Self {
        Self { request: request.clone(), job: job.clone(), permitted, state: Mutex::default() }
    }

    pub(crate) fn check_publish(&self, topic: &str) -> Result<(), Failure> {
        let [asked, granted] = self.job.plugin.publishes(topic);
        // A manifest can ask only for `plugin.` topics, so no grant lets it pose as the host or the user.
        self.check_use(CapabilityUse {
            action: format!("publish {topic}"),
            needs: Effect::Write,
            asked,
            granted,
            grant: |grants: &mut Grants| grants.publish.push(topic.into()),
        })
    }

    pub(crate) fn check_timers(&self) -> Result<(), Failure> {
        self.check_use(CapabilityUse {
            action: "set timers".into(),
            needs: Effect::Write,
            asked: self.job.plugin.manifest.capabilities.timers,
            granted: self.job.plugin.config.grants.timers,
            grant: |grants: &mut Grants| grants.timers = true,
        })
    }

    pub(crate) fn check_models(&self) -> Result<(), Failure> {
        self.check_use(CapabilityUse {
            action: "use models".into(),
            needs: Effect::Read,
            asked: self.job.plugin.manifest.capabilities.models,
            granted: self.job.plugin.config.grants.models,
            grant: |grants: &mut Grants| grants.models = true,
        })
    }

    fn check_use(&self, wanted: CapabilityUse<impl FnOnce(&mut Grants)>) -> Result<(), Failure> {
        let why = match wanted {
            CapabilityUse { needs, .. } if self.job.max_effect() < needs => {
                let needed =
                    if needs == Effect::External { "`external`" } else { "`write` or `external`" };
                format!("Its effect is `{}`, and that takes {needed}.", self.job.effect().as_str())
            }
            CapabilityUse { asked: false, .. } => {
                "Its manifest does not ask for that, so no grant can allow it.".into()
            }
            CapabilityUse { granted: false, grant, .. } => {
                denials::how_to_allow(&self.job.plugin.name, grant)
            }
            _ => return Ok(()),
        };
        Err(self.deny(&wanted.action, why))
    }

    /// Returns a refusal, and audits it now, since the guest may hide it and carry on.
    pub(crate) fn deny(&self, action: &str, why: String) -> Failure {
        let failure = Failure::denied(format!("{} may not {action}", self.job.call.tool)).hint(why);
        audit::note(&self.request, &self.job.call, Verdict::Refused(Check::Running, &failure));
        failure
    }
}
