//! However many skills there are, they add little to a request.

use agentos_mock_model::{Reply, Request};
use agentos_test_models::peers;
use serde_json::json;

use super::system_prompt;
use crate::support::{World, assert_contains};

const SUBJECTS: &str = "pdf xlsx invoice kubernetes changelog postgres figma terraform podcast recipe \
    contract grafana newsletter i18n wiki oauth2 resume tax-return s3 webapp";
const ACTIONS: &str = "review export migrate debug summarise lint deploy translate audit test";
const ENGLISH: &str = "Use this when the user wants to ACTION a SUBJECT, or mentions one. It covers \
    the usual checks, the house style (v2.1), and what to do if something is missing.";
const CHINESE: &str = "当用户需要处理 SUBJECT 的 ACTION 时使用此技能。它涵盖常见检查、内部风格以及缺少内容时的处理办法。";

/// Returns the first request of a turn with `count` skills.
fn request_with(count: usize, description: &str, script: Vec<Reply>) -> (World, Request) {
    let world = World::with_script(script);
    let pairs = ACTIONS
        .split(' ')
        .flat_map(|action| SUBJECTS.split_whitespace().map(move |it| (it, action)));
    for (subject, action) in pairs.take(count) {
        let description = description.replace("SUBJECT", subject).replace("ACTION", action);
        world.write_skill(&world.skill_places()[2], &format!("{subject}-{action}"), &description);
    }
    world.run(&["run", "hi"]).ok();
    let first = world.model.requests().remove(0);
    (world, first)
}

/// Returns all that skills can change in a request.
fn prompt_with(count: usize, description: &str) -> String {
    let (world, request) = request_with(count, description, vec![Reply::text("Hi.")]);
    let prompt = system_prompt(&request).replace(world.folder.to_str().unwrap(), "");
    format!("{prompt}{}", request.body["tools"])
}

#[test]
fn two_hundred_skills_are_all_named_and_a_search_gives_their_descriptions() {
    let search = Reply::call("skills_search", json!({"query": "debugging a grafana panel"}));
    let (world, first) = request_with(200, ENGLISH, vec![search, Reply::text("Hi.")]);
    let prompt = system_prompt(&first);
    let words: Vec<_> = prompt.split([' ', '\n', ':']).collect();
    assert!(world.skill_names().iter().all(|it| words.contains(&it.as_str().unwrap())), "{prompt}");
    let second = world.model.requests().remove(1);
    assert!(second.results()[0].starts_with("grafana-debug: Use this"), "{:?}", second.results());
    let added = prompt_with(200, ENGLISH).len() - prompt_with(0, ENGLISH).len();
    assert!(added < 7000, "{added} bytes");
}

#[test]
fn descriptions_are_cut_before_they_are_left_out() {
    assert!(!prompt_with(20, ENGLISH).contains("skills_search"));
    let prompt = prompt_with(50, ENGLISH);
    assert_contains(&prompt, "- pdf-review: Use this when the user wants to review a pdf");
    assert!(prompt.contains("skills_search") && !prompt.contains("something is missing"));
}

#[test]
#[ignore = "needs SmolLM2's tokenizer: make test-full"]
fn up_to_two_hundred_skills_add_at_most_2000_real_tokens() {
    let tokenizer =
        tokenizers::Tokenizer::from_file(peers().join("smollm2/tokenizer.json")).unwrap();
    let tokens = |text: String| tokenizer.encode(text, false).unwrap().len();
    let without = tokens(prompt_with(0, ENGLISH));
    for description in [ENGLISH, CHINESE] {
        for count in [15, 25, 32, 45, 65, 120, 200] {
            let added = tokens(prompt_with(count, description)) - without;
            println!("{count} skills add {added} tokens");
            assert!(added <= 2000, "{count} skills add {added} tokens: {description}");
        }
    }
}
