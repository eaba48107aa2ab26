//! What a plugin can really do: what its manifest asks for, is granted, and its effects allow.

use std::path::{Path, PathBuf};

use agentos_protocol::{
    host_rule::HostRule,
    manifest::{Access, Effect, Manifest},
    policy::wildcard_matches,
};
use serde::Serialize;

use crate::{
    Grants,
    requested_permissions::{narrower_tools, prefixes_overlap, requested_permissions, topics},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum PermissionKind {
    Read,
    Write,
    Net,
    Command,
    ConfinedCommand,
    Call,
    Publish,
    Subscribe,
    Approved,
    Timers,
    Models,
    ReadNotes,
    WriteNotes,
    Asking,
}

/// Something that the plugin can do.
#[derive(Serialize)]
struct Permission {
    kind: PermissionKind,
    /// The path, host, command, topic or tool, which may be narrower than the grant.
    value: Option<String>,
    /// The one grant to revoke to take it away.
    grant: Grants,
}

#[derive(Serialize)]
struct DescribedGrant {
    words: String,
    /// Empty where only the user can say which host or command.
    grant: Grants,
}

#[derive(Default, Serialize)]
pub(crate) struct PermissionSummary {
    in_force: Vec<Permission>,
    /// What the manifest asks for in vain.
    not_granted: Vec<DescribedGrant>,
    /// Grants that no manifest can ask for, and that would have an effect.
    optional: Vec<DescribedGrant>,
    /// Grants that have no effect.
    unused: Vec<DescribedGrant>,
    /// What the plugin has without any grant.
    implied: Vec<String>,
}

impl PermissionSummary {
    /// Takes the manifest that is in force, so after `read_only` has cut it down.
    pub(crate) fn new(manifest: &Manifest, grants: &Grants) -> Self {
        let mut summary = Self::default();
        let limits = ManifestLimits::new(manifest);
        for grant in grants.split() {
            let allowed = limits.allowed_by(&grant);
            if allowed.is_empty() {
                summary.unused.push(DescribedGrant { words: grant.flags().join(" "), grant });
                continue;
            }
            let permission = |(kind, value)| Permission { kind, value, grant: grant.clone() };
            summary.in_force.extend(allowed.into_iter().map(permission));
        }
        for request in requested_permissions(manifest, grants) {
            if !request.granted {
                let described = DescribedGrant { words: request.words, grant: request.grant };
                summary.not_granted.push(described);
            } else if request.flags.is_empty() {
                summary.implied.push(request.words);
            }
        }
        let asking = Grants { asking: true, ..Grants::default() };
        if !grants.asking && !limits.allowed_by(&asking).is_empty() {
            let words = "ask you about each host or command that it is not granted".into();
            summary.optional.push(DescribedGrant { words, grant: asking });
        }
        for tool in &manifest.tools {
            if limits.needs_approval(&tool.name) && !grants.approved.contains(&tool.name) {
                let grant = Grants { approved: vec![tool.name.clone()], ..Grants::default() };
                let words = format!("run its tool {} without your approval", tool.name);
                summary.optional.push(DescribedGrant { words, grant });
            }
        }
        summary
    }
}

struct ManifestLimits<'a> {
    manifest: &'a Manifest,
    /// The most that any tool or handler may do.
    effect: Effect,
}

impl<'a> ManifestLimits<'a> {
    fn new(manifest: &'a Manifest) -> Self {
        let tools = manifest.tools.iter().map(|tool| tool.effect);
        let handlers = manifest.subscriptions.iter().map(|subscription| subscription.effect);
        let timers = manifest.capabilities.timers.then_some(Effect::Write);
        Self { manifest, effect: tools.chain(handlers).chain(timers).max().unwrap_or(Effect::Read) }
    }

    fn allowed_by(&self, grants: &Grants) -> Vec<(PermissionKind, Option<String>)> {
        use PermissionKind::*;
        let asked = &self.manifest.capabilities;
        let writes = self.effect >= Effect::Write;
        let command = if self.effect == Effect::External { Command } else { ConfinedCommand };
        let mut allowed = Vec::new();
        let mut allow = |kind, values: Vec<String>| {
            allowed.extend(values.into_iter().map(|value| (kind, Some(value))));
        };
        if let Some(access) = asked.files {
            let paths =
                |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
            allow(Read, paths(&grants.read));
            allow(
                if writes && access == Access::Write { Write } else { Read },
                paths(&grants.write),
            );
        }
        allow(Net, self.hosts(&grants.net));
        allow(command, shared_prefixes(&asked.commands, &grants.commands));
        for (folder, prefixes) in grants.commands_by_folder.iter().filter(|_| command == Command) {
            allow(Command, in_folder(shared_prefixes(&asked.commands, prefixes), folder));
        }
        if grants.asking {
            allow(ConfinedCommand, asked.commands.clone());
        }
        let calls = pairs(&asked.calls, &grants.calls);
        allow(Call, calls.filter_map(|(a, b)| narrower_tools(a, b)).map(String::from).collect());
        if writes {
            allow(Publish, shared_topics(&asked.publish, &grants.publish));
        }
        allow(Subscribe, shared_topics(&topics(self.manifest), &grants.subscribe));
        allow(
            Approved,
            grants.approved.iter().filter(|it| self.needs_approval(it)).cloned().collect(),
        );
        let switches = [
            (Timers, grants.timers && asked.timers),
            (Models, grants.models && asked.models),
            (if writes { WriteNotes } else { ReadNotes }, grants.knowledge && asked.knowledge),
            (Asking, grants.asking && !(asked.net.is_empty() && asked.commands.is_empty())),
        ];
        allowed
            .extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(kind, _)| (kind, None)));
        allowed
    }

    fn hosts(&self, granted: &[HostRule]) -> Vec<String> {
        let asked = &self.manifest.capabilities;
        // The proxy does not see a confined command's methods.
        let any_method = self.effect == Effect::External || !asked.commands.is_empty();
        let rules = asked.net.iter().filter_map(|rule| rule.parse::<HostRule>().ok());
        rules
            .flat_map(|rule| granted.iter().filter_map(move |granted| granted.intersection(&rule)))
            .filter_map(|rule| if any_method { Some(rule) } else { rule.reading_only() })
            .map(String::from)
            .collect()
    }

    /// Takes a tool's name, or a handler's topic.
    fn needs_approval(&self, name: &str) -> bool {
        let Manifest { tools, subscriptions, .. } = self.manifest;
        let mut tools = tools.iter().filter(|tool| tool.name == name);
        let mut handlers = subscriptions.iter().filter(|it| it.effect == Effect::External);
        tools.any(|it| it.effect == Effect::External || it.confirm || !it.confirm_when.is_empty())
            || handlers.any(|it| narrower_topic(&it.topic, name).is_some())
    }
}

fn in_folder(prefixes: Vec<String>, folder: &Path) -> Vec<String> {
    prefixes.into_iter().map(|prefix| format!("{prefix} (in {})", folder.display())).collect()
}

fn narrower_topic<'a>(left: &'a str, right: &'a str) -> Option<&'a str> {
    wildcard_matches(left, right).then_some(right).or(wildcard_matches(right, left).then_some(left))
}

fn narrower_prefix<'a>(left: &'a str, right: &'a str) -> Option<&'a str> {
    let words = |prefix: &&str| prefix.split_whitespace().filter(|_| *prefix != "*").count();
    prefixes_overlap(left, right).then(|| std::cmp::max_by_key(left, right, words))
}

fn shared_topics(asked: &[String], granted: &[String]) -> Vec<String> {
    pairs(asked, granted)
        .filter_map(|(left, right)| narrower_topic(left, right))
        .map(String::from)
        .collect()
}

fn shared_prefixes(asked: &[String], granted: &[String]) -> Vec<String> {
    pairs(asked, granted)
        .filter_map(|(left, right)| narrower_prefix(left, right))
        .map(String::from)
        .collect()
}

fn pairs<'a>(
    left: &'a [String],
    right: &'a [String],
) -> impl Iterator<Item = (&'a String, &'a String)> {
    left.iter().flat_map(move |left| right.iter().map(move |right| (left, right)))
}

#[cfg(test)]
mod tests;
