//! Odd schemas on their way to each API.

use super::*;

fn offer(model: &str) -> Complete {
    let odd = json!({"anyOf": [
        {"properties": {"$top": {"minimum": 0, "exclusiveMinimum": true}}, "required": ["$top"]},
        {"properties": {"ids": {"type": "array"}}},
    ]});
    let clashing = json!({"properties": {"a.b": {}, "a-b": {}}});
    let tools = vec![tool("odd", odd), tool("clashing", clashing), tool("plain", json!({}))];
    Complete { tools, ..request(model) }
}

#[tokio::test]
async fn mended_names_are_restored_in_calls_and_mended_again_in_the_history() {
    for model in ALL_APIS.into_iter().chain([RESPONSES]) {
        let script = [Reply::call("odd", json!({"_top": 3, "ids": []})), Reply::text("Done")];
        let mut fixture = Fixture::configured(NAMED_PROVIDERS, &[], script).await;
        let reply = fixture.context.request(offer(model)).await.unwrap();
        assert_eq!(calls_in(&reply), json!([["odd", {"$top": 3, "ids": []}]]));
        let next = Complete { tools: offer(model).tools, ..follow_up(model, model, reply.parts) };
        fixture.context.request(next).await.unwrap();

        let sent = fixture.server.requests().pop().unwrap();
        let history = json!(sent.messages()).to_string();
        assert!(history.contains("_top") && !history.contains("$top"), "{history}");
        assert_eq!(sent.tools(), ["odd", "plain"]);
        let [notice] = &fixture.notices()[..] else { panic!("it is said once") };
        assert!(notice.starts_with("the tool clashing is left out"), "{notice}");
    }
}

#[tokio::test]
async fn tool_that_the_provider_refuses_is_left_out_by_name() {
    for error in [
        json!({"message": "make_image: this is not supported.", "param": "tools[1].function.parameters"}),
        json!({"message": "tools.1.custom.input_schema: JSON schema is invalid"}),
        json!({"message": "Unknown name at 'tools[0].function_declarations[1].parameters'"}),
    ] {
        let script = [refusal(400, error), Reply::text("Hi"), Reply::text("Hi")];
        let mut fixture = Fixture::new(script).await;
        for _ in 0..2 {
            fixture.context.request(offer(OPENAI)).await.unwrap();
            assert_eq!(fixture.server.requests().pop().unwrap().tools(), ["odd"]);
        }
        let notices = fixture.notices();
        let expected = "the tool plain is left out, since openai/mock refuses its schema\n";
        assert!(notices.len() == 2 && notices[1].starts_with(expected), "{notices:?}");
    }
}

#[tokio::test]
async fn names_are_mapped_for_a_tool_that_is_no_longer_described_and_free_keys_are_not() {
    let arguments = json!({"_top": 3, "Content-Type": "a"});
    let fixture = Fixture::new(vec![Reply::call("odd", arguments.clone()); 2]).await;
    let first = fixture.context.request(offer(OLLAMA)).await.unwrap();
    let recalled_tools = offer(OLLAMA).tools;
    let next = Complete { recalled_tools, ..follow_up(OLLAMA, OLLAMA, first.parts) };
    let second = fixture.context.request(next).await.unwrap();
    assert_eq!(fixture.sent()["messages"][1]["tool_calls"][0]["function"]["arguments"], arguments);
    assert_eq!(calls_in(&second), json!([["odd", {"$top": 3, "Content-Type": "a"}]]));
}
