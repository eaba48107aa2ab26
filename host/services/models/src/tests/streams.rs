use agentos_protocol::model::Usage;

use super::*;

#[tokio::test]
async fn text_streams_and_usage_is_counted() {
    for model in ALL_APIS {
        let mut fixture = Fixture::new([Reply::text("Hello there")]).await;
        let usage = Usage { input_tokens: 10, cached_tokens: 0, output_tokens: 5 };
        let expected = Completion { parts: vec![text("Hello there")], usage, truncated: false };
        assert_eq!(fixture.ask(model).await, Ok(expected));
        let words = ["Hello ", "there"].map(|text| ModelEvent::Text { text: text.to_owned() });
        assert_eq!(fixture.events(), words);
    }
}

#[tokio::test]
async fn length_limit_is_reported() {
    for model in ALL_APIS {
        let fixture = Fixture::new([Reply::text("Once upon").truncated()]).await;
        assert!(fixture.ask(model).await.unwrap().truncated);
    }
}

#[tokio::test]
async fn bytes_split_anywhere_give_one_result() {
    for model in ALL_APIS {
        let call = json!({"function": {"name": "a", "arguments": {"é": "🦀"}}});
        let body = [
            "\u{feff}".to_owned(),
            delta(model, json!({"content": "<think>é</think>日本🦀"})),
            delta(model, json!({"tool_calls": [call]})),
            end(model),
        ];
        let body = body.concat().replace('\n', "\r\n").into_bytes();
        let mut fixture = Fixture::new([]).await;
        let halves = (0..body.len()).map(|point| Reply::chunks([&body[..point], &body[point..]]));
        for reply in halves.chain([Reply::chunks(body.chunks(1))]) {
            fixture.server.extend([reply]);
            let completion = fixture.ask(model).await.unwrap();
            assert_eq!(completion.parts[1], text("日本🦀"));
            assert_eq!(calls_in(&completion), json!([["a", {"é": "🦀"}]]));
            assert_eq!(fixture.streamed(), ["é", "日本🦀"]);
        }
    }
}

#[tokio::test]
async fn think_tags_split_anywhere_give_one_result() {
    for model in ALL_APIS {
        let mut fixture = Fixture::new([]).await;
        for (content, reasoning, answer) in [
            ("\n<think>a <b </thin é</think>\n\nSo <think> it", "a <b </thin é", "So <think> it"),
            ("<think>never closed </thi", "never closed </thi", ""),
            (" <thinker>", "", " <thinker>"),
            ("<thi", "", "<thi"),
        ] {
            let halves = content.char_indices().map(|(at, _)| vec![&content[..at], &content[at..]]);
            for pieces in halves.chain([content.split("").collect()]) {
                fixture
                    .server
                    .extend([stream(model, pieces.iter().map(|it| json!({"content": it})))]);
                let parts = [
                    (reasoning, Part::Reasoning { text: reasoning.to_owned(), signature: None }),
                    (answer, text(answer)),
                ];
                let parts = parts.into_iter().filter(|(text, _)| !text.is_empty());
                let parts: Vec<_> = parts.map(|(_, part)| part).collect();
                assert_eq!(fixture.ask(model).await.unwrap().parts, parts, "{pieces:?}");
                assert_eq!(fixture.streamed(), [reasoning, answer], "{pieces:?}");
            }
        }
    }
}

#[tokio::test]
async fn filler_is_ignored() {
    let openai = concat!(
        "\u{feff}: keep-alive\r\n\r\nid: 7\r\nretry: 100\r\ndata:\r\n\r\n",
        "event: ping\ndata: ping\n\n",
        "data: {\"error\": null}\n\ndata: {\"choices\": []}\n\ndata: {\"choices\": [{}]}\n\n",
        "data:{\"choices\": [{\"finish_reason\": \"\",\n",
        "data: \"delta\": {\"tool_calls\": null, \"content\": [{\"type\": \"song\", \"text\": \"la\"},\n",
        "data: {\"type\": \"text\", \"text\": \"Hi\"}]}}]}\n\n",
        "data: [DONE]",
    );
    let ollama = concat!(
        "\u{feff}\r\n: keep-alive\r\nid: 7\r\n{}\r\n{\"message\": null}\n",
        "{\"message\": {\"content\": \"Hi\", \"images\": [], \"tool_calls\": null}}\n",
        "{\"done\": true}",
    );
    let anthropic = concat!(
        "\u{feff}: keep-alive\r\n\r\nid: 7\r\nevent: ping\r\ndata: {\"type\": \"ping\"}\r\n\r\n",
        "event: song\ndata: la\n\ndata: {}\n\ndata: {\"type\": \"content_block_delta\"}\n\n",
        "data: {\"type\": \"content_block_start\", \"content_block\": {\"type\": \"song\"}}\n\n",
        "data: {\"type\": \"content_block_delta\",\n",
        "data: \"delta\": {\"type\": \"input_json_delta\", \"partial_json\": \"la\"}}\n\n",
        "data: {\"type\": \"content_block_start\",\n",
        "data: \"content_block\": {\"type\": \"text\", \"text\": \"Hi\"}}\n\n",
        "data: {\"type\": \"content_block_delta\", \"delta\": {\"type\": \"citations_delta\"}}\n\n",
        "data: {\"type\": \"message_delta\"}\n\ndata: {\"type\": \"message_stop\"}",
    );
    for (model, body) in [(OPENAI, openai), (OLLAMA, ollama), (ANTHROPIC, anthropic)] {
        let fixture = Fixture::new([Reply::chunks([body])]).await;
        assert_eq!(fixture.ask(model).await.unwrap().parts, [text("Hi")]);
    }
}

#[tokio::test]
async fn finish_reason_with_no_done_marker_ends_a_reply() {
    let body = r#"data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}"#;
    let fixture = Fixture::new([Reply::chunks([body])]).await;
    assert_eq!(fixture.ask(OPENAI).await.unwrap().parts, [text("Hi")]);
}

#[tokio::test]
async fn finished_reply_does_not_wait_for_the_connection_to_close() {
    for model in ALL_APIS {
        let fixture = Fixture::new([stream(model, [json!({"content": "Hi"})]).then_hang()]).await;
        assert_eq!(fixture.ask(model).await.unwrap().parts, [text("Hi")]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn cancelling_ends_the_request_and_closes_the_connection() {
    let waiting_to_retry = Reply::status(429, "").header("retry-after", "60");
    for model in ALL_APIS {
        for reply in [Reply::text("Partial").then_hang(), waiting_to_retry.clone()] {
            let fixture = Fixture::new([reply]).await;
            let mut events = fixture.context.subscribe();
            let (outcome, ()) = tokio::join!(fixture.ask(model), async {
                events.next().await;
                fixture.context.cancel();
            });
            assert_eq!(outcome, Err(Failure::cancelled()));
            fixture.server.wait_until_idle();
        }
    }
}

/// The proxy and the certificates are the process's, so another test runs in a process of its own.
#[test]
fn loopback_needs_no_proxy_and_no_certificates() {
    let proxy = MockModel::start([]);
    let nothing = TempDir::new().unwrap();
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "tests::streams::text_streams_and_usage_is_counted"])
        .envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, proxy.url())))
        .envs(["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| (name, nothing.path())))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
}
