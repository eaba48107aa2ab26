//! A host or a command that no grant covers, and that the person may allow.
//!
//! The guest is refused and its run is discarded. So nothing is held while the person decides, and
//! after a yes the call runs again from its start.

use agentos_protocol::{Failure, host_rule::HostRule, manifest::Effect};
use agentos_registry::{Grants, quote};

use super::GrantChecker;

/// A chain of redirects is shorter. Past this, a plugin is only wearing the person down.
const MAX_PERMISSION_REQUESTS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PermissionRequest {
    Host(HostRule),
    Command(Vec<String>),
}

impl PermissionRequest {
    /// Returns a phrase that follows the tool's name.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Host(rule) => format!("would reach {rule}, which it is not granted"),
            Self::Command(words) => {
                let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
                format!("would run, outside the sandbox: {}", words.join(" "))
            }
        }
    }

    /// Returns the grant that covers this, or `None` for a command that cannot be written as a prefix, or that as one would cover all.
    pub(crate) fn grant(&self) -> Option<Grants> {
        let is_word = |word: &String| word.split_whitespace().eq([word]) && word != "*";
        match self {
            Self::Host(rule) => Some(Grants { net: vec![rule.clone()], ..Grants::default() }),
            Self::Command(words) if words.iter().all(is_word) && !runs_anything(words) => {
                Some(Grants { commands: vec![words.join(" ")], ..Grants::default() })
            }
            Self::Command(_) => None,
        }
    }
}

/// A program that runs whatever follows it, with nothing after it but options.
fn runs_anything(words: &[String]) -> bool {
    const LAUNCHERS: &str = "bash dash doas env nice node nohup perl python python3 ruby sh ssh sudo \
        time timeout xargs zsh";
    let mut plain = words.iter().filter(|word| !word.starts_with('-'));
    let program = plain.next().and_then(|path| path.rsplit('/').next());
    plain.next().is_none() && LAUNCHERS.split(' ').any(|launcher| Some(launcher) == program)
}

/// Whether the running call can still be stopped for a question.
#[derive(Default)]
pub(super) enum PromptState {
    #[default]
    Possible,
    Requested(PermissionRequest),
    /// The call has acted outside, so it must not run again.
    TooLate,
}

impl GrantChecker {
    /// Fails if the person will be asked. Otherwise the usual refusal is still to be made.
    pub(super) fn request_permission(
        &self,
        needs: Effect,
        permission: PermissionRequest,
    ) -> Result<(), Failure> {
        let may_ask =
            self.job.plugin.config.grants.asking && self.permitted.len() < MAX_PERMISSION_REQUESTS;
        let mut prompt = self.prompt.lock();
        match &*prompt {
            PromptState::Possible if may_ask && self.job.effect() >= needs => {
                *prompt = PromptState::Requested(permission)
            }
            PromptState::Requested(_) => {}
            _ => return Ok(()),
        }
        Err(Failure::denied("the user is to be asked first"))
    }

    /// A guest that goes on to act outside loses the request that it had made.
    pub(crate) fn note_external_effect(&self) {
        *self.prompt.lock() = PromptState::TooLate;
    }

    pub(crate) fn take_permission_request(&self) -> Option<PermissionRequest> {
        match std::mem::take(&mut *self.prompt.lock()) {
            PromptState::Requested(permission) => Some(permission),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn always_is_not_offered_where_it_would_cover_every_command() {
        let offered = |line: &str| {
            PermissionRequest::Command(line.split(' ').map(String::from).collect())
                .grant()
                .is_some()
        };
        assert_eq!(["env", "/bin/sh -x", "ls *"].map(offered), [false; 3]);
        assert_eq!(["make", "python3 -m pytest"].map(offered), [true; 2]);
    }
}
