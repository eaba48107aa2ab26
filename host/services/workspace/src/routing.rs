//! Who answers a thread's next message.

use agentos_protocol::{
    AgentName,
    agent::AgentChoice,
    thread::{ThreadEntry, ThreadLine},
};

/// What a thread keeps from one turn to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Assignment {
    /// The assigned agents. With none, the starter assistant answers.
    pub(crate) agents: Vec<AgentName>,
    /// The model that the person named.
    pub(crate) model: Option<String>,
}

impl Assignment {
    pub(crate) fn after(lines: &[ThreadLine]) -> Self {
        let mut assignment = Self::default();
        lines.iter().for_each(|line| assignment.apply(&line.entry));
        assignment
    }

    pub(crate) fn apply(&mut self, entry: &ThreadEntry) {
        match entry {
            // A model that was named for one agent is not forced on another.
            ThreadEntry::Assigned { agents } => {
                *self = Self { agents: agents.clone(), model: None };
            }
            ThreadEntry::Turn { model, .. } => self.model.clone_from(model),
            ThreadEntry::Handoff { from, to, .. } => {
                let successor = |agent| if agent == *from { to.clone() } else { agent };
                self.agents = distinct(self.recipients().into_iter().map(successor));
            }
            ThreadEntry::Compaction(kept) => {
                *self = Self { agents: kept.agents.clone(), model: kept.model.clone() };
            }
            _ => {}
        }
    }

    /// Applies what the person named. Returns the entry that records it, if the agents change.
    pub(crate) fn choose(&mut self, choice: AgentChoice) -> Option<ThreadEntry> {
        let named = choice.agent.map(|agent| vec![agent]).filter(|it| *it != self.recipients());
        let entry = named.map(|agents| ThreadEntry::Assigned { agents });
        entry.iter().for_each(|entry| self.apply(entry));
        self.model = choice.model.or(self.model.take());
        entry
    }

    pub(crate) fn recipients(&self) -> Vec<AgentName> {
        if self.agents.is_empty() { vec![AgentName::default()] } else { self.agents.clone() }
    }
}

/// Returns the `@name`s that a message starts with. One further on is only being talked about.
pub(crate) fn leading_mentions(text: &str) -> Vec<AgentName> {
    let name = |word: &str| word.strip_prefix('@')?.trim_end_matches([',', ':']).parse().ok();
    distinct(text.split_whitespace().map_while(name))
}

pub(crate) fn distinct(agents: impl IntoIterator<Item = AgentName>) -> Vec<AgentName> {
    agents.into_iter().fold(Vec::new(), |mut kept, agent| {
        if !kept.contains(&agent) {
            kept.push(agent);
        }
        kept
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(names: &str) -> Vec<AgentName> {
        names.split_whitespace().map(|name| name.parse().unwrap()).collect()
    }

    #[test]
    fn only_names_at_the_start_address_a_message() {
        for (text, expected) in [
            ("@editor look", "editor"),
            (" @editor, @critic: @editor\nlook, says @boss", "editor critic"),
            ("ask @editor", ""),
            ("@types/node is missing", ""),
            ("@@ -1 +1 @@", ""),
        ] {
            assert_eq!(leading_mentions(text), names(expected), "{text}");
        }
    }

    #[test]
    fn thread_keeps_its_agent_and_model_until_another_is_named() {
        let thread = Assignment { agents: names("editor"), model: Some("small".into()) };
        for (agent, model, expected) in [
            ("", None, ("editor", Some("small"), false)),
            ("editor", None, ("editor", Some("small"), false)),
            ("", Some("big"), ("editor", Some("big"), false)),
            ("critic", None, ("critic", None, true)),
        ] {
            let mut thread = thread.clone();
            let choice = AgentChoice { agent: names(agent).pop(), model: model.map(String::from) };
            let changed = thread.choose(choice).is_some();
            assert_eq!((thread.agents[0].as_str(), thread.model.as_deref(), changed), expected);
        }
    }

    #[test]
    fn handoff_replaces_only_an_agent_that_is_assigned() {
        for (before, from, after) in [
            ("", "assistant", "boss"),
            ("editor critic", "editor", "boss critic"),
            ("editor boss", "editor", "boss"),
            ("editor", "guest", "editor"),
        ] {
            let mut thread = Assignment { agents: names(before), model: None };
            let from = from.parse().unwrap();
            let to = "boss".parse().unwrap();
            thread.apply(&ThreadEntry::Handoff { from, to, context: String::new() });
            assert_eq!(thread.agents, names(after));
        }
    }
}
