use agentos_mock_model::embedding;
use agentos_protocol::model::{Embed, Embeddings};

use super::*;
use crate::{
    embeddings::{BATCH_SIZE, MAX_TEXTS},
    error::EMBEDDING_MODEL_HINT,
    stream::MAX_RESPONSE_BYTES,
};

const EMBEDDERS: [&str; 2] = [OLLAMA, OPENAI];

async fn fixture_for(model: &str, overrides: impl IntoIterator<Item = Reply>) -> Fixture {
    let fixture = Fixture::configured(&format!("embedding_model: {model}"), &[], []).await;
    fixture.server.override_embeddings(overrides);
    fixture
}

fn texts(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("text {number}")).collect()
}

async fn embed(fixture: &Fixture, count: usize) -> Result<Embeddings, Failure> {
    fixture.context.request(Embed { texts: texts(count) }).await
}

/// Returns why two texts got no vectors from a server that sends `reply`.
async fn failure(model: &str, reply: Reply) -> (Code, String) {
    let fixture = fixture_for(model, [reply]).await;
    fixture.shown(embed(&fixture, 2).await.unwrap_err())
}

/// A reply with these vectors, and no indexes.
fn vectors(model: &str, vectors: Value) -> Reply {
    let entries = vectors.as_array().unwrap().iter().map(|vector| json!({"embedding": vector}));
    let document = match model {
        OLLAMA => json!({"embeddings": vectors}),
        _ => json!({"data": entries.collect::<Value>()}),
    };
    Reply::chunks([document.to_string()])
}

#[tokio::test]
async fn each_api_gets_its_own_request() {
    let ollama = json!({"model": "mock", "input": ["text 0"], "truncate": false});
    let openai = json!({"model": "mock", "input": ["text 0"]});
    for (model, expected) in [
        (OLLAMA, ("/api/embed", None, &ollama)),
        (OPENAI, ("/v1/embeddings", Some("Bearer mock-secret-key"), &openai)),
    ] {
        let fixture = fixture_for(model, []).await;
        embed(&fixture, 1).await.unwrap();
        let request = &fixture.server.embedding_requests()[0];
        let key = request.headers.get("authorization").map(String::as_str);
        assert_eq!((request.path.as_str(), key, &request.body), expected);
    }
}

#[tokio::test]
async fn vectors_are_in_the_order_of_their_texts_across_batches() {
    for model in EMBEDDERS {
        for (count, requests) in [(0, 0), (BATCH_SIZE, 1), (2 * BATCH_SIZE + 1, 3)] {
            let fixture = fixture_for(model, []).await;
            let vectors = texts(count).iter().map(|text| embedding(text)).collect();
            assert_eq!(
                embed(&fixture, count).await,
                Ok(Embeddings { model: model.into(), vectors })
            );
            assert_eq!(fixture.server.embedding_requests().len(), requests);
        }
    }
}

#[tokio::test]
async fn indexes_may_be_left_out() {
    let no_zero = r#"{"data": [{"index": 1, "embedding": [2]}, {"embedding": [1]}]}"#;
    for reply in [vectors(OPENAI, json!([[1], [2]])), Reply::chunks([no_zero])] {
        assert_eq!(
            embed(&fixture_for(OPENAI, [reply]).await, 2).await.unwrap().vectors,
            [[1.0], [2.0]]
        );
    }
}

#[tokio::test]
async fn wrong_index_is_an_error() {
    for index in [json!(0), json!(2), json!(-1), json!("1")] {
        let data = json!([{"index": 0, "embedding": [1]}, {"index": index, "embedding": [2]}]);
        let (_, message) =
            failure(OPENAI, Reply::chunks([json!({"data": data}).to_string()])).await;
        assert!(message.ends_with("an index is repeated or out of range"), "{message}");
    }
}

#[tokio::test]
async fn vectors_of_the_wrong_count_or_shape_are_an_error() {
    for model in EMBEDDERS {
        for (sent, problem) in [
            (json!([[1]]), "expected 2, got 1"),
            (json!([[1], [2], [3]]), "expected 2, got 3"),
            (json!([[1, 2], [3]]), "one has 2 dimensions and another 1"),
            (json!([[], []]), "one is not a list of numbers"),
            (json!([[1], [null]]), "one is not a list of numbers"),
            (json!([[1], [1e300]]), "one is not a list of numbers"),
        ] {
            let (_, message) = failure(model, vectors(model, sent)).await;
            assert!(message.ends_with(&format!("sent unusable vectors: {problem}")), "{message}");
        }
        let fixture = fixture_for(model, [vectors(model, json!(vec![[1]; BATCH_SIZE]))]).await;
        let message = embed(&fixture, BATCH_SIZE + 1).await.unwrap_err().message;
        assert!(message.ends_with("one has 1 dimensions and another 64"), "{message}");
    }
}

#[tokio::test]
async fn transient_failures_are_retried_a_bounded_number_of_times() {
    let busy = Reply::status(503, "Busy").header("retry-after", "0");
    let cut = Reply::chunks(["{"]).then_disconnect();
    let reported = Reply::chunks([r#"{"error": "Overloaded"}"#]);
    for model in EMBEDDERS {
        for first in [&cut, &reported] {
            let fixture = fixture_for(model, [first.clone(), busy.clone()]).await;
            assert_eq!(embed(&fixture, 1).await.unwrap().vectors, [embedding("text 0")]);
        }
        let fixture = fixture_for(model, vec![busy.clone(); 4]).await;
        assert_eq!(embed(&fixture, 1).await.unwrap_err().code, Code::UNAVAILABLE);
    }
}

#[tokio::test]
async fn permanent_failures_say_what_to_change() {
    let cannot = r#"{"error": "this model does not support embeddings"}"#;
    let long = r#"{"error": "the input length exceeds the context length"}"#;
    for (model, reply, fix) in [
        (OLLAMA, Reply::status(501, cannot), EMBEDDING_MODEL_HINT),
        (OLLAMA, Reply::status(400, long), "Split it into shorter ones."),
        (OLLAMA, Reply::chunks(["<html>"]), "Check OLLAMA_HOST."),
        (OPENAI, Reply::chunks(["{}"]), "Check OPENAI_BASE_URL."),
        (OPENAI, Reply::status(401, ""), "agentos secrets set OPENAI_API_KEY"),
    ] {
        let (_, message) = failure(model, reply).await;
        assert!(message.ends_with(fix), "{message}");
    }
}

#[tokio::test]
async fn unset_or_missing_model_says_what_to_do() {
    for (model, fix) in [
        ("null", EMBEDDING_MODEL_HINT),
        ("mock", EMBEDDING_MODEL_HINT),
        ("ollama/ghost", "ollama pull ghost"),
    ] {
        let message = embed(&fixture_for(model, []).await, 1).await.unwrap_err().message;
        assert!(message.ends_with(fix), "{message}");
    }
}

#[tokio::test]
async fn anthropic_is_not_asked_for_embeddings() {
    let fixture = fixture_for(ANTHROPIC, []).await;
    let expected = Failure::failed("anthropic cannot make embeddings: Anthropic's API has none");
    assert_eq!(embed(&fixture, 1).await, Err(expected.hint(EMBEDDING_MODEL_HINT)));
    assert!(fixture.server.paths().is_empty());
}

#[tokio::test]
async fn request_and_reply_are_bounded() {
    let runaway = Reply::chunks([" ".repeat(MAX_RESPONSE_BYTES + 1)]).then_hang();
    assert_eq!(failure(OLLAMA, runaway).await.0, Code::LIMIT);
    let fixture = fixture_for(OLLAMA, []).await;
    assert_eq!(embed(&fixture, MAX_TEXTS + 1).await.unwrap_err().code, Code::LIMIT);
    assert_eq!(embed(&fixture, MAX_TEXTS).await.unwrap().vectors.len(), MAX_TEXTS);
}
