//! What a plugin can reach beyond files: each refused without its grant, and working with it.

mod commands;
mod events;
mod http;
mod models;
mod secrets;
mod timers;
mod workers;

use serde_json::json;

use crate::support::{Web, World};

#[test]
fn read_tool_cannot_post_publish_set_a_timer_or_run_a_command() {
    let web = Web::start();
    let world = World::with_reach(&["--allow-net", &web.host, "--allow-publish", "plugin.*"]);
    world.grant("reach", &["--allow-timers", "--allow-command", "sh -c"]);
    let take = |tool, step| world.call_tool(tool, json!({"steps": [step]}));

    for step in [json!({"post": web.url("/")}), json!({"run": ["sh", "-c", ": > ran"]})] {
        take("reach_peek", step.clone()).fails("denied", "Its effect is `read`");
        take("reach_act", step).fails("denied", "Its effect is `write`, and that takes `external`");
    }
    for step in
        [json!({"publish": ["plugin.a", 1]}), json!({"schedule": ["a", 0]}), json!({"cancel": "a"})]
    {
        take("reach_peek", step.clone()).fails("denied", "Its effect is `read`");
        take("reach_act", step).text();
    }
    assert_eq!((web.requests().len(), world.exists("ran")), (0, false));
}
