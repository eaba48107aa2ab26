//! Checks each HTTP request, and each private address, against the plugin's `net` grants.

use std::net::{IpAddr, SocketAddr};

use agentos_network::{Hop, Permissions, is_private};
use agentos_protocol::{Failure, host_rule::HostRule, manifest::Effect, tool::ApprovalPolicy};
use agentos_registry::Grants;

use super::{CapabilityUse, GrantChecker, PermissionRequest, agent_policy, denials};

impl GrantChecker {
    /// Returns the hosts that are granted, and those that the person has allowed for this call.
    fn host_rules(&self) -> impl Iterator<Item = &HostRule> {
        let once = self.permitted.iter().filter_map(|permission| match permission {
            PermissionRequest::Host(rule) => Some(rule),
            _ => None,
        });
        let allowed = self.job.allowed_hosts(&self.request);
        self.job.plugin.config.grants.net.iter().chain(allowed).chain(once)
    }
}

impl Permissions for GrantChecker {
    fn check(&self, hop: &Hop) -> Result<(), Failure> {
        let Hop { method, url, .. } = hop;
        let rule = HostRule::for_url(url).filter(|_| matches!(url.scheme(), "http" | "https"));
        let rule = rule.ok_or_else(|| {
            self.deny(&format!("reach {url}"), "Only http and https can be used.".into())
        })?;
        let plugin = &self.job.plugin;
        let (action, needs) = match hop.is_read_only() {
            true => (format!("reach {rule}"), Effect::Read),
            false => (format!("send a {method} to {rule}"), Effect::External),
        };
        let allows = |rule: &HostRule| rule.allows(method.as_str(), url);
        // First, so that nobody is asked about a host that the agent may not reach.
        if let Some(why) = agent_policy::why_not_host(&self.request, allows) {
            return Err(self.deny(&action, why));
        }
        let granted = self.host_rules().any(allows);
        let asked = &plugin.manifest.capabilities.net;
        let asked = asked.iter().any(|rule| rule.parse().as_ref().is_ok_and(allows));
        // `--yes` is no decision about this machine's own services, or the local network's.
        let may_ask = self.request.options.approvals == ApprovalPolicy::Ask || !is_private(url);
        if asked && needs == Effect::External && self.job.max_effect() == needs {
            self.skip_in_dry_run()?;
        }
        if asked && !granted && may_ask {
            self.request_permission(needs, PermissionRequest::Host(rule.clone()))?;
        }
        let grant = |grants: &mut Grants| grants.net.push(rule);
        self.check_use(CapabilityUse { action, needs, asked, granted, grant }).map_err(
            |failure| {
                let needed_answer = asked && !granted && plugin.config.grants.asking && !may_ask;
                if needed_answer && self.job.max_effect() >= needs {
                    self.request.report_refusal(&self.job.call, &failure, true);
                }
                let held =
                    denials::listed(plugin.config.grants.net.iter().map(HostRule::to_string));
                if granted { failure } else { failure.hint(format!("It is granted: {held}")) }
            },
        )?;
        if needs == Effect::External {
            self.check_approved()?;
        }
        if self.job.effect().max(needs) == Effect::External {
            self.job.record_external(&self.request, "")?;
        }
        if needs == Effect::External {
            self.note_external_effect();
        }
        Ok(())
    }

    fn allows_private(&self, hop: &Hop, address: IpAddr) -> bool {
        self.host_rules().any(|rule| rule.names_address(hop.method.as_str(), &hop.url, address))
    }

    fn refuse_private(&self, hop: &Hop, address: IpAddr) -> Failure {
        let literal =
            SocketAddr::new(address, hop.url.port_or_known_default().unwrap_or(80)).to_string();
        let fix = denials::how_to_allow(&self.job.plugin.name, |grants| {
            grants.net.extend(literal.parse())
        });
        let why = format!(
            "{address} is a loopback or private address, which must be granted by itself.\n{fix}"
        );
        self.deny(&format!("reach {}", hop.authority()), why)
    }
}
