use std::collections::HashSet;

use super::*;

/// Each fragment is `[index, id, name, arguments]`, with null for a field that is left out.
pub(super) async fn assembled(fragments: &Value) -> Value {
    let deltas = fragments.as_array().unwrap().iter().map(|row| {
        let mut call = json!({"index": row[0], "id": row[1], "function": {"name": row[2], "arguments": row[3]}});
        call.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        json!({"tool_calls": [call]})
    });
    calls_in(&Fixture::new([stream(OPENAI, deltas)]).await.ask(OPENAI).await.unwrap())
}

#[tokio::test]
async fn fragments_join_however_they_are_numbered() {
    let indexes = [json!([0, 1]), json!([null, null]), json!([0, 0]), json!([1, 2])];
    let ids = [json!(["p", "q"]), json!(["p", "p"]), json!([null, null]), json!(["", ""])];
    for (index, id) in indexes.iter().flat_map(|index| ids.iter().map(move |id| (index, id))) {
        for second in ["a", "b"] {
            let fragments = json!([
                [index[0], id[0], "a", ""],
                [index[0], null, null, "{\"n\":"],
                [index[0], null, null, "1}"],
                [index[1], id[1], second, ""],
                [index[1], null, null, "{\"n\":2}"],
            ]);
            let expected = json!([["a", {"n": 1}], [second, {"n": 2}]]);
            assert_eq!(assembled(&fragments).await, expected, "{fragments}");
        }
    }
}

#[tokio::test]
async fn interleaved_fragments_find_their_calls() {
    let by_index = json!([
        [0, "p", "a", "{\"n\":"],
        [1, "q", "b", "{"],
        [0, null, null, "1}"],
        [1, null, null, "}"]
    ]);
    let by_id = json!([
        [0, "p", "a", "{\"n\":"],
        [0, "q", "b", "{"],
        [0, "p", null, "1}"],
        [0, "q", null, "}"]
    ]);
    for fragments in [by_index, by_id] {
        assert_eq!(assembled(&fragments).await, json!([["a", {"n": 1}], ["b", {}]]));
    }
}

#[tokio::test]
async fn repeated_names_and_stray_indexes_double_no_call() {
    for fragments in [
        json!([[0, "p", "a", "{\"n\":{}"], [0, "p", "a", "}"], [0, "p", "a", ""]]),
        json!([[0, "p", "a", ""], [1, null, null, "{\"n\":"], [2, null, "", "{}}"]]),
        json!([[0, null, null, null], [0, "p", null, null], [0, null, "a", "{\"n\":{}}"]]),
    ] {
        assert_eq!(assembled(&fragments).await, json!([["a", {"n": {}}]]), "{fragments}");
    }
}

#[tokio::test]
async fn anthropic_blocks_join_however_they_are_numbered() {
    let start = |index: &Value, name| block_start(index, json!({"type": "tool_use", "name": name}));
    let input = |index: &Value, text| {
        block_delta(index, json!({"type": "input_json_delta", "partial_json": text}))
    };
    let in_turn = [json!([0, 1]), json!([null, null]), json!([0, 0]), json!([1, 2])].map(|at| {
        [
            start(&at[0], "a"),
            input(&at[0], "{\"n\":"),
            input(&at[0], "1}"),
            start(&at[1], "b"),
            input(&at[1], "{}"),
        ]
    });
    let one = &json!(0);
    let two = &json!(1);
    let interleaved = [
        start(one, "a"),
        input(one, "{\"n\":"),
        start(two, "b"),
        input(one, "1}"),
        input(two, "{}"),
    ];
    for events in in_turn.into_iter().chain([interleaved]) {
        let fixture = Fixture::new([Reply::chunks([events.concat(), end(ANTHROPIC)])]).await;
        let calls = calls_in(&fixture.ask(ANTHROPIC).await.unwrap());
        assert_eq!(calls, json!([["a", {"n": 1}], ["b", {}]]), "{events:?}");
    }
}

#[tokio::test]
async fn ollama_calls_stay_apart_however_they_are_numbered() {
    for index in [json!(null), json!(0), json!(1)] {
        let call = json!({"tool_calls": [{"function": {"index": index, "name": "a"}}]});
        let fixture = Fixture::new([stream(OLLAMA, [call.clone(), call])]).await;
        assert_eq!(calls_in(&fixture.ask(OLLAMA).await.unwrap()), json!([["a", {}], ["a", {}]]));
    }
}

#[tokio::test]
async fn calls_count_even_when_the_finish_reason_is_a_plain_stop() {
    for model in ALL_APIS {
        let reply = stream(model, [json!({"tool_calls": [{"function": {"name": "a"}}]})]);
        assert_eq!(
            calls_in(&Fixture::new([reply]).await.ask(model).await.unwrap()),
            json!([["a", {}]])
        );
    }
}

#[tokio::test]
async fn finished_call_that_is_sent_again_is_one_call() {
    for model in ALL_APIS {
        let call = |index, id, arguments| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": "a", "arguments": arguments}}]});
        let sent = [
            call(0, "p", "{\"n\":1}"),
            call(0, "p", "{\"n\":1}"),
            call(1, "q", "{\"n\":1}"),
            call(2, "p", "{\"n\": 1}"),
        ];
        let reply = Fixture::new([stream(model, sent)]).await.ask(model).await.unwrap();
        assert_eq!(calls_in(&reply), json!([["a", {"n": 1}], ["a", {"n": 1}]]), "{model}");
    }
}

#[tokio::test]
async fn ids_are_our_own_and_results_pair_up() {
    for model in ALL_APIS {
        let call = |n| json!({"id": "same", "function": {"name": "a", "arguments": {"n": n}}});
        let reply = stream(model, [json!({"tool_calls": [call(1), call(2)]})]);
        let unnamed = stream(model, [json!({"tool_calls": [{"function": {"name": "a"}}]})]);
        let fixture = Fixture::new([reply.clone(), reply, unnamed, Reply::text("Done")]).await;
        let mut history = request(model);
        for _ in 0..4 {
            let parts = fixture.context.request(history.clone()).await.unwrap().parts;
            history.messages.extend(follow_up(model, model, parts).messages.split_off(1));
        }
        let last = &fixture.server.requests()[3];
        let ids = last.messages().iter().flat_map(|message| {
            let blocks = message["content"].as_array().into_iter().flatten();
            blocks.map(|block| &block["tool_use_id"]).chain([&message["tool_call_id"]])
        });
        assert_eq!(ids.filter_map(Value::as_str).collect::<HashSet<_>>().len(), 5);
    }
}

#[tokio::test]
async fn arguments_are_an_object_or_are_kept_as_malformed() {
    for model in ALL_APIS {
        for (arguments, expected) in [
            (json!(""), json!(["a", {}])),
            (json!(null), json!(["a", {}])),
            (json!("null"), json!(["a", {}])),
            (json!({"n": 1}), json!(["a", {"n": 1}])),
            (json!("{\"n\": 1}"), json!(["a", {"n": 1}])),
            (json!("{\"n\": 1"), json!(["a", {}, "{\"n\": 1"])),
            (json!("{}{}"), json!(["a", {}, "{}{}"])),
            (json!("\"{}\""), json!(["a", {}, "\"{}\""])),
            (json!([1]), json!(["a", {}, "[1]"])),
        ] {
            let call = json!({"function": {"name": "a", "arguments": arguments}});
            let script = [stream(model, [json!({"tool_calls": [call]})]), Reply::text("Done")];
            let fixture = Fixture::new(script).await;
            let completion = fixture.ask(model).await.unwrap();
            assert_eq!(calls_in(&completion), json!([expected]));
            let next = fixture.context.request(follow_up(model, model, completion.parts)).await;
            assert_eq!(next.unwrap().parts, [text("Done")]);
        }
    }
}

#[tokio::test]
async fn call_cut_off_before_its_arguments_is_malformed() {
    for model in ALL_APIS {
        let reply = Reply::call("a", json!({})).and_raw_call("b", "").truncated();
        let completion = Fixture::new([reply]).await.ask(model).await.unwrap();
        assert_eq!(calls_in(&completion), json!([["a", {}], ["b", {}, ""]]));
    }
}

#[tokio::test]
async fn awkward_names_are_adapted_and_mapped_back() {
    let long = "x".repeat(70);
    let names = ["a_b", "a.b", "a/b", "9é", &format!("{long}1"), &format!("{long}2")];
    for model in ALL_APIS {
        let tools = names.map(|name| tool(name, json!({}))).to_vec();
        let offer = Complete { tools, ..request(model) };
        let fixture = Fixture::new([Reply::text("")]).await;
        fixture.context.request(offer.clone()).await.unwrap();
        let first = fixture.server.requests().remove(0);
        let sent = first.tools();
        assert_eq!(sent[0], "a_b");
        for name in &sent {
            assert!(name.len() <= 64 && !name.starts_with(char::is_numeric), "{name}");
            assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{name}");
        }

        let reply =
            sent.iter().fold(Reply::text(""), |reply, name| reply.and_call(name, json!({})));
        fixture.server.extend([reply, Reply::text("Done")]);
        let completion = fixture.context.request(offer).await.unwrap();
        assert_eq!(calls_in(&completion), json!(names.map(|name| json!([name, {}]))));

        fixture.context.request(follow_up(model, model, completion.parts)).await.unwrap();
        let pointer =
            if model == ANTHROPIC { "/content/1/name" } else { "/tool_calls/1/function/name" };
        assert_eq!(fixture.sent()["messages"][1].pointer(pointer).unwrap(), sent[1]);
    }
}
