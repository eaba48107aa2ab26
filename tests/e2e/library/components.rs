//! Components that a program adds get the grants that it names, and no others.

use std::fs;

use agentos_runtime::{Code, Component, Failure, Runtime, json};

use crate::support::{World, assert_contains, fixture, hosted::shared_cache, with_marker};

async fn start(world: &World, component: Component) -> Result<Runtime, Failure> {
    let builder = Runtime::builder().folder(&world.folder).home(&world.home).cache(shared_cache());
    builder.component(component).start().await
}

#[tokio::test]
async fn component_has_only_the_grants_of_this_run() {
    let world = World::new();
    let append = json!({"path": "a.txt", "line": "one", "millis": 0});
    let steady = || Component::file(fixture("steady"));
    for (component, is_allowed) in
        [(steady(), false), (steady().allow_write("."), true), (steady().allow_read("."), false)]
    {
        let runtime = start(&world, component).await.unwrap();
        let refusal = runtime.call("steady_append", append.clone()).await.err();
        assert_eq!(refusal.map(|it| it.code), (!is_allowed).then_some(Code::DENIED));
        runtime.stop().await;
    }
    assert_eq!(world.read("a.txt"), "one\n");
}

#[tokio::test]
async fn another_sources_plugin_is_replaced_only_on_request() {
    let world = World::new();
    world.install("steady", &[]);
    let other = Component::bytes("steady", with_marker(&fs::read(fixture("steady")).unwrap(), 1));
    let failure = start(&world, other.clone()).await.err().unwrap();
    assert_contains(&failure.message, "another plugin is called steady");
    let runtime = start(&world, other.replace().setting("unit", "kg")).await.unwrap();
    let about = runtime.call("steady_about", json!({})).await.unwrap();
    assert_eq!(about.text(), r#"build-000001 {"unit":"kg"}"#);
    runtime.stop().await;

    let next = Component::bytes("steady", with_marker(&fs::read(fixture("steady")).unwrap(), 2));
    let runtime = start(&world, next.export("about")).await.unwrap();
    assert_eq!(runtime.call("steady_about", json!({})).await.unwrap().text(), "build-000002 {}");
    let tools = runtime.tools().await.unwrap();
    assert_eq!(tools.iter().filter(|it| it.name.as_str().starts_with("steady_")).count(), 1);
}

#[tokio::test]
async fn users_own_grants_are_never_changed() {
    let world = World::new();
    world.install("steady", &["--allow-read", "."]);
    let configs = || {
        ["steady", "files"]
            .map(|it| world.read(world.home.join(format!("plugins/{it}/config.yaml"))))
    };
    let before = configs();
    for component in [Component::file(fixture("steady")), Component::bundled("files")] {
        assert!(start(&world, component.allow_write("/")).await.is_err());
    }
    assert_eq!(configs(), before);
}

#[tokio::test]
async fn one_bundled_plugin_comes_alone() {
    let world = World::new();
    let failure = start(&world, Component::bundled("abacus")).await.err().unwrap();
    assert_contains(&failure.message, "There are: calculator, files");
    let runtime = start(&world, Component::bundled("calculator")).await.unwrap();
    let tools = runtime.tools().await.unwrap();
    assert!(tools.iter().all(|tool| tool.name.as_str().starts_with("calculator_")));
    let sum = runtime.call("calculator_eval", json!({"expression": "6*7"})).await.unwrap();
    assert_contains(&sum.text(), "42");
}
