//! What a manifest asks for, in plain words, and whether it has been granted.

use agentos_protocol::{
    host_rule::HostRule,
    manifest::{Access, Manifest},
    plugin::{AGENT_TOPIC, CONVERSATION_TOPICS, TIMER_TOPIC},
    policy::{names_tool, wildcard_matches},
};

use crate::Grants;

/// One thing that a plugin wants, for a person to weigh.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestedPermission {
    /// The request in plain words, which follow "It asks to".
    pub words: String,
    /// Some or all of the request is granted, or it needs no grant.
    pub granted: bool,
    /// The grant that meets the request. Empty if it needs none, or if only the user can say which.
    pub grant: Grants,
    /// The flags of `plugins grant` that give the permission.
    pub flags: String,
}

fn request(
    words: impl Into<String>,
    granted: bool,
    fill: impl FnOnce(&mut Grants),
) -> RequestedPermission {
    let mut grant = Grants::default();
    fill(&mut grant);
    RequestedPermission { words: words.into(), granted, flags: grant.flags().join(" "), grant }
}

fn wildcard_request(words: &str, granted: bool, flags: &str) -> RequestedPermission {
    RequestedPermission { flags: flags.into(), ..request(words, granted, |_| ()) }
}

fn topics_overlap(granted: &[String], asked: &str) -> bool {
    granted
        .iter()
        .any(|granted| wildcard_matches(granted, asked) || wildcard_matches(asked, granted))
}

/// A tool that gives context is sent every message, so it counts as a subscription to them.
pub(crate) fn topics(manifest: &Manifest) -> Vec<String> {
    let mut topics: Vec<_> = manifest.subscriptions.iter().map(|it| it.topic.clone()).collect();
    let messages = CONVERSATION_TOPICS[0].to_owned();
    if manifest.tools.iter().any(|tool| tool.context) && !topics.contains(&messages) {
        topics.push(messages);
    }
    topics
}

/// Returns everything that the manifest wants, with what needs no grant last.
pub fn requested_permissions(manifest: &Manifest, grants: &Grants) -> Vec<RequestedPermission> {
    let asked = &manifest.capabilities;
    let mut requests = Vec::new();
    requests.extend(asked.files.map(|access| match access {
        Access::Read => {
            let granted = !grants.read.is_empty() || !grants.write.is_empty();
            request("read files", granted, |grant| grant.read.push(".".into()))
        }
        Access::Write => {
            request("read, change and delete files", !grants.write.is_empty(), |grant| {
                grant.write.push(".".into())
            })
        }
    }));
    for rule in asked.net.iter().filter_map(|rule| rule.parse::<HostRule>().ok()) {
        let granted = grants.asking || grants.net.iter().any(|granted| granted.overlaps(&rule));
        requests.push(match rule.is_any_host() {
            true => wildcard_request("reach hosts that you choose", granted, "--allow-net HOST"),
            false => request(format!("reach {rule}"), granted, |grant| grant.net.push(rule)),
        });
    }
    for prefix in &asked.commands {
        let granted = grants.asking
            || grants.commands.iter().any(|granted| prefixes_overlap(granted, prefix));
        requests.push(match prefix.as_str() {
            "*" => wildcard_request(
                "run commands that you choose, outside the sandbox",
                granted,
                "--allow-command WORDS",
            ),
            _ => request(format!("run `{prefix} …` outside the sandbox"), granted, |grant| {
                grant.commands.push(prefix.clone())
            }),
        });
    }
    for tools in &asked.calls {
        let words = match tools.as_str() {
            "*" => "call your other tools, which have their own grants".into(),
            _ => format!("call {tools}, which has its own grants"),
        };
        let granted = grants.calls.iter().any(|granted| narrower_tools(granted, tools).is_some());
        requests.push(request(words, granted, |grant| grant.calls.push(tools.clone())));
    }
    for topic in topics(manifest).iter().filter(|topic| *topic != TIMER_TOPIC) {
        let words = match CONVERSATION_TOPICS.contains(&topic.as_str()) {
            true => format!("read your conversations ({topic})"),
            false => format!("receive the events {topic}"),
        };
        requests.push(request(words, topics_overlap(&grants.subscribe, topic), |grant| {
            grant.subscribe.push(topic.clone())
        }));
    }
    for topic in &asked.publish {
        let granted = topics_overlap(&grants.publish, topic);
        let words = match wildcard_matches(topic, AGENT_TOPIC) {
            true => format!("start agents, which use your other tools ({topic})"),
            false => format!("publish the events {topic}"),
        };
        requests.push(request(words, granted, |grant| grant.publish.push(topic.clone())));
    }
    requests.extend(
        asked
            .timers
            .then(|| request("run later, on timers", grants.timers, |grant| grant.timers = true)),
    );
    requests.extend(asked.models.then(|| {
        request("use your models, at your cost", grants.models, |grant| grant.models = true)
    }));
    requests.extend(asked.knowledge.then(|| {
        request("read and change your notes", grants.knowledge, |grant| grant.knowledge = true)
    }));
    for secret in &asked.secrets {
        let words =
            format!("have the secret {} sent to {}, once you set it", secret.name, secret.origin);
        requests.push(request(words, true, |_| ()));
    }
    requests.extend(
        (asked.data || asked.cache)
            .then(|| request("keep data in a folder of its own", true, |_| ())),
    );
    requests
}

/// Returns the grants that nothing in the manifest asks for.
pub fn unrequested_grants(manifest: &Manifest, grants: &Grants) -> Grants {
    let asked = &manifest.capabilities;
    let rules: Vec<HostRule> = asked.net.iter().filter_map(|rule| rule.parse().ok()).collect();
    let topics = topics(manifest);
    let mut rest = grants.clone();
    rest.read.retain(|_| asked.files.is_none());
    rest.write.retain(|_| asked.files != Some(Access::Write));
    rest.net.retain(|granted| !rules.iter().any(|rule| rule.overlaps(granted)));
    rest.publish.retain(|granted| !topics_overlap(&asked.publish, granted));
    rest.subscribe.retain(|granted| !topics_overlap(&topics, granted));
    rest.commands
        .retain(|granted| !asked.commands.iter().any(|prefix| prefixes_overlap(granted, prefix)));
    rest.calls.retain(|granted| asked.calls.iter().all(|it| narrower_tools(granted, it).is_none()));
    rest.approved.retain(|name| {
        !manifest.tools.iter().any(|tool| tool.name == *name) && !topics_overlap(&topics, name)
    });
    rest.timers &= !asked.timers;
    rest.models &= !asked.models;
    rest.knowledge &= !asked.knowledge;
    rest.asking &= asked.net.is_empty() && asked.commands.is_empty();
    rest
}

/// Returns the one of two entries for tools that the other covers.
pub(crate) fn narrower_tools<'a>(left: &'a str, right: &'a str) -> Option<&'a str> {
    let covers = |wide: &str, narrow: &str| {
        names_tool(wide, narrow)
            || (!narrow.contains('_') && names_tool(wide, &format!("{narrow}_")))
    };
    covers(left, right).then_some(right).or(covers(right, left).then_some(left))
}

pub(crate) fn prefixes_overlap(left: &str, right: &str) -> bool {
    let mut pairs = left.split_whitespace().zip(right.split_whitespace());
    left == "*" || right == "*" || pairs.all(|(left, right)| left == right)
}

/// Returns a warning for each combination of capabilities that a person should think twice about.
pub fn warnings(manifest: &Manifest) -> Vec<String> {
    let asked = &manifest.capabilities;
    let reads_conversations =
        topics(manifest).iter().any(|topic| CONVERSATION_TOPICS.contains(&topic.as_str()));
    let private = [
        (asked.files.is_some() || asked.knowledge || !asked.calls.is_empty(), "your files"),
        (reads_conversations, "your conversations"),
    ];
    let private: Vec<_> =
        private.into_iter().filter_map(|(asked, what)| asked.then_some(what)).collect();
    let mut warnings = Vec::new();
    let calls_web = asked.calls.iter().any(|it| it == "*" || it.split('_').next() == Some("web"));
    if (calls_web || !asked.net.is_empty()) && !private.is_empty() {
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
