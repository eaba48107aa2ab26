use agentos_mock_model::Reply;
use serde_json::json;

use crate::support::World;

#[test]
fn model_gets_the_question_and_nothing_else() {
    let world = World::with_script([Reply::text("Paris.")]);
    let answer = world.call_tool("llm_ask", json!({"prompt": "The capital of France?"}));
    assert_eq!(answer.text(), "Paris.");
    let [request] = &world.model.requests()[..] else { panic!("expected one request") };
    assert_eq!(request.texts("user"), ["The capital of France?"]);
    assert!(request.body["tools"].as_array().is_none_or(Vec::is_empty));
}

#[test]
fn question_needs_the_grant() {
    let world = World::new();
    world.run(&["plugins", "revoke", "llm", "--allow-models"]).ok();
    world.call_tool("llm_ask", json!({"prompt": "Well?"})).fails("denied", "--allow-models");
}
