//! A crate outside the workspace builds against the library's last commit, from a git URL.
//!
//! Cargo reuses a dependency only if its features, its profile and all below it are the same. So the
//! crate also names what the workspace does, and shares its lock file, profiles and target folder.
//! That could hide a feature which the library needs and does not ask for. With
//! `AGENTOS_TEST_FROM_SCRATCH=1`, it shares only the lock file, and compiles everything.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::Path,
    process::Command,
};

use serde_json::{Value, json};

use super::examples::{EMBEDDING_OUTPUT, run_program};
use crate::{
    devkit::workshop::{kept, repository},
    support::World,
};

const OWN_DEPENDENCIES: &str = r#"
schemars = "1"
serde = { version = "1", features = ["derive"] }
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
"#;

/// Returns what the command printed to its standard output, and to its standard error.
fn run(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap();
    let printed = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{command:?}\n{}", printed[1]);
    printed
}

fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments.split(' ')).current_dir(folder);
    // Some build scripts run again if they see these change, and they are set for this test alone.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars().filter(|(name, _)| is_ours(name) || name == "OUT_DIR") {
        cargo.env_remove(name);
    }
    cargo
}

/// Returns the URL of a repository with the files of `HEAD`. The URL is the same in every checkout,
/// so that a build replaces the one before it in the target folder.
fn publish_head() -> String {
    let copy = kept("library-repository");
    let script = r#"rm -rf "$1" && mkdir -p "$1" && git archive HEAD | tar -x -C "$1" && cd "$1" &&
        git init -q -b main && git add -Af && git commit -qm HEAD"#;
    let mut git = Command::new("sh");
    git.args(["-ec", script, "sh"]).arg(&copy).current_dir(repository());
    git.env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        let values =
            [("NAME", "Test"), ("EMAIL", "test@example.com"), ("DATE", "1700000000 +0000")];
        git.envs(values.map(|(key, value)| (format!("GIT_{role}_{key}"), value)));
    }
    run(&mut git);
    format!("file://{}", copy.canonicalize().unwrap().display())
}

/// Returns the tables that ask for all that the workspace's crates ask of a registry.
fn workspace_dependencies() -> String {
    let [metadata, _] = run(&mut cargo(&repository(), "metadata --no-deps --format-version 1"));
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    let mut tables = BTreeMap::<_, (&Value, BTreeSet<&str>, bool)>::new();
    for wanted in packages.flat_map(|package| package["dependencies"].as_array().unwrap()) {
        if wanted["source"].is_null() || wanted["optional"] == true {
            continue;
        }
        let target = wanted["target"].as_str().map(|it| format!("target.'{it}'."));
        let kind = if wanted["kind"] == "build" { "build-" } else { "" };
        let table = format!("{}{kind}dependencies.{}", target.unwrap_or_default(), wanted["name"]);
        let (_, features, defaults) =
            tables.entry(table).or_insert((&wanted["req"], BTreeSet::new(), false));
        features.extend(wanted["features"].as_array().unwrap().iter().flat_map(Value::as_str));
        *defaults |= wanted["uses_default_features"] == true;
    }
    let tables = tables.iter().map(|(table, (version, features, defaults))| {
        let features = json!(features);
        format!(
            "[{table}]\nversion = {version}\nfeatures = {features}\ndefault-features = {defaults}\n"
        )
    });
    tables.collect()
}

#[test]
#[ignore = "builds the library again: make test-full"]
fn builds_from_git_with_no_default_features_and_runs_a_call_and_an_undo() {
    let world = World::new();
    let project = world.folder.with_file_name("embedder");
    let url = publish_head();
    let head = format!(
        "[package]\nname = \"embedder\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[dependencies]\n\
        agentos-runtime = {{ git = \"{url}\", default-features = false }}\n"
    );
    let copy = |from, to| world.write(project.join(to), fs::read(repository().join(from)).unwrap());
    copy("examples/embedding.rs", "src/main.rs");
    copy("Cargo.lock", "Cargo.lock");
    world.write(project.join("Cargo.toml"), format!("{head}{OWN_DEPENDENCIES}"));

    let [tree, _] = run(&mut cargo(&project, "tree --prefix none --format {p}[{f}]"));
    let line = |name: &str| tree.lines().find(|line| line.starts_with(&format!("{name} v")));
    assert!(line("agentos-runtime").is_some_and(|it| it.contains(&url) && it.ends_with("[]")));
    for heavy in ["agentos-inference", "candle-core", "cpal", "agentos-server", "clap"] {
        assert_eq!(line(heavy), None);
    }

    let from_scratch = env::var_os("AGENTOS_TEST_FROM_SCRATCH").is_some();
    let target = if from_scratch {
        project.join("target")
    } else {
        let workspace = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
        let unoptimised = ["embedder", "agentos-audio", "agentos-images", "agentos-lookalike"]
            .map(|name| format!("[profile.dev.package.{name}]\nopt-level = 0\n"))
            .concat();
        let profiles = &workspace[workspace.find("[profile.").unwrap()..];
        world.write(
            project.join("Cargo.toml"),
            [&head, &workspace_dependencies(), profiles, &unoptimised].concat(),
        );
        copy("Cargo.lock", "Cargo.lock");
        Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap().to_owned()
    };
    let [_, log] = run(cargo(&project, "build --target-dir").arg(&target));
    let compiled: Vec<_> = log.lines().filter(|line| line.contains("Compiling")).collect();
    println!("{} crates were compiled:\n{}", compiled.len(), compiled.join("\n"));
    assert_eq!(run_program(&world, &target.join("debug/embedder"), &[]), EMBEDDING_OUTPUT);
    assert!(!world.exists("notes.txt"));
}
