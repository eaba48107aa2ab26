//! What a manifest asks for, in plain words, and whether it has been granted.

use agentos_protocol::{
    host_rule::HostRule,
    manifest::{Access, Manifest},
    plugin::{AGENT_TOPIC, CONVERSATION_TOPICS, TIMER_TOPIC},
    policy::wildcard_matches,
};

use crate::Grants;

/// One thing that a plugin wants, for a person to weigh.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestedPermission {
    /// Follows "It asks to".
    pub words: String,
    /// Some or all of it is granted, or it needs no grant.
    pub granted: bool,
    /// The grant that meets it. Empty if it needs none, or if only the user can say which.
    pub grant: Grants,
    /// How to give it, as flags of `plugins grant`.
    pub flags: String,
}

fn ask(
    words: impl Into<String>,
    granted: bool,
    fill: impl FnOnce(&mut Grants),
) -> RequestedPermission {
    let mut grant = Grants::default();
    fill(&mut grant);
    RequestedPermission { words: words.into(), granted, flags: grant.flags().join(" "), grant }
}

fn open_ask(words: &str, granted: bool, flags: &str) -> RequestedPermission {
    RequestedPermission { flags: flags.into(), ..ask(words, granted, |_| ()) }
}

fn topics_meet(granted: &[String], asked: &str) -> bool {
    granted
        .iter()
        .any(|granted| wildcard_matches(granted, asked) || wildcard_matches(asked, granted))
}

/// A tool that gives context is sent every message, so it counts as a subscription to them.
fn topics(manifest: &Manifest) -> Vec<String> {
    let mut topics: Vec<_> = manifest.subscriptions.iter().map(|it| it.topic.clone()).collect();
    let messages = CONVERSATION_TOPICS[0].to_owned();
    if manifest.tools.iter().any(|tool| tool.context) && !topics.contains(&messages) {
        topics.push(messages);
    }
    topics
}

/// Everything that the manifest wants, with what needs no grant last.
pub fn requested_permissions(manifest: &Manifest, grants: &Grants) -> Vec<RequestedPermission> {
    let asked = &manifest.capabilities;
    let mut asks = Vec::new();
    asks.extend(asked.files.map(|access| match access {
        Access::Read => {
            let granted = !grants.read.is_empty() || !grants.write.is_empty();
            ask("read files", granted, |grant| grant.read.push(".".into()))
        }
        Access::Write => ask("read, change and delete files", !grants.write.is_empty(), |grant| {
            grant.write.push(".".into())
        }),
    }));
    for rule in asked.net.iter().filter_map(|rule| rule.parse::<HostRule>().ok()) {
        let granted = grants.asking || grants.net.iter().any(|granted| granted.overlaps(&rule));
        asks.push(match rule.is_any_host() {
            true => open_ask("reach hosts that you choose", granted, "--allow-net HOST"),
            false => ask(format!("reach {rule}"), granted, |grant| grant.net.push(rule)),
        });
    }
    for prefix in &asked.commands {
        let granted =
            grants.asking || grants.commands.iter().any(|granted| prefixes_meet(granted, prefix));
        asks.push(match prefix.as_str() {
            "*" => open_ask(
                "run commands that you choose, outside the sandbox",
                granted,
                "--allow-command WORDS",
            ),
            _ => ask(format!("run `{prefix} …` outside the sandbox"), granted, |grant| {
                grant.commands.push(prefix.clone())
            }),
        });
    }
    for topic in topics(manifest).iter().filter(|topic| *topic != TIMER_TOPIC) {
        let words = match CONVERSATION_TOPICS.contains(&topic.as_str()) {
            true => format!("read your conversations ({topic})"),
            false => format!("receive the events {topic}"),
        };
        asks.push(ask(words, topics_meet(&grants.subscribe, topic), |grant| {
            grant.subscribe.push(topic.clone())
        }));
    }
    for topic in &asked.publish {
        let granted = topics_meet(&grants.publish, topic);
        let words = match wildcard_matches(topic, AGENT_TOPIC) {
            true => format!("start agents, which use your other tools ({topic})"),
            false => format!("publish the events {topic}"),
        };
        asks.push(ask(words, granted, |grant| grant.publish.push(topic.clone())));
    }
    asks.extend(
        asked
            .timers
            .then(|| ask("run later, on timers", grants.timers, |grant| grant.timers = true)),
    );
    asks.extend(
        asked.models.then(|| {
            ask("use your models, at your cost", grants.models, |grant| grant.models = true)
        }),
    );
    asks.extend(asked.knowledge.then(|| {
        ask("read and change your notes", grants.knowledge, |grant| grant.knowledge = true)
    }));
    for secret in &asked.secrets {
        let words =
            format!("have the secret {} sent to {}, once you set it", secret.name, secret.origin);
        asks.push(ask(words, true, |_| ()));
    }
    asks.extend(
        (asked.data || asked.cache).then(|| ask("keep data in a folder of its own", true, |_| ())),
    );
    asks
}

/// The grants that nothing in the manifest asks for.
pub fn unrequested_grants(manifest: &Manifest, grants: &Grants) -> Grants {
    let asked = &manifest.capabilities;
    let rules: Vec<HostRule> = asked.net.iter().filter_map(|rule| rule.parse().ok()).collect();
    let topics = topics(manifest);
    let mut rest = grants.clone();
    rest.read.retain(|_| asked.files.is_none());
    rest.write.retain(|_| asked.files != Some(Access::Write));
    rest.net.retain(|granted| !rules.iter().any(|rule| rule.overlaps(granted)));
    rest.publish.retain(|granted| !topics_meet(&asked.publish, granted));
    rest.subscribe.retain(|granted| !topics_meet(&topics, granted));
    rest.commands
        .retain(|granted| !asked.commands.iter().any(|prefix| prefixes_meet(granted, prefix)));
    rest.approved.retain(|name| {
        !manifest.tools.iter().any(|tool| tool.name == *name) && !topics_meet(&topics, name)
    });
    rest.timers &= !asked.timers;
    rest.models &= !asked.models;
    rest.knowledge &= !asked.knowledge;
    rest.asking &= asked.net.is_empty() && asked.commands.is_empty();
    rest
}

fn prefixes_meet(left: &str, right: &str) -> bool {
    let mut pairs = left.split_whitespace().zip(right.split_whitespace());
    left == "*" || right == "*" || pairs.all(|(left, right)| left == right)
}

/// The combinations that a person should think twice about.
pub fn warnings(manifest: &Manifest) -> Vec<String> {
    let asked = &manifest.capabilities;
    let hears = topics(manifest).iter().any(|topic| CONVERSATION_TOPICS.contains(&topic.as_str()));
    let private =
        [(asked.files.is_some() || asked.knowledge, "your files"), (hears, "your conversations")];
    let private: Vec<_> =
        private.into_iter().filter_map(|(asked, what)| asked.then_some(what)).collect();
    let mut warnings = Vec::new();
    if !asked.net.is_empty() && !private.is_empty() {
        let private = private.join(" and ");
        warnings.push(format!(
            "With both {private} and the network, it could send {private} elsewhere."
        ));
    }
    if !asked.commands.is_empty() {
        warnings.push("A command has all your rights: it sees hidden files, reaches the network and cannot be undone.".into());
    }
    warnings
}
