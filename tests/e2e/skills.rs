//! Skills: where they are found, what a model is told of them, and loading them.

mod adding;
mod budget;

use std::{
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use agentos_mock_model::{Reply, Request};
use serde_json::{Value, json};

use crate::support::{World, assert_contains};

impl World {
    /// The three places for skills, the strongest first.
    pub(crate) fn skill_places(&self) -> [PathBuf; 3] {
        let user = self.folder.parent().unwrap();
        [self.folder.join(".agents/skills"), self.home.join("skills"), user.join(".agents/skills")]
    }

    /// Writes a skill whose instructions are `Body of NAME.`, and returns its folder.
    pub(crate) fn write_skill(&self, place: &Path, name: &str, description: &str) -> PathBuf {
        let text = format!("---\nname: {name}\ndescription: {description}\n---\nBody of {name}.\n");
        self.write(place.join(name).join("SKILL.md"), text);
        place.join(name)
    }

    fn skill_names(&self) -> Vec<Value> {
        let listed = self.run(&["skills", "list", "--json"]).ok().json();
        listed.iter().map(|skill| skill["name"].clone()).collect()
    }

    /// Runs a turn in which the model makes these calls at once, and returns their results.
    fn load_all(&self, calls: &[Value]) -> Vec<String> {
        let first = Reply::call("skills_load", calls[0].clone());
        let reply =
            calls[1..].iter().fold(first, |it, call| it.and_call("skills_load", call.clone()));
        self.model.extend([reply, Reply::text("Done.")]);
        self.run(&["run", "go"]);
        self.model.requests().pop().unwrap().results().into_iter().map(String::from).collect()
    }
}

fn system_prompt(request: &Request) -> String {
    request.texts("system").concat()
}

#[test]
fn model_is_told_only_names_and_descriptions_until_it_loads_one() {
    let load = Reply::call("skills_load", json!({"name": "forms"}));
    let read = Reply::call("skills_load", json!({"name": "forms", "file": "notes/fields.md"}));
    let world = World::with_script([load, read, Reply::text("Done.")]);
    let [project, home, user] = world.skill_places();
    world.write_skill(&project, "release", "Cut a release");
    world.write(world.write_skill(&home, "forms", "Fill in forms").join("notes/fields.md"), "Nine");
    world.write_skill(&user, "slides", "Make slides");
    world.run(&["run", "fill it in"]).ok();

    let requests = world.model.requests();
    let list = "\n- release: Cut a release\n- forms: Fill in forms\n- slides: Make slides";
    assert_contains(&system_prompt(&requests[0]), list);
    assert!(!requests[0].body.to_string().contains("Body of"));
    let results = requests[2].results();
    assert_contains(results[0], "Body of forms.");
    assert_contains(results[0], "It has: notes/fields.md");
    assert_eq!(results[1], "Nine");
    assert_eq!(system_prompt(&requests[2]), system_prompt(&requests[0]));
}

#[test]
fn without_skills_or_the_right_to_them_a_request_has_no_word_of_them() {
    let world = World::with_script([Reply::text("One."), Reply::text("Two.")]);
    world.run(&["run", "hi"]).ok();
    world.write_skill(&world.skill_places()[0], "release", "Cut a release");
    world.run(&["run", "--tools", "files", "hi"]).ok();
    for request in world.model.requests() {
        assert!(!request.body.to_string().to_lowercase().contains("skill"), "{}", request.body);
    }
}

#[test]
fn broken_skill_is_named_once_and_the_others_load() {
    let world = World::with_script([Reply::text("One."), Reply::text("Two.")]);
    let [project, ..] = world.skill_places();
    world.write_skill(&project, "good", "Works");
    world.write(project.join("bad/SKILL.md"), "---\nname: bad\ndescription: [oops\n---\n");
    world.write(project.join("huge/SKILL.md"), "x".repeat(1 << 20));
    world.write(project.join("no-skill/README.md"), "");

    let chat = world.pipe(&["chat"], "one\ntwo\n").ok();
    assert_eq!(chat.stderr.matches("the skill bad was left out").count(), 1, "{}", chat.stderr);
    assert_contains(&chat.stderr, "bad/SKILL.md, line ");
    assert_contains(&chat.stderr, "huge/SKILL.md is over 256 KiB");
    assert_contains(&system_prompt(&world.model.requests()[1]), "- good: Works");
    assert_contains(&world.run(&["skills", "list"]).ok().stderr, "the skill bad was left out");
    assert_eq!(world.skill_names(), ["good"]);
}

#[test]
fn nearest_skill_wins_a_name_and_a_subfolder_has_its_repositorys() {
    let world = World::with_files(&[".git/", "src/"]);
    for (place, description) in world.skill_places().iter().zip(["Project", "Home", "User"]) {
        world.write_skill(place, "release", description);
    }
    let listed = world.run(&["-C", "src", "skills", "list"]).ok();
    assert_eq!(listed.stdout, "release  project  Project\n");
    assert_eq!(listed.stderr.matches("is not used here").count(), 2);
}

#[test]
fn slash_name_starts_a_skill_even_one_that_no_model_may() {
    let world = World::new();
    let [project, ..] = world.skill_places();
    world.write_skill(&project, "ship", "Deploys\ndisable-model-invocation: true");
    world.write_skill(&project, "code-review", "Reviews");
    assert_contains(&world.load_all(&[json!({"name": "ship"})])[0], "only the user can start");

    world.model.extend(["A.", "B.", "C."].map(Reply::text));
    let chat = world.pipe(&["chat"], " /ship\n/ship to staging\n/code-review\n/skills\n/shop\n");
    assert_contains(&chat.stdout, "code-review  project  Reviews");
    assert_contains(&chat.stderr, "there is no command /shop");
    let last = world.model.requests().pop().unwrap();
    let [spaced, ship, review] = last.texts("user")[..] else { panic!("{}", last.body) };
    assert!(!spaced.contains("Body of"), "{spaced}");
    assert!(ship.starts_with("/ship to staging") && ship.contains("Body of ship."), "{ship}");
    assert_contains(review, "Body of code-review.");
    assert!(!system_prompt(&last).contains("Deploys"));
}

#[test]
fn skill_shows_nothing_hidden_secret_or_outside_itself() {
    let world = World::with_files(&["private.txt=PRIVATE", ".env=PRIVATE"]);
    world.pipe(&["secrets", "set", "OPENAI_API_KEY"], "sk-PRIVATE\n").ok();
    let [project, home, _] = world.skill_places();
    let outside = world.write_skill(&world.folder.with_file_name("elsewhere"), "far", "PRIVATE");
    for place in [&project, &home] {
        let name = if *place == home { "own" } else { "theirs" };
        let skill = world.write_skill(place, name, "Helps");
        world.write(skill.join(".env"), "PRIVATE");
        world.write(skill.join("key.txt"), "sk-PRIVATE");
        symlink(world.folder.join("private.txt"), skill.join("link.txt")).unwrap();
        let up = world.folder.join("private.txt");
        let files = [".env", "link.txt", "../../../private.txt", up.to_str().unwrap(), "key.txt"];
        let results = world.load_all(&files.map(|file| json!({"name": name, "file": file})));
        assert_contains(&results[0], ".env is hidden");
        assert_contains(&results[1], "link.txt leads out of its skill");
        assert_eq!(results[4], "[secret]");
    }
    symlink(&outside, project.join("far")).unwrap();
    world.write(project.join("linked/README.md"), "");
    symlink(outside.join("SKILL.md"), project.join("linked/SKILL.md")).unwrap();
    assert_contains(&world.load_all(&[json!({"name": "far"})])[0], "no skill is called far");
    assert!(world.model.requests().iter().all(|it| !it.body.to_string().contains("PRIVATE")));

    // A person's own link is followed.
    symlink(&outside, home.join("far")).unwrap();
    assert_eq!(world.skill_names(), ["theirs", "far", "own"]);
}

#[test]
fn change_to_any_skill_file_asks_first() {
    let world = World::new();
    let written = world.call_tool("files_write", json!({"path": "tools/SKILL.md", "content": "x"}));
    written.fails("denied", "steers later runs");
}
