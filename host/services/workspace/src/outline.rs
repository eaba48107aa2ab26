//! A thread turn by turn, and what it has cost.

use agentos_protocol::{
    agent::AgentReply,
    message::{Message, calls_in, text_in},
    thread::{ThreadEntry, ThreadLine, UsageRecord},
    thread_actions::{ThreadOutline, TurnOutline},
    workspace::ThreadInfo,
};

pub(crate) fn of(thread: ThreadInfo, lines: &[ThreadLine]) -> ThreadOutline {
    let mut outline = ThreadOutline {
        thread,
        turns: Vec::new(),
        usage: Default::default(),
        background_usage: Default::default(),
        context_tokens: None,
    };
    for ThreadLine { time, entry } in lines {
        match (entry, outline.turns.last_mut()) {
            (ThreadEntry::Turn { .. }, _) => outline.turns.push(TurnOutline {
                time: *time,
                message: String::new(),
                reply: None,
                calls: 0,
                is_answered: false,
            }),
            (ThreadEntry::Message(Message::User { text, .. }), Some(turn))
                if turn.message.is_empty() =>
            {
                turn.message.clone_from(text)
            }
            (ThreadEntry::Message(Message::Assistant { agent, parts, .. }), Some(turn)) => {
                let calls = calls_in(parts).count();
                turn.calls += calls;
                turn.is_answered = calls == 0;
                let text = text_in(parts);
                if !text.trim().is_empty() {
                    turn.reply = Some(AgentReply { agent: agent.clone(), text });
                }
            }
            (ThreadEntry::Usage(UsageRecord { usage, plugin: Some(_), .. }), _) => {
                outline.background_usage += *usage
            }
            (ThreadEntry::Usage(UsageRecord { usage, context_tokens, .. }), _) => {
                outline.usage += *usage;
                outline.context_tokens = context_tokens.or(outline.context_tokens);
            }
            _ => {}
        }
    }
    outline
}
