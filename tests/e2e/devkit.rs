//! `plugins new`, `build` and `dev`.

mod guards;
pub(crate) mod workshop;

use std::fs;

use agentos_mock_model::Reply;
use serde_json::json;
use workshop::{Workshop, in_each_language, sources};

use crate::support::assert_contains;

in_each_language!(new_and_dev_leave_a_tool_answering_in_a_running_chat);

fn new_and_dev_leave_a_tool_answering_in_a_running_chat(language: &str) {
    let workshop = Workshop::new();
    let world = &workshop.world;
    let mut chat = world.idle_chat();
    // Gives the tools that the model was offered.
    let mut ask = |text: &str| {
        let done = format!("Done with {text}.");
        world
            .model
            .extend([Reply::call("my-tool_echo", json!({"text": text})), Reply::text(&done)]);
        chat.send("say it\n");
        chat.wait_for(&done);
        let request = world.model.requests().pop().unwrap();
        assert_eq!(request.results().pop(), Some(text));
        request.body["tools"].to_string()
    };

    let created = workshop.run("", &format!("agentos plugins new my-tool --lang {language}"), "");
    let created = created.ok().stdout;
    let advice = |label| created.split_once(label).unwrap().1.lines().next().unwrap();
    let tested = workshop.run("", advice("To run its test: "), "").ok();
    let report = tested.stdout + &tested.stderr;
    assert!(["1 passed", "Ran 1 test", "pass 1"].iter().any(|it| report.contains(it)), "{report}");
    let mut dev = workshop.develop("", advice("rebuild on save: "));
    assert_contains(&ask("first"), "Say the text back.");

    let project = world.folder.join("my-tool");
    let mut files = sources(&project).into_iter().map(|path| project.join(path));
    let file = files.find(|path| world.read(path).contains("Say the text back.")).unwrap();
    let source = world.read(&file);
    let printed = dev.save(&file, &format!("{source}\n)))\n"));
    assert_contains(&printed, file.file_name().unwrap().to_str().unwrap());
    assert_contains(&printed, "Nothing was replaced");
    assert_contains(&ask("second"), "Say the text back.");

    let printed = dev.save(&file, &source.replace("Say the text back.", "Repeat it."));
    assert_contains(&printed, "Reloaded my-tool");
    assert_contains(&ask("third"), "Repeat it.");

    assert_eq!(dev.interrupt(), Some(0));
    assert_eq!(world.call_tool("my-tool_echo", json!({"text": "still"})).text(), "still");
}

const ORDINARY_PYTHON: &str = r#"
from agentos import Plugin
import random

plugin = Plugin()

@plugin.tool(effect="read")
def sample() -> list[str]:
    """Do what ordinary code does."""
    import fractions, tempfile
    print("printed")
    with tempfile.TemporaryFile("w+") as file:
        file.write(str(fractions.Fraction(2, 4)))
        file.seek(0)
        return [file.read(), str(random.random())]
"#;

#[test]
#[ignore = "builds with a real toolchain: make test-full"]
fn python_imports_late_prints_uses_temporary_files_and_does_not_repeat_random_numbers() {
    let workshop = Workshop::new();
    let world = &workshop.world;
    workshop.run("", "agentos plugins new plain --lang python", "").ok();
    world.write("plain/plugin.py", ORDINARY_PYTHON);
    let check = |fraction: &str| {
        let [first, second] = [(); 2].map(|()| {
            let output = world.run(&["call", "plain_sample"]).ok();
            assert_contains(&output.stderr, "printed");
            serde_json::from_str::<[String; 2]>(&output.stdout).unwrap()
        });
        assert_eq!([&first[0], &second[0]], [fraction; 2]);
        assert_ne!(first[1], second[1]);
    };
    workshop
        .run("", "agentos plugins build plain && agentos plugins install plain/plain.wasm", "")
        .ok();
    check("1/2");

    // Its builds share one interpreter, and differ only in the sources that follow it.
    let mut dev = workshop.develop("", "agentos plugins dev plain");
    check("1/2");
    let edited = ORDINARY_PYTHON.replace("Fraction(2, 4)", "Fraction(2, 6)");
    assert_contains(&dev.save(&world.folder.join("plain/plugin.py"), &edited), "Reloaded plain");
    check("1/3");

    let good = fs::read(world.folder.join("plain/plain.wasm")).unwrap();
    let printed = dev.save(&world.folder.join("plain/plugin.py"), &format!("{edited}nope\n"));
    assert_contains(&printed, "NameError");
    assert!(fs::read(world.folder.join("plain/plain.wasm")).unwrap() == good);

    // Only a full build has files for top-level code, even for code that would go on without them.
    let reading = "import contextlib\nparts = 1\nwith contextlib.suppress(OSError):\n    \
        parts = open(__file__).read().count('Fraction' + '(') * 8\n";
    let edited = ORDINARY_PYTHON.replace("Fraction(2, 4)", "Fraction(2, parts)") + reading;
    assert_contains(&dev.save(&world.folder.join("plain/plugin.py"), &edited), "Reloaded plain");
    check("1/4");
}
