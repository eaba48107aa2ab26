//! Servers that repeat themselves, do not stream, or cut characters and tags.

use super::{tool_calls::assembled, *};

#[tokio::test]
async fn arguments_that_are_sent_again_are_one_call() {
    let whole = r#"{"n": {"m": 1}}"#;
    let pieces = [json!([0, "p", "a", "{\"n\":"]), json!([0, null, null, "{\"m\":1}}"])];
    let again = [
        json!([0, null, null, whole]),
        json!([0, "p", "a", whole]),
        json!([0, null, "a", whole]),
        json!([null, "q", "a", whole]),
        json!([0, null, null, "{}"]),
        json!([0, "p", "a", "{}"]),
        json!([1, null, "a", whole]),
    ];
    let others = [
        json!([[0, "p", "a", whole], [0, null, null, whole]]),
        json!([[0, "p", "a", "{}"], [0, "p", "a", whole]]),
        json!([[0, "p", "a", "{}"], [0, null, null, "{\"n\":"], [0, null, null, "{\"m\":1}}"]]),
        json!([[0, "p", "a", "{\"n"], [0, null, null, "{\"n\":{\"m"], [0, null, null, whole]]),
        json!([[0, "p", "a", "{\"n\":{\"m\""], [0, "p", "a", whole]]),
    ];
    for fragments in again.map(|last| json!([pieces[0], pieces[1], last])).into_iter().chain(others)
    {
        assert_eq!(assembled(&fragments).await, json!([["a", {"n": {"m": 1}}]]), "{fragments}");
    }
}

#[tokio::test]
async fn arguments_that_differ_or_are_cut_off_are_never_repaired() {
    for model in [OPENAI, ANTHROPIC] {
        for arguments in [r#"{"n":1}{"n":2}"#, r#"{"n":{"n":1}"#, r#"{"n":1}{"n":"#] {
            let call = json!({"id": "p", "function": {"name": "a", "arguments": arguments}});
            let fixture = Fixture::new([stream(model, [json!({"tool_calls": [call]})])]).await;
            let parts = fixture.ask(model).await.unwrap().parts;
            assert!(
                matches!(&parts[..], [Part::Call { malformed: Some(it), .. }] if it == arguments),
                "{parts:?}"
            );
        }
    }
}

async fn parts_of(model: &str, pieces: &[&str]) -> (Vec<Part>, Vec<ModelEvent>) {
    let mut fixture =
        Fixture::new([stream(model, pieces.iter().map(|it| json!({"content": it})))]).await;
    (fixture.ask(model).await.unwrap().parts, fixture.events())
}

#[tokio::test]
async fn text_that_is_sent_again_is_said_once() {
    for (pieces, expected) in [
        (&["Hello ", "there.", "Hello there."][..], "Hello there."),
        (&["He", "Hello", "Hello th", "Hello there.", "Hello there."], "Hello there."),
        (&["ha", "ha", "haha"], "hahahaha"),
        (&["One ", "line\n", "One line\n", "End"], "One line\nOne line\nEnd"),
        (&["#", "##", "###"], "######"),
        (&["Say it. ", "Say it. "], "Say it. Say it. "),
    ] {
        assert_eq!(parts_of(OPENAI, pieces).await.0, [text(expected)]);
    }
}

#[tokio::test]
async fn plain_completion_in_place_of_a_stream_is_the_reply() {
    let call = |id, n| json!({"id": id, "function": {"name": "a", "arguments": json!({"n": n}).to_string()}});
    let message = json!({"content": "Hi", "tool_calls": [call("p", 1), call("q", 2)]});
    let openai = json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": {"prompt_tokens": 3}});
    let block = |id, n| json!({"type": "tool_use", "id": id, "name": "a", "input": {"n": n}});
    let content = json!([{"type": "text", "text": "Hi"}, block("p", 1), block("q", 2)]);
    let anthropic =
        json!({"content": content, "stop_reason": "tool_use", "usage": {"input_tokens": 3}});
    let restated = format!("{}data: {openai}\n\n", delta(OPENAI, message));
    let begun =
        json!({"tool_calls": [{"id": "p", "function": {"name": "a", "arguments": "{\"n"}}]});
    let completed = format!("{}data: {openai}\n\n", delta(OPENAI, begun));
    for (model, body) in [
        (OPENAI, completed),
        (OPENAI, format!("{openai:#}")),
        (OPENAI, format!("data: {openai}\n\n")),
        (OPENAI, restated),
        (ANTHROPIC, anthropic.to_string()),
    ] {
        let completion =
            Fixture::new([Reply::chunks([body.as_str()])]).await.ask(model).await.unwrap();
        assert_eq!(
            (&completion.parts[0], completion.usage.input_tokens),
            (&text("Hi"), 3),
            "{body}"
        );
        assert_eq!(calls_in(&completion), json!([["a", {"n": 1}], ["a", {"n": 2}]]), "{body}");
    }
}

#[tokio::test]
async fn reasoning_with_no_opening_tag_is_withdrawn_from_the_answer() {
    for model in ALL_APIS {
        let content = "So 2.\n</think>\n\nIt is 2.";
        for (at, _) in content.char_indices() {
            let (parts, events) = parts_of(model, &[&content[..at], &content[at..]]).await;
            let reasoning = Part::Reasoning { text: "So 2.\n".into(), signature: None };
            assert_eq!(parts, [reasoning, text("It is 2.")]);
            assert!(events.contains(&ModelEvent::TextWithdrawn));
        }
        for answer in [
            "It ends at the </think> tag.",
            "Write `</think>`.",
            "It is **</think>** here",
            "log:12:</think>\nOne match.",
            "The tag is </think>",
            "```\n</think>\n```",
            "As <think>a</think> does",
        ] {
            assert_eq!(parts_of(model, &[answer]).await.0, [text(answer)]);
        }
    }
}

#[tokio::test]
async fn half_of_a_character_is_joined_or_costs_only_itself() {
    for model in ALL_APIS {
        let chunks = ["a HIGH", "LOW b LOW c HIGH"].map(|text| {
            delta(model, json!({"content": text}))
                .replace("HIGH", r"\ud83d")
                .replace("LOW", r"\ude00")
        });
        let fixture = Fixture::new([Reply::chunks(chunks.into_iter().chain([end(model)]))]).await;
        assert_eq!(fixture.ask(model).await.unwrap().parts, [text("a 😀 b \u{fffd} c ")]);
    }
}
