//! Images on their way to each API.

use super::*;

fn image(width: u32) -> Value {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(width, 2).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    let base64 = data_encoding::BASE64.encode(bytes.get_ref());
    json!({"type": "media", "mime_type": "image/png", "base64": base64})
}

fn with_images(model: &str, count: usize) -> Complete {
    let image = image(2);
    let call = |id| json!({"type": "call", "id": id, "tool": "look", "arguments": {}});
    let sound = json!({"type": "media", "mime_type": "audio/wav", "base64": "AA=="});
    let messages = json!([
        {"role": "user", "text": "Compare", "attachments": vec![&image; count - 1]},
        {"role": "assistant", "agent": "a", "model": model, "parts": [call("one"), call("two")]},
        {"role": "tool", "id": "one", "tool": "look", "content": [image]},
        {"role": "tool", "id": "two", "tool": "look", "content": [sound]},
    ]);
    with_history(model, messages)
}

#[tokio::test]
async fn attachments_and_results_reach_every_api_as_images() {
    for model in [OLLAMA, OPENAI, ANTHROPIC, RESPONSES, "mistral/a"] {
        let fixture = Fixture::configured(NAMED_PROVIDERS, &[], [Reply::text("Alike")]).await;
        let capabilities = &["completion", "tools", "vision"];
        fixture
            .server
            .install([agentos_mock_model::Installed { capabilities, ..Default::default() }]);
        fixture.context.request(with_images(model, 2)).await.unwrap();
        let sent = fixture.server.requests().pop().unwrap();
        assert_eq!(sent.images().len(), 2, "{model}");
        assert_eq!(sent.results()[1], "[audio/wav] This kind of content cannot be shown to you.");
    }
}

#[tokio::test]
async fn model_that_cannot_see_is_told_so_whether_that_is_known_or_found_out() {
    let refused = refusal(400, json!({"message": "unknown variant `image_url`, expected `text`"}));
    for (model, script) in [(OLLAMA, vec![]), (OPENAI, vec![refused])] {
        let mut fixture = Fixture::new(script.into_iter().chain([Reply::text("Blind")])).await;
        let info = fixture.resolve(Some(model)).await.unwrap();
        fixture.context.request(Complete { model: info, ..with_images(model, 2) }).await.unwrap();
        let sent = fixture.server.requests().pop().unwrap();
        assert_eq!(sent.images(), [""; 0]);
        for text in [sent.texts("user")[0], sent.results()[0]] {
            assert!(text.contains("since you cannot see images"), "{text}");
        }
        assert_eq!(
            fixture.notices(),
            [format!("{model} cannot see images, and was told that one is left out")]
        );
    }
}

#[tokio::test]
async fn oldest_images_give_way_half_of_the_limit_at_a_time() {
    for (model, count, kept) in
        [(OPENAI, 20, 20), (OPENAI, 21, 11), (OPENAI, 30, 20), ("mistral/a", 9, 5)]
    {
        let fixture = Fixture::configured(NAMED_PROVIDERS, &[], [Reply::text("Many")]).await;
        fixture.context.request(with_images(model, count)).await.unwrap();
        assert_eq!(fixture.server.requests()[0].images().len(), kept);
    }
}

#[tokio::test]
async fn image_that_the_provider_refuses_is_left_out_and_the_model_still_sees() {
    let error =
        json!({"message": "You uploaded an unsupported image.", "code": "image_parse_error"});
    let mut fixture =
        Fixture::new([refusal(400, error), Reply::text("None"), Reply::text("One")]).await;
    fixture.context.request(with_images(OPENAI, 1)).await.unwrap();
    assert!(fixture.notices()[0].starts_with("an image is left out, since openai/mock refuses it"));
    let mut next = with_images(OPENAI, 1);
    next.messages[2].content_mut()[0] = serde_json::from_value(image(3)).unwrap();
    fixture.context.request(next).await.unwrap();
    let counts = fixture.server.requests().into_iter().map(|it| it.images().len());
    assert_eq!(counts.collect::<Vec<_>>(), [1, 0, 1]);
}
