//! Checks a native command against the plugin's grants, each of which covers its first words.

use agentos_protocol::{Failure, manifest::Effect, policy::AgentGrants};
use agentos_registry::Grants;

use super::{CapabilityUse, GrantChecker, PermissionRequest, agent_policy};

impl GrantChecker {
    /// Checks a command that is to run outside. `is_shell` says that a model chose it, so that an
    /// answer of "always" holds only for this thread or this folder.
    pub(crate) fn check_command(
        &self,
        argv: &[String],
        needs: Effect,
        is_shell: bool,
    ) -> Result<(), Failure> {
        if let Some(why) =
            agent_policy::why_not_command(&self.request, |prefixes| covers(prefixes, argv))
        {
            return Err(self.deny(&action(argv), why));
        }
        let plugin = &self.job.plugin;
        let folder = &self.request.options.folder;
        let permission = match is_shell {
            true => PermissionRequest::ShellCommand { argv: argv.to_vec(), folder: folder.clone() },
            false => PermissionRequest::Command(argv.to_vec()),
        };
        let in_folder = plugin.config.grants.commands_by_folder.get(folder);
        let in_thread =
            self.request.orchestrator.trust.approved_commands(&self.request, &plugin.name);
        let granted = self.is_granted(argv)
            || in_folder.is_some_and(|prefixes| covers(prefixes, argv))
            || covers(&in_thread, argv)
            || (plugin.config.grants.asking
                && covers(&self.request.options.allowed.commands, argv))
            || self.permitted.contains(&permission);
        if self.is_asked_for(argv) && self.job.max_effect() >= needs {
            self.skip_in_dry_run()?;
            if !granted {
                self.request_permission(needs, permission)?;
            }
        }
        self.check_command_use(argv, needs, granted)
    }

    /// Checks a command that is to run confined. Returns whether a grant names it.
    pub(crate) fn check_confined(&self, argv: &[String]) -> Result<bool, Failure> {
        // An agent that lists no commands is held by its other grants, which the sandbox enforces.
        let is_let_through = |prefixes: &[String]| prefixes.is_empty() || covers(prefixes, argv);
        if let Some(why) = agent_policy::why_not_command(&self.request, is_let_through) {
            return Err(self.deny(&action(argv), why));
        }
        let is_granted = self.is_granted(argv);
        self.check_command_use(
            argv,
            Effect::Read,
            is_granted || self.job.plugin.config.grants.asking,
        )?;
        Ok(is_granted
            && agent_policy::why_not_command(&self.request, |it| covers(it, argv)).is_none())
    }

    /// Returns whether a grant has the command run outside, although nobody asked for that.
    pub(crate) fn runs_outside_unasked(&self, argv: &[String]) -> bool {
        self.is_granted(argv)
            && self.request.dry_run.is_none()
            && self.job.max_effect() == Effect::External
            && agent_policy::why_not_command(&self.request, |prefixes| covers(prefixes, argv))
                .is_none()
    }

    /// Input can make a job do anything, so it must not come from an agent with narrower grants.
    pub(crate) fn check_input(
        &self,
        argv: &[String],
        starters: &[AgentGrants],
    ) -> Result<(), Failure> {
        let mut own = self.request.caller.limits.iter().filter_map(|limit| limit.grants.as_ref());
        if own.all(|grants| starters.contains(grants)) {
            return Ok(());
        }
        let action = format!("send input to `{}`", argv.join(" "));
        Err(self.deny(&action, "An agent with other grants started it.".into()))
    }

    fn is_granted(&self, argv: &[String]) -> bool {
        covers(&self.job.plugin.config.grants.commands, argv)
    }

    fn is_asked_for(&self, argv: &[String]) -> bool {
        covers(&self.job.plugin.manifest.capabilities.commands, argv)
    }

    fn check_command_use(
        &self,
        argv: &[String],
        needs: Effect,
        granted: bool,
    ) -> Result<(), Failure> {
        let declared = &self.job.plugin.manifest.capabilities.commands;
        let suggested = declared
            .iter()
            .find(|prefix| *prefix != "*" && covers(std::slice::from_ref(prefix), argv));
        let grant =
            |grants: &mut Grants| grants.commands.extend(suggested.or(argv.first()).cloned());
        self.check_use(CapabilityUse {
            action: action(argv),
            needs,
            asked: self.is_asked_for(argv),
            granted,
            grant,
        })
    }
}

fn action(argv: &[String]) -> String {
    format!("run `{}`", argv.join(" "))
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
