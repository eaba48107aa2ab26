//! A history, and how it looks to the agent that reads it.

use agentos_protocol::{
    AgentName,
    message::{Message, Part},
    tool::Content,
};

#[derive(Default)]
pub(crate) struct Conversation {
    /// The summary of all that came before the messages.
    pub(crate) summary: Option<String>,
    pub(crate) messages: Vec<Message>,
}

impl Conversation {
    pub(crate) fn has_other_agents(&self, reader: &AgentName) -> bool {
        self.messages
            .iter()
            .any(|it| matches!(it, Message::Assistant { agent, .. } if agent != reader))
    }

    /// Returns the history as `reader` is sent it. A model takes every reply for its own, so those
    /// of others are labelled. And it would take a reply that comes last for one to be continued,
    /// so a cue follows that.
    pub(crate) fn messages_for(&self, reader: &AgentName) -> Vec<Message> {
        let is_user = |message: &Message| matches!(message, Message::User { .. });
        let first = self.messages.iter().position(is_user);
        let cue = |agent| Message::user(format!("[Now {agent} answers.]"));
        let mut read = Vec::with_capacity(self.messages.len() + 1);
        for (index, mut message) in self.messages.iter().cloned().enumerate() {
            match &mut message {
                Message::User { text, speaker, attachments, context } => {
                    attachments.retain(|piece| match piece {
                        Content::Text { text: attached } => {
                            text.extend(["\n\n", attached]);
                            false
                        }
                        _ => true,
                    });
                    if let Some(speaker) = speaker {
                        let name = speaker.name.as_deref().unwrap_or("Someone");
                        text.insert_str(
                            0,
                            &format!("[{name} says this aloud, and will hear your reply.] "),
                        );
                    }
                    if let Some(summary) = self.summary.as_ref().filter(|_| first == Some(index)) {
                        text.insert_str(0, &format!("<earlier>\n{summary}\n</earlier>\n\n"));
                    }
                    let own = context.drain(..).filter(|it| it.agent == *reader);
                    text.extend(own.map(|it| it.text));
                }
                Message::Assistant { agent, parts, .. } => {
                    if matches!(read.last(), Some(Message::Assistant { .. })) {
                        read.push(cue(agent.clone()));
                    }
                    let text = parts.iter_mut().find(|part| matches!(part, Part::Text { .. }));
                    if let Some(Part::Text { text }) = text.filter(|_| agent != reader) {
                        text.insert_str(0, &format!("[{agent}] "));
                    }
                }
                Message::Tool { .. } => {}
            }
            read.push(message);
        }
        if matches!(read.last(), Some(Message::Assistant { .. })) {
            read.push(cue(reader.clone()));
        }
        read
    }
}
