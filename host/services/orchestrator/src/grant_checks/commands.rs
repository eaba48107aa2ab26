//! Checks a native command against the plugin's grants, each of which covers its first words.

use agentos_protocol::{Failure, manifest::Effect};
use agentos_registry::Grants;

use super::{CapabilityUse, GrantChecker, PermissionRequest, agent_policy};

impl GrantChecker {
    pub(crate) fn check_command(&self, argv: &[String]) -> Result<(), Failure> {
        let action = format!("run `{}`", argv.join(" "));
        if let Some(why) =
            agent_policy::why_not_command(&self.request, |prefixes| covers(prefixes, argv))
        {
            return Err(self.deny(&action, why));
        }
        let plugin = &self.job.plugin;
        let declared = &plugin.manifest.capabilities.commands;
        let asked = covers(declared, argv);
        let permission = PermissionRequest::Command(argv.to_vec());
        let granted =
            covers(&plugin.config.grants.commands, argv) || self.permitted.contains(&permission);
        if asked && !granted {
            self.request_permission(Effect::External, permission)?;
        }
        let suggested = declared
            .iter()
            .find(|prefix| *prefix != "*" && covers(std::slice::from_ref(prefix), argv));
        let grant =
            |grants: &mut Grants| grants.commands.extend(suggested.or(argv.first()).cloned());
        self.check_use(CapabilityUse { action, needs: Effect::External, asked, granted, grant })
    }
}

fn covers(prefixes: &[String], argv: &[String]) -> bool {
    prefixes.iter().any(|prefix| {
        let words: Vec<_> = prefix.split_whitespace().collect();
        prefix == "*"
            || (!words.is_empty() && argv.get(..words.len()).is_some_and(|start| start == words))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefix_covers_whole_words_only() {
        let covered = |argv: &[&str]| {
            covers(
                &["git status".into()],
                &argv.iter().map(|it| it.to_string()).collect::<Vec<_>>(),
            )
        };
        assert!(covered(&["git", "status", "--short"]));
        for argv in [
            &["git"][..],
            &["git", "statusx"],
            &["git status"],
            &["./git", "status"],
            &["git", "-c", "status"],
        ] {
            assert!(!covered(argv), "{argv:?}");
        }
    }
}
