//! Docker's stored logins.

use std::{fs, os::unix::fs::PermissionsExt};

use data_encoding::BASE64;
use serde_json::json;

use super::{mock_registry::MockRegistry, publish};
use crate::support::{Running, Web, World};

#[test]
fn login_comes_from_the_file_or_a_helper_and_reaches_no_other_host() {
    let world = World::new();
    let registry = MockRegistry::start();
    let address = registry.address(":1.0.0");
    let install = ["plugins", "install", &address, "--replace"];
    let store = |login: &str| {
        let auths = json!({format!("https://{}/v1/", registry.host): {"auth": BASE64.encode(login.as_bytes())}});
        world.write("../.docker/config.json", json!({"auths": auths}).to_string());
    };
    registry.state().login = Some(format!("Basic {}", BASE64.encode(b"ann:open:sesame")));

    let refused = world.run(&install).fails("No login is stored");
    assert!(refused.stderr.contains("401") && !refused.stderr.contains('\x1b'), "{refused:?}");
    store("ann:wrong");
    world.run(&install).fails("It refused the stored login");
    store("ann:open:sesame");
    publish(&world, &address, 0);

    let reply = json!({"Username": "ann", "Secret": "open:sesame"});
    let script = format!(
        "#!/bin/sh\nread -r host\n[ \"$1 $host\" = 'get {}' ] && echo '{reply}'\n",
        registry.host
    );
    world.write("docker-credential-test", script);
    fs::set_permissions(
        world.folder.join("docker-credential-test"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    store("ann:wrong");
    world.write(
        "elsewhere/config.json",
        json!({"credHelpers": {&registry.host: "test"}}).to_string(),
    );
    let with_helper = |path: &str| {
        let mut command = world.command(&install);
        command.env("DOCKER_CONFIG", "elsewhere").env("PATH", world.folder.join(path));
        Running::start(command).finish()
    };
    with_helper("nowhere").fails("docker-credential-test gave no login");
    with_helper("").ok();

    let storage = Web::start();
    registry.state().blob_host = Some(storage.host.clone());
    with_helper("").fails("the layer");
    let requests = storage.requests();
    assert!(requests.len() == 1 && !requests[0].contains("authorization"), "{requests:?}");
}
