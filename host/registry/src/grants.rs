//! What a plugin has been granted, and the flags that would grant it.

use std::{
    collections::BTreeMap,
    path::{Component, PathBuf},
};

use agentos_protocol::{Code, Failure, PluginName, host_rule::HostRule};
use serde::{Deserialize, Serialize};

use crate::config::is_default;

/// The permissions that the user has given. Each counts only as far as the manifest asks for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// The paths that the plugin may read. A relative path follows the working folder.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub read: Vec<PathBuf>,
    /// The paths that the plugin may change, in the form of `read`. What can be written can be read
    /// too.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub write: Vec<PathBuf>,
    /// The hosts that the plugin may reach.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub net: Vec<HostRule>,
    /// Topics that the plugin may publish, or patterns with `*`.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub publish: Vec<String>,
    /// Topics that the plugin may receive, or patterns with `*`.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub subscribe: Vec<String>,
    /// The first words of native commands that the plugin may run.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub commands: Vec<String>,
    /// For each working folder, the first words of commands that may run outside when that is asked
    /// for. An answer of "always" adds them.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub commands_by_folder: BTreeMap<PathBuf, Vec<String>>,
    /// The other tools that the plugin may call: whole names, plugins' names, or patterns with `*`.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub calls: Vec<String>,
    /// The plugin may set timers, and be run when they fire.
    #[serde(skip_serializing_if = "is_default")]
    pub timers: bool,
    /// The plugin may ask for completions and embeddings.
    #[serde(skip_serializing_if = "is_default")]
    pub models: bool,
    /// The plugin may read and change the user's notes.
    #[serde(skip_serializing_if = "is_default")]
    pub knowledge: bool,
    /// The user is asked about a host or a command that no grant covers.
    #[serde(skip_serializing_if = "is_default")]
    pub asking: bool,
    /// Tools, without the plugin's name, that run unasked though they are `external` or `confirm`.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "agentos_home::yaml::or_empty")]
    pub approved: Vec<String>,
}

impl Grants {
    /// Returns whether nothing at all is allowed.
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    /// Adds the grants in `more` that are not here yet.
    pub fn add(&mut self, more: &Self) {
        fn add<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
            for item in more {
                if !list.contains(item) {
                    list.push(item.clone());
                }
            }
        }
        add(&mut self.read, &more.read);
        add(&mut self.write, &more.write);
        add(&mut self.net, &more.net);
        add(&mut self.publish, &more.publish);
        add(&mut self.subscribe, &more.subscribe);
        add(&mut self.commands, &more.commands);
        for (folder, prefixes) in &more.commands_by_folder {
            add(self.commands_by_folder.entry(folder.clone()).or_default(), prefixes);
        }
        add(&mut self.calls, &more.calls);
        add(&mut self.approved, &more.approved);
        self.timers |= more.timers;
        self.models |= more.models;
        self.knowledge |= more.knowledge;
        self.asking |= more.asking;
    }

    /// Revoking a path for reading revokes it for writing too, since writing includes reading.
    pub(crate) fn remove(&mut self, less: &Self) {
        self.read.retain(|path| !less.read.contains(path));
        self.write.retain(|path| !less.write.contains(path) && !less.read.contains(path));
        self.net.retain(|rule| !less.net.contains(rule));
        self.publish.retain(|topic| !less.publish.contains(topic));
        self.subscribe.retain(|topic| !less.subscribe.contains(topic));
        let revoked: Vec<_> =
            less.commands_by_folder.values().flatten().chain(&less.commands).collect();
        for prefixes in self.commands_by_folder.values_mut().chain([&mut self.commands]) {
            prefixes.retain(|prefix| !revoked.contains(&prefix));
        }
        self.commands_by_folder.retain(|_, prefixes| !prefixes.is_empty());
        self.calls.retain(|tool| !less.calls.contains(tool));
        self.approved.retain(|tool| !less.approved.contains(tool));
        self.timers &= !less.timers;
        self.models &= !less.models;
        self.knowledge &= !less.knowledge;
        self.asking &= !less.asking;
    }

    /// Returns each grant by itself.
    pub(crate) fn split(&self) -> Vec<Self> {
        fn each<T: Clone>(list: &[T], with: impl Fn(Vec<T>) -> Grants) -> Vec<Grants> {
            list.iter().map(|item| with(vec![item.clone()])).collect()
        }
        let none = Self::default;
        let in_folder = |(folder, prefixes): (&PathBuf, &Vec<String>)| {
            each(prefixes, |it| Self {
                commands_by_folder: [(folder.clone(), it)].into(),
                ..none()
            })
        };
        let mut all = [
            each(&self.read, |read| Self { read, ..none() }),
            each(&self.write, |write| Self { write, ..none() }),
            each(&self.net, |net| Self { net, ..none() }),
            each(&self.publish, |publish| Self { publish, ..none() }),
            each(&self.subscribe, |subscribe| Self { subscribe, ..none() }),
            each(&self.commands, |commands| Self { commands, ..none() }),
            self.commands_by_folder.iter().flat_map(in_folder).collect(),
            each(&self.calls, |calls| Self { calls, ..none() }),
            each(&self.approved, |approved| Self { approved, ..none() }),
            vec![
                Self { timers: self.timers, ..none() },
                Self { models: self.models, ..none() },
                Self { knowledge: self.knowledge, ..none() },
                Self { asking: self.asking, ..none() },
            ],
        ]
        .concat();
        all.retain(|grant| !grant.is_empty());
        all
    }

    /// Returns each grant as the flag that gives it.
    pub fn flags(&self) -> Vec<String> {
        fn each<T>(flag: &str, list: &[T], text: impl Fn(&T) -> String) -> Vec<String> {
            list.iter()
                .map(|item| format!("--allow-{flag} {}", agentos_text::quote(&text(item))))
                .collect()
        }
        let switch = |flag: &str, on: bool| Vec::from_iter(on.then(|| format!("--allow-{flag}")));
        let in_folder = |(folder, prefixes): (&PathBuf, &Vec<String>)| {
            each("command", prefixes, String::clone)
                .into_iter()
                .map(|flag| format!("{flag} (in {})", folder.display()))
                .collect::<Vec<_>>()
        };
        [
            each("read", &self.read, |path| path.display().to_string()),
            each("write", &self.write, |path| path.display().to_string()),
            each("net", &self.net, HostRule::to_string),
            each("publish", &self.publish, String::clone),
            each("subscribe", &self.subscribe, String::clone),
            each("command", &self.commands, String::clone),
            self.commands_by_folder.iter().flat_map(in_folder).collect(),
            each("call", &self.calls, String::clone),
            switch("timers", self.timers),
            switch("models", self.models),
            switch("knowledge", self.knowledge),
            switch("asking", self.asking),
            each("tool", &self.approved, String::clone),
        ]
        .concat()
    }

    /// Gives each grant one spelling, so that it can be revoked by any.
    pub(crate) fn normalized(mut self, plugin: &PluginName) -> Result<Self, Failure> {
        for tool in &mut self.approved {
            *tool = tool.strip_prefix(&format!("{plugin}_")).unwrap_or(tool).to_owned();
        }
        for path in self.read.iter_mut().chain(&mut self.write) {
            let parts: PathBuf =
                path.components().filter(|part| *part != Component::CurDir).collect();
            *path = if parts.as_os_str().is_empty() { ".".into() } else { parts };
        }
        for prefix in &mut self.commands {
            *prefix = prefix.split_whitespace().collect::<Vec<_>>().join(" ");
            if prefix.is_empty() {
                return Err(Failure::new(Code::INVALID_ARGUMENTS, "--allow-command is empty")
                    .hint(
                        "Give the command's first words, such as --allow-command 'git status'.",
                    ));
            }
        }
        Ok(self)
    }
}
