//! The API's routes for a thread's events and state, and paging.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::api::Served;
use crate::support::{World, assert_contains};

impl Served {
    /// Returns each page of a list, by its `Link` headers.
    fn pages(&self, first: &str) -> Vec<Vec<Value>> {
        let mut pages = Vec::new();
        let mut next = Some(format!("/api/{first}"));
        while let Some(path) = next {
            let (status, head, body) = self.raw(&format!("GET {path}"), &self.headers, "");
            assert_eq!(status, 200, "{body}");
            pages.push(serde_json::from_str(&body).unwrap());
            let link = head.lines().find_map(|line| line.strip_prefix("link: <")?.split_once('>'));
            next = link.map(|(path, _)| path.to_owned());
        }
        pages
    }

    fn new_thread(&self) -> String {
        format!("threads/{}", self.post("threads", json!({}))["id"].as_str().unwrap())
    }
}

fn write(text: &str) -> Reply {
    Reply::call("files_write", json!({"path": "a.txt", "content": text}))
}

#[test]
fn pages_of_each_list_add_up_to_it() {
    let turn = |number: u8| [write(&number.to_string()), Reply::text("Done.")];
    let world = World::with_script((0..5).flat_map(turn));
    let server = Served::start(&world);
    let threads = [(); 5].map(|()| server.new_thread());
    for number in 0..5 {
        server
            .post(&format!("{}/messages", threads[0]), json!({"text": format!("Write {number}")}));
    }
    for list in ["threads?", "history?", "memory?query=write&"] {
        let pages = server.pages(&format!("{list}limit=2"));
        assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [2, 2, 1], "{list}");
        assert_eq!(json!(pages.concat()), server.get(list));
    }
    for list in [threads[0].clone(), format!("{}/events", threads[0])] {
        let mut pages = server.pages(&format!("{list}?limit=2"));
        pages.reverse();
        assert_eq!((pages.len(), json!(pages.concat())), (3, server.get(&list)), "{list}");
    }
    for (route, status, cause) in [
        ("history?limit=0".to_owned(), 400, "a whole number from 1"),
        ("history?after=x".to_owned(), 400, "`Link` header"),
        ("history?ids=1,,2".to_owned(), 400, "commas between"),
        (format!("{}/events?after=5", threads[0]), 409, "Read it again"),
    ] {
        let reply = server.raw(&format!("GET /api/{route}"), &server.headers, "");
        assert_eq!(reply.0, status, "{route}");
        assert_contains(&reply.2, cause);
    }
}

#[test]
fn events_are_whole_again_although_the_thread_repeats_no_result() {
    let read = Reply::call("files_read", json!({"path": "long.txt"}));
    let world = World::with_script([read, Reply::text("Done.")]);
    let text = format!("{}the very end\n", "A line of it.\n".repeat(200));
    world.write("long.txt", &text);
    world.run(&["run", "Read the long one"]).ok();
    let stored = world.read(world.thread_file());
    for once in ["Read the long one", "the very end"] {
        assert_eq!(stored.matches(once).count(), 1, "{once}");
    }

    let server = Served::start(&world);
    let id = server.get("threads")[0]["id"].take();
    let events = server.get(&format!("threads/{}/events", id.as_str().unwrap()));
    let payload = |topic: &str| {
        &events.as_array().unwrap().iter().find(|it| it["topic"] == topic).unwrap()["payload"]
    };
    assert_eq!(payload("workspace.message_received")["text"], "Read the long one");
    assert_eq!(payload("tool.started")["call"]["arguments"], json!({"path": "long.txt"}));
    assert_contains(payload("tool.finished")["result"]["text"].as_str().unwrap(), text.trim());
    assert_eq!(payload("turn.ended")["text"], "Done.");
}

#[test]
fn stored_diff_has_no_secret() {
    let world = World::with_script([
        Reply::call("files_delete", json!({"path": "a.txt"})),
        Reply::text("Done."),
    ]);
    world.pipe(&["secrets", "set", "OPENAI_API_KEY"], "hunter-two-secret").ok();
    world.write("a.txt", "key: hunter-two-secret\n");
    world.run(&["run", "Delete it"]).ok();
    assert_contains(&world.run(&["thread", "show"]).ok().stdout, "-key: [secret]");
    assert!(!world.read(world.thread_file()).contains("hunter-two"));
}

#[test]
fn reviewed_thread_refuses_a_change_that_nobody_can_be_asked_about() {
    let world =
        World::with_script([write("1"), Reply::text("No."), write("2"), Reply::text("Yes.")]);
    let server = Served::start(&world);
    let thread = server.new_thread();
    assert_eq!(server.post(&format!("{thread}/state"), json!({"review": true}))["review"], true);
    server.post(&format!("{thread}/messages"), json!({"text": "Write"}));
    assert!(!world.exists("a.txt"));
    server.post(&format!("{thread}/messages"), json!({"text": "Write", "yes": true}));
    assert_eq!(world.read("a.txt"), "2");
}

#[test]
fn message_that_cannot_be_sent_names_the_cause_and_stores_nothing() {
    let world = World::new();
    let server = Served::start(&world);
    let thread = server.new_thread();
    for (message, cause) in [
        (
            json!({"text": "Look", "images": ["bm8gcGljdHVyZQ=="]}),
            "cannot attach image 1: it is not a PNG",
        ),
        (json!({"text": "Look", "images": vec![""; 21]}), "the limit is 20"),
        (json!({"text": "Plan", "confirm_plan": true}), "needs Socket.IO"),
    ] {
        let route = format!("POST /api/{thread}/messages");
        let (status, _, body) = server.raw(&route, &server.headers, message.to_string());
        assert_eq!(status, 400);
        assert_contains(&body, cause);
    }
    assert_eq!(server.get(&thread).as_array().unwrap().len(), 1);
}
