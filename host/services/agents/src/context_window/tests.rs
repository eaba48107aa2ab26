use agentos_protocol::{
    CallId, ToolName,
    message::Part,
    tool::{Content, ToolCall},
};
use serde_json::json;

use super::*;

pub(crate) fn user(text: impl Into<String>) -> Vec<Message> {
    vec![Message::user(text.into())]
}

/// Returns a reply with two calls, and their results.
pub(crate) fn step(argument: &str, result: &str) -> Vec<Message> {
    let ids = [CallId::random(), CallId::random()];
    let tool = ToolName::new("files_write");
    let call = |id| Part::Call {
        call: ToolCall { id, tool: tool.clone(), arguments: json!({"content": argument}) },
        malformed: None,
        signature: None,
    };
    let parts = ids.clone().map(call).into();
    let reply = Message::Assistant { agent: "a".parse().unwrap(), model: "m".into(), parts };
    let content = vec![Content::Text { text: result.to_owned() }];
    let result =
        |id| Message::Tool { id, tool: tool.clone(), content: content.clone(), error: None };
    [reply].into_iter().chain(ids.map(result)).collect()
}

fn user_texts(messages: &[Message]) -> Vec<&str> {
    let texts = messages.iter().filter_map(|message| match message {
        Message::User { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

#[test]
fn history_that_fits_is_untouched() {
    let history = [user("a".repeat(3000)), step("x", "y"), user("more"), step("x", "z")].concat();
    let fitted = fit(&history, size(&history) + GAP_NOTE.len()).unwrap();
    assert_eq!((fitted.messages, fitted.dropped, fitted.shortened), (history, false, false));
}

#[test]
fn any_limit_keeps_the_goals_and_whole_groups() {
    let steps = |count| (0..count).flat_map(|it| step("é", &"é".repeat(it * 70))).collect();
    let history = [user("first"), steps(6), user("goal"), steps(9)].concat();
    for max_bytes in (1100..size(&history)).step_by(37) {
        let FittedHistory { messages, dropped, .. } = fit(&history, max_bytes).unwrap();
        assert!(size(&messages) <= max_bytes, "{max_bytes}");
        let first = if dropped { format!("first{GAP_NOTE}") } else { "first".to_owned() };
        assert_eq!(user_texts(&messages), [first.as_str(), "goal"], "{max_bytes}");
        for group in messages.chunk_by(|_, next| matches!(next, Message::Tool { .. })) {
            let whole = if matches!(group[0], Message::User { .. }) { 1 } else { 3 };
            assert_eq!(group.len(), whole, "{max_bytes}");
        }
        assert_eq!(messages[messages.len() - 3], history[history.len() - 3], "{max_bytes}");
    }
}

#[test]
fn huge_input_argument_or_result_is_shortened_and_says_so() {
    let huge = format!("START{}END", "語".repeat(100_000));
    for history in [
        user(&huge),
        [user("goal"), step(&huge, "ok")].concat(),
        [user("goal"), step("x", &huge)].concat(),
    ] {
        let fitted = fit(&history, 4000).unwrap();
        assert!(fitted.shortened && !fitted.dropped);
        assert!((3500..=4000).contains(&size(&fitted.messages)));
        let text = serde_json::to_string(&fitted.messages).unwrap();
        assert!(["START", "bytes are left out", "END"].iter().all(|it| text.contains(it)));
    }
}

#[test]
fn huge_first_message_gives_way_to_later_work() {
    let history = [user("x".repeat(100_000)), step("x", "y"), user("goal")].concat();
    let fitted = fit(&history, 4000).unwrap();
    assert_eq!(fitted.messages[1..], history[1..]);
    assert!(size(&fitted.messages) <= 4000);
}

#[test]
fn window_with_no_room_is_refused() {
    let model = ModelInfo { model: "m".into(), context_tokens: 100, ..ModelInfo::default() };
    assert!(fit(&user("goal"), history_limit(&model, 400)).is_none());
}
