//! The rules of `docs/architecture.md`, held against Cargo's own view of the crates.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;

use crate::devkit::workshop::repository;

struct Crate {
    /// The crate's folder, under `host/`.
    folder: String,
    /// What the product links, ours without `agentos-`. Tests' dependencies are left out.
    dependencies: Vec<String>,
}

static CRATES: LazyLock<BTreeMap<String, Crate>> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version", "1"]);
    let output = cargo.current_dir(repository()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let host = format!("{}/host/", metadata["workspace_root"].as_str().unwrap());
    let name = |package: &Value| package["name"].as_str().unwrap().replace("agentos-", "");
    let read = |package: &Value| {
        let folder =
            package["manifest_path"].as_str()?.strip_prefix(&host)?.strip_suffix("/Cargo.toml")?;
        let linked = package["dependencies"].as_array()?.iter().filter(|it| it["kind"].is_null());
        Some((
            name(package),
            Crate { folder: folder.into(), dependencies: linked.map(name).collect() },
        ))
    };
    metadata["packages"].as_array().unwrap().iter().filter_map(read).collect()
});

/// Returns all that a crate depends on, directly or through our other crates.
fn reach(name: &str) -> BTreeSet<&'static str> {
    let direct = CRATES[name].dependencies.iter().map(String::as_str);
    let indirect = direct.clone().filter(|it| CRATES.contains_key(*it)).flat_map(reach);
    direct.chain(indirect).collect()
}

/// Returns our crates that depend on this one directly.
fn dependents(name: &str) -> Vec<&'static str> {
    let users = CRATES.iter().filter(|(_, user)| user.dependencies.iter().any(|it| it == name));
    users.map(|(name, _)| name.as_str()).collect()
}

#[test]
fn only_the_runtime_names_a_service_but_for_the_server() {
    let services = CRATES.iter().filter(|(_, it)| it.folder.starts_with("services/"));
    let users: Vec<_> = services.map(|(name, _)| (name.as_str(), dependents(name))).collect();
    let expected = ["agents", "events", "models", "orchestrator", "server", "voice", "workspace"]
        .map(|name| (name, vec![if name == "server" { "agentos" } else { "runtime" }]));
    assert_eq!(users, expected);
    assert_eq!(dependents("runtime"), ["agentos", "devkit"]);
}

#[test]
fn only_the_crates_that_run_plugins_link_wasmtime() {
    assert_eq!(dependents("wasmtime"), ["sandbox"]);
    let linking: Vec<_> = CRATES.keys().filter(|name| reach(name).contains("wasmtime")).collect();
    assert_eq!(
        linking,
        ["agentos", "devkit", "events", "orchestrator", "registry", "runtime", "sandbox"]
    );
}

#[test]
fn libraries_know_neither_the_home_nor_the_bus() {
    for name in
        ["audio", "inference", "network", "os", "overlay", "protocol", "sandbox", "storage", "text"]
    {
        let known = reach(name);
        assert!(!known.contains("home") && !known.contains("bus"), "{name}: {known:?}");
    }
}

#[test]
fn protocol_depends_on_no_crate_of_ours_and_on_no_async_runtime() {
    let known = reach("protocol");
    assert!(known.iter().all(|name| !CRATES.contains_key(*name) && *name != "tokio"), "{known:?}");
}

#[test]
fn architecture_page_has_every_crate_and_none_depends_on_a_row_above_its_own() {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows: Vec<_> = page.split("```").nth(1).unwrap().lines().skip(1).collect();
    let row_of = |Crate { folder, .. }: &Crate| {
        let name = folder.rsplit('/').next().unwrap();
        let row = rows.iter().position(|row| row.split_whitespace().any(|word| word == name));
        row.unwrap_or_else(|| panic!("{name} is not in the diagram"))
    };
    for (name, user) in CRATES.iter() {
        assert!(
            page.contains(&format!("| `host/{}` |", user.folder)),
            "{name} is not in the table"
        );
        for used in user.dependencies.iter().filter_map(|it| CRATES.get(it)) {
            assert!(row_of(used) >= row_of(user), "{name} depends on {}", used.folder);
        }
    }
}
