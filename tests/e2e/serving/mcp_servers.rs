//! `agentos mcp add`, `list` and `remove`, and a server's questions at the command line.

use serde_json::json;

use crate::support::{World, assert_contains};

#[test]
fn adding_and_removing_a_server_leaves_the_config_as_it_was() {
    let world = World::new();
    let config = world.home.join("config.yaml");
    let before = "# Mine.\nmcpServers:\n  # The old one.\n  old: {url: 'http://bob:pw@127.0.0.1:1/?key=k'}\n\n# End.\n";
    world.write(&config, before);
    world.run(&["mcp", "add", "local", "-e", "A=b=c", "--", "run", "-y", "./no"]).ok();
    world.run(&["mcp", "add", "site", "http://127.0.0.1:1/mcp", "-H", "X-Key: ${KEY}"]).ok();
    assert_contains(&world.read(&config), "${KEY}");
    assert_contains(&world.read(&config), world.folder.to_str().unwrap());
    let listed = world.run(&["mcp", "list", "--json"]).ok().json();
    let targets: Vec<_> = listed.iter().map(|it| &it["target"]).collect();
    assert_eq!(targets, ["run", "http://127.0.0.1:1/", "http://127.0.0.1:1/mcp"]);

    for (arguments, problem) in [
        (&["add", "site", "http://127.0.0.1:2"][..], "there is a server site already"),
        (&["add", "Site", "http://127.0.0.1:2"], "the server site start with site_ already"),
        (&["add", "files", "--", "run"], "a plugin is called files already"),
        (&["add", "new", "npx"], "agentos mcp add new -- PROGRAM"),
        (&["add", "new", "http://127.0.0.1:1", "-H", "token"], "--header takes"),
        (&["remove", "locl"], "Did you mean local?"),
        (&["login", "local"], "only a server with a `url` has a login"),
    ] {
        world.run(&[&["mcp"], arguments].concat()).fails(problem);
    }
    world.run(&["mcp", "remove", "local"]).ok();
    world.run(&["mcp", "remove", "site"]).ok();
    assert_eq!(world.read(&config), before);
}

#[test]
fn servers_question_is_filled_in_declined_or_dismissed() {
    let world = World::new();
    world.configure_asking_server();
    let ask = |typed| world.pipe(&["call", "shop_order", "--interactive"], typed).ok();
    let shown = ask("y\n2\n10\ny\n\n\n").stderr;
    assert_contains(&shown, "The MCP server shop asks:");
    assert_contains(&shown, "was not sent: `count` is greater than the maximum of 9");
    assert!(!shown.contains('\u{1b}'), "{shown}");
    let content = json!({"size": "large", "count": 1});
    assert_eq!(world.last_answer(), json!({"action": "accept", "content": content}));
    ask("no\n");
    assert_eq!(world.last_answer(), json!({"action": "decline"}));

    for (flags, why) in
        [(&[][..], "there is nobody to ask"), (&["--yes"], "--yes cannot answer it")]
    {
        assert_contains(&world.run(&[&["call", "shop_order"], flags].concat()).stderr, why);
        assert_eq!(world.last_answer(), json!({"action": "cancel"}));
    }
}
