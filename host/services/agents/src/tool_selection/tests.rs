use std::{collections::BTreeMap, path::Path};

use agentos_protocol::CallId;

use super::*;

#[derive(Deserialize)]
struct Labelled {
    servers: BTreeMap<String, Vec<String>>,
    queries: BTreeMap<String, String>,
}

fn labelled() -> Labelled {
    agentos_home::yaml::parse(include_str!("labelled.yaml"), Path::new("labelled.yaml")).unwrap()
}

fn catalogue() -> Vec<ToolInfo> {
    let mut tools = Vec::new();
    for (server, words) in labelled().servers {
        for kind in &words[1..] {
            let plural = match kind.strip_suffix('y').filter(|stem| !stem.ends_with('e')) {
                Some(stem) => format!("{stem}ies"),
                None => format!("{kind}s"),
            };
            for (verb, kind, about) in [
                ("list", &plural, "List or search the"),
                ("get", kind, "Get the details of one"),
                ("create", kind, "Create a new"),
                ("update", kind, "Update an existing"),
                ("delete", kind, "Permanently delete a"),
            ] {
                let about =
                    format!("{about} {} in {server} ({}).", kind.replace('_', " "), words[0]);
                let parameters = json!({"id": {"type": "string"}, "fields": {"type": "object"}});
                tools.push(tool_info(&format!("{server}_{verb}_{kind}"), &about, parameters));
            }
        }
    }
    tools
}

fn searched(tools: &[ToolInfo], query: &str) -> Message {
    let tool = ToolName::new(SEARCH_TOOL);
    Message::Tool {
        id: CallId::random(),
        tool,
        content: search(tools, query, &model()).content,
        error: None,
    }
}

fn described(tools: &[ToolInfo], history: &[Message]) -> Vec<ToolInfo> {
    describe(tools, false, &model(), history)
}

fn model() -> ModelInfo {
    ModelInfo { context_tokens: 128_000, ..ModelInfo::default() }
}

fn next_step() -> Message {
    Message::Assistant { agent: Default::default(), model: String::new(), parts: Vec::new() }
}

fn names(tools: &[ToolInfo]) -> Vec<&str> {
    tools.iter().map(|tool| tool.name.as_str()).collect()
}

#[test]
fn right_tool_is_among_the_first_five_for_nine_queries_in_ten() {
    let tools = catalogue();
    let mut queries = labelled().queries;
    assert_eq!((tools.len(), queries.len()), (1000, 100));
    queries.retain(|query, right| {
        assert!(names(&tools).contains(&right.as_str()), "{right}");
        !rank(&tools, query).iter().take(5).any(|tool| tool.name.as_str() == right)
    });
    println!("{} were missed: {queries:#?}", queries.len());
    assert!(queries.len() <= 10);
}

#[test]
fn names_are_found_in_full_and_by_their_parts() {
    let tools =
        ["a_getWeather", "a_weather_get_more", "b_c"].map(|it| tool_info(it, "", json!({})));
    let first = |query| rank(&tools, query).first().map(|tool| tool.name.as_str());
    assert_eq!(first("load `a_weather_get_more`"), Some("a_weather_get_more"));
    assert_eq!([first("fetch weather"), first("the moon")], [Some("a_getWeather"), None]);
}

#[test]
fn few_added_tools_are_described_and_many_are_searched_for() {
    let bundled = ["files_read", "git_log"].map(|name| tool_info(name, "", json!({})));
    let with = |count| [&bundled, &catalogue()[..count]].concat();
    let few = described(&with(1), &[]);
    assert_eq!(names(&few), ["files_read", "airtable_list_bases", SEARCH_TOOL]);
    assert!(few[2].description.ends_with("There are git_log"));
    let many = described(&with(1000), &[]);
    assert_eq!(names(&many), ["files_read", SEARCH_TOOL]);
    assert!(many[1].description.contains("git_log, github (20), gitlab (20)"), "{many:?}");
    assert_eq!(described(&bundled[..1], &[]), bundled[..1]);
}

#[test]
fn searches_add_to_the_end_until_the_room_is_full_and_the_newest_stay() {
    let tools = catalogue();
    let mut history = Vec::new();
    let mut before = described(&tools, &history);
    for (number, (query, _)) in labelled().queries.into_iter().enumerate() {
        history.extend([next_step(), searched(&tools, &query)]);
        let after = described(&tools, &history);
        assert!(number > 2 || after.starts_with(&before));
        assert!(rank(&tools, &query).iter().take(5).all(|tool| after.contains(tool)), "{query}");
        assert!(context_window::overhead("", &after[1..]) <= MAX_EXTRA_BYTES);
        before = after;
    }
}

#[test]
fn one_tool_that_is_larger_than_the_room_can_be_loaded() {
    let tools = [tool_info("big_report", &"Long. ".repeat(5000), json!({}))];
    assert_eq!(
        names(&described(&tools, &[searched(&tools, "report")])),
        [SEARCH_TOOL, "big_report"]
    );
}

#[test]
fn plan_gets_the_tools_that_match_its_goal() {
    let tools = for_plan(catalogue(), "refund the last payment");
    assert!(tools.len() == MAX_PLANNING_MATCHES && names(&tools).contains(&"stripe_create_refund"));
}

#[test]
fn all_that_one_step_is_told_it_has_loaded_is_described() {
    let about = "Long. ".repeat(400);
    let names = ["a_cat1", "a_cat2", "a_cat3", "a_cat4", "b_dog1", "b_dog2"];
    let tools = names.map(|name| tool_info(name, &format!("{} {about}", &name[2..5]), json!({})));
    let step = [next_step(), searched(&tools, "cat"), searched(&tools, "dog")];
    let told: Vec<_> = step.iter().flat_map(|result| found_in(result.content())).collect();
    let sent: Vec<_> = described(&tools, &step).into_iter().skip(1).map(|it| it.name).collect();
    assert_eq!((told.len(), &told), (4, &sent));
}
