//! A scripted agent fixes, formats, builds, tests and commits in real projects, with nobody to ask.

use std::process::Command;

use agentos_mock_model::Reply;
use serde_json::json;

use super::use_toolchains;
use crate::support::{Output, Running, World, assert_contains};

const STATE: &str =
    "git rev-parse HEAD; git ls-files -s; git status --short; git ls-files | xargs cat";

struct Project {
    files: &'static [(&'static str, &'static str)],
    /// Has `a - b` where it should add.
    source: &'static str,
    format: &'static str,
    test: &'static str,
    /// Part of the source, once it is fixed and formatted.
    formatted: &'static str,
}

const RUST: Project = Project {
    files: &[
        ("Cargo.toml", "[package]\nname = \"sums\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        (".gitignore", "target\n"),
        (
            "src/lib.rs",
            "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n",
        ),
    ],
    source: "src/lib.rs",
    format: "cargo fmt",
    test: "cargo test --offline --lib",
    formatted: "{\n    a + b\n}",
};

fn agentos(world: &World, arguments: &[&str]) -> Output {
    let mut command = world.command(arguments);
    use_toolchains(&mut command);
    Running::start(command).finish()
}

fn unconfined(world: &World, script: &str) -> Output {
    let mut command = Command::new("bash");
    command
        .args(["-c", script])
        .current_dir(&world.folder)
        .env_clear()
        .env("HOME", world.users_home());
    use_toolchains(&mut command);
    Running::start(command).finish()
}

fn turn(world: &World, project: &Project, flags: &[&str]) -> Output {
    let shell = |command: &str| Reply::call("shell_run", json!({"command": command}));
    let edit =
        Reply::call("files_edit", json!({"path": project.source, "old": "a - b", "new": "a+b"}));
    world.model.extend([
        shell(project.test),
        edit,
        shell(project.format),
        shell(project.test),
        shell("git add -A && git commit -qm Fix"),
        Reply::text("Fixed."),
    ]);
    let output = agentos(world, &[&["run", "Fix it"], flags].concat()).ok();
    let requests = world.model.requests();
    let results = requests.iter().rfind(|it| it.results().len() == 5).unwrap().results();
    let statuses = [0, 2, 3, 4].map(|index| results[index].starts_with("Exit status 0"));
    assert_eq!(statuses, [false, true, true, true], "{results:#?}");
    output
}

/// Returns the project after its turn has been undone.
fn check(project: &Project) -> World {
    let world = World::new();
    project.files.iter().for_each(|(name, text)| world.write(name, text));
    world.init_repository();
    let state = world.unconfined(STATE);
    let tree = world.snapshot();
    let preview = turn(&world, project, &["--dry-run"]).stdout;
    assert_eq!(world.snapshot(), tree);

    turn(&world, project, &[]);
    assert_contains(&world.read(project.source), project.formatted);
    assert_eq!(world.unconfined("git status --short; git log --format=%s"), "Fix\nfirst\n");
    let committed = world.unconfined("git rev-parse HEAD^{tree}");
    world.undo();
    assert_eq!(world.unconfined(STATE), state);
    assert_ne!(unconfined(&world, project.test).status, Some(0), "the fix outlived its undo");

    world.write("../patch", preview);
    assert_eq!(
        world.unconfined(
            "git clean -qf && git apply --index ../patch && git write-tree && git reset -q --hard"
        ),
        committed
    );
    world
}

#[test]
fn rust_project_is_fixed_unasked_and_a_second_build_does_nothing() {
    let world = check(&RUST);
    assert_contains(
        &agentos(&world, &["exec", "cargo", "build", "--offline"]).ok().stderr,
        "Compiling",
    );
    let entries = world.history().len();
    assert!(
        !agentos(&world, &["exec", "cargo", "build", "--offline"])
            .ok()
            .stderr
            .contains("Compiling")
    );
    assert_eq!(world.history().len(), entries);
    assert!(!unconfined(&world, "cargo build --offline").ok().stderr.contains("Compiling"));
}

#[test]
#[ignore = "needs Python"]
fn python_project_is_fixed_unasked() {
    check(&Project {
        files: &[
            (".gitignore", "__pycache__\n.venv\n"),
            ("sums.py", "def add(a, b): return a - b\n"),
            (
                "test_sums.py",
                "import unittest, sums\nclass Sums(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(sums.add(2, 3), 5)\n",
            ),
            (
                "format.py",
                "import ast, pathlib\nfile = pathlib.Path('sums.py')\nfile.write_text(ast.unparse(ast.parse(file.read_text())) + '\\n')\n",
            ),
        ],
        source: "sums.py",
        format: ".venv/bin/python format.py",
        test: "python3 -m venv --without-pip .venv && .venv/bin/python -m unittest",
        formatted: ":\n    return a + b\n",
    });
}

#[test]
#[ignore = "needs Node.js"]
fn node_project_is_fixed_unasked() {
    check(&Project {
        files: &[
            (".gitignore", "node_modules\n"),
            (
                "package.json",
                r#"{"name": "sums", "scripts": {"test": "node --test", "format": "spacer sums.js"}, "devDependencies": {"spacer": "file:tools/spacer"}}"#,
            ),
            (
                "tools/spacer/package.json",
                r#"{"name": "spacer", "version": "1.0.0", "bin": "cli.js"}"#,
            ),
            (
                "tools/spacer/cli.js",
                "#!/usr/bin/env node\nconst fs = require('fs'), file = process.argv[2];\nfs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/ ?\\+ ?/g, ' + '));\n",
            ),
            ("sums.js", "exports.add = (a, b) => a - b;\n"),
            (
                "sums.test.js",
                "require('node:test')('adds', () => require('node:assert').equal(require('./sums').add(2, 3), 5));\n",
            ),
        ],
        source: "sums.js",
        format: "npm install --offline --no-audit --install-links && npm run format",
        test: "npm test",
        formatted: "a + b",
    });
}

#[test]
fn readme_opens_with_a_real_transcript() {
    let world = World::new();
    RUST.files.iter().for_each(|(name, text)| world.write(name, text));
    unconfined(&world, "cargo fmt && cargo generate-lockfile --offline").ok();
    world.init_repository();
    let shell = |command: &str| Reply::call("shell_run", json!({"command": command}));
    world.model.extend([
        Reply::call("files_edit", json!({"path": "src/lib.rs", "old": "a - b", "new": "a+b"})),
        shell("cargo fmt"),
        shell("cargo test -q --lib"),
        shell("git commit -qam 'Fix add'"),
        Reply::text("`add` subtracted. It is fixed, tested and committed."),
    ]);
    let turn = agentos(&world, &["run", "fix the failing test, and commit"]).ok();
    let printed = [turn.stderr, turn.stdout, world.undo().stdout].concat();

    let readme =
        std::fs::read_to_string(crate::devkit::workshop::repository().join("README.md")).unwrap();
    let transcript = readme.split("```").nth(1).unwrap().strip_prefix("text\n").unwrap();
    let mut rest = &printed[..];
    for line in transcript.lines().filter(|line| !line.starts_with('$')) {
        let start = line.split('…').next().unwrap();
        rest = rest.split_once(start).unwrap_or_else(|| panic!("no {line:?} in:\n{printed}")).1;
    }
}
