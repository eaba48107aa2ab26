//! Against Docker's registry, `oras` and `cosign`.

use std::{env, fs, net::TcpStream, os::unix::fs::FileExt, path::PathBuf, process::Command};

use data_encoding::BASE64;
use serde_json::{Value, json};

use super::{build_in_use, inspect, publish, write_build};
use crate::support::{Output, Running, World, assert_contains, eventually};

/// The user `ann`, with the password `opensesame`.
const PASSWORDS: &str = "ann:$2b$04$abcdefghijklmnopqrstuuFuhxWRTXIsURoluSTZ1N4tYaWGn9oOi\n";

/// A registry that wants a login, which the world has.
struct Peers {
    world: World,
    host: String,
    _registry: Running,
}

impl Peers {
    fn start() -> Self {
        let world = World::new();
        let host =
            std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let config = json!({
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": true}},
            "storage": {"filesystem": {"rootdirectory": world.folder.join("store")}},
            "http": {"addr": host},
            "auth": {"htpasswd": {"realm": "test", "path": world.folder.join("passwords")}},
        });
        world.write("passwords", PASSWORDS);
        world.write("registry.yml", config.to_string());
        let mut registry = Command::new("docker-registry");
        registry.arg("serve").arg(world.folder.join("registry.yml"));
        let peers = Self { _registry: Running::start(registry), world, host };
        eventually(|| TcpStream::connect(&peers.host).is_ok());
        peers.run("oras", &format!("login --plain-http -u ann -p opensesame {}", peers.host)).ok();
        peers
    }

    fn run(&self, program: &str, arguments: &str) -> Output {
        let peers = env::var_os("AGENTOS_TEST_PEERS")
            .expect("AGENTOS_TEST_PEERS is not set: run `make test-full`");
        let mut command = Command::new(PathBuf::from(peers).join("oci/bin").join(program));
        command.args(arguments.split(' ')).current_dir(&self.world.folder).env_clear();
        command.env("HOME", self.world.folder.parent().unwrap()).env("COSIGN_PASSWORD", "");
        // Whatever tried to leave loopback would end at the registry.
        command.env("HTTPS_PROXY", format!("http://{}", self.host));
        Running::start(command).finish()
    }

    fn name(&self, suffix: &str) -> String {
        format!("{}/acme/steady{suffix}", self.host)
    }

    fn address(&self, suffix: &str) -> String {
        format!("oci://{}", self.name(suffix))
    }

    fn install(&self, tag: &str, flags: &[&str]) -> Output {
        self.world.run(&[&["plugins", "install", &self.address(tag), "--replace"], flags].concat())
    }

    fn cosign(&self, command: &str, key: &str, digest: &str) {
        let offline = "--yes --use-signing-config=false --tlog-upload=false";
        self.run(
            "cosign",
            &format!("{command} {offline} --key {key}.key {}", self.name(&format!("@{digest}"))),
        )
        .ok();
    }
}

#[test]
#[ignore = "needs docker-registry and oras: run `make test-full`"]
fn oras_pulls_what_is_published_and_what_it_pushes_installs() {
    let peers = Peers::start();
    let world = &peers.world;
    let digest = publish(world, &peers.address(":1.0.0"), 0);
    assert_eq!(publish(world, &peers.address(":1.0.0"), 0), digest);
    peers.run("oras", &format!("pull --plain-http {}", peers.name(&format!("@{digest}")))).ok();
    let bytes = |file: &str| fs::read(world.folder.join(file)).unwrap();
    assert!(bytes("steady.wasm") == bytes("../outgoing.wasm"));
    let config =
        peers.run("oras", &format!("manifest fetch-config --plain-http {}", peers.name(":1.0.0")));
    let config: Value = serde_json::from_str(&config.ok().stdout).unwrap();
    assert_eq!([&config["architecture"], &config["os"]], ["wasm", "wasip2"]);
    assert_eq!(
        config["layerDigests"],
        json!([format!("sha256:{}", agentos_registry::Digest::of(&bytes("steady.wasm")))])
    );
    assert_contains(&config["component"]["imports"].to_string(), "wasi:filesystem/types@");
    assert_contains(&config["component"]["exports"].to_string(), "agentos:plugin/");

    write_build(world, "theirs.wasm", 1);
    world.write("config.json", "{}");
    let layout =
        "--config config.json:application/vnd.wasm.config.v0+json theirs.wasm:application/wasm";
    peers.run("oras", &format!("push --plain-http {} {layout}", peers.name(":1.1.0"))).ok();
    peers.install(":1.0.0", &[]).ok();
    world.run(&["plugins", "update", "--yes"]).ok();
    assert_eq!(build_in_use(world), 1);
}

#[test]
#[ignore = "needs docker-registry and oras: run `make test-full`"]
fn changed_layer_cut_download_moved_tag_and_401_leave_the_installed_build() {
    let peers = Peers::start();
    let world = &peers.world;
    publish(world, &peers.address(":1.0.0"), 0);
    peers.install(":1.0.0", &[]).ok();
    publish(world, &peers.address(":2.0.0"), 1);
    peers.run("oras", &format!("tag --plain-http {} 1.0.0", peers.name(":2.0.0"))).ok();
    peers.install(":1.0.0", &[]).fails("the tag 1.0.0 has moved");

    let hex =
        agentos_registry::Digest::of(&fs::read(world.folder.join("../outgoing.wasm")).unwrap())
            .to_string();
    let stored = format!("store/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]);
    let layer = fs::File::options().write(true).open(world.folder.join(stored)).unwrap();
    layer.write_all_at(b"changed", 1000).unwrap();
    peers.install(":2.0.0", &[]).fails("the layer has been changed");
    layer.set_len(5000).unwrap();
    peers.install(":2.0.0", &[]).fails("the download of the layer was cut short");

    let wrong = json!({"auths": {&peers.host: {"auth": BASE64.encode(b"ann:guess")}}});
    world.write("../.docker/config.json", wrong.to_string());
    peers.install(":2.0.0", &[]).fails("answered 401 Unauthorized");
    assert_eq!(build_in_use(world), 0);
}

#[test]
#[ignore = "needs docker-registry, oras and cosign: run `make test-full`"]
fn cosign_signatures_verify_in_both_layouts_and_only_for_their_signer_and_build() {
    let peers = Peers::start();
    let world = &peers.world;
    for key in ["ann", "bob"] {
        peers.run("cosign", &format!("generate-key-pair --output-key-prefix {key}")).ok();
    }
    let mut earlier = String::new();
    for (number, sign) in
        [(0, "sign --new-bundle-format=true"), (1, "sign --new-bundle-format=false")]
    {
        let tag = format!(":1.0.{number}");
        earlier = publish(world, &peers.address(&tag), number);
        peers.install(&tag, &["--key", "ann.pub"]).fails("it has no signature");
        peers.cosign(sign, "bob", &earlier);
        peers.install(&tag, &["--key", "ann.pub"]).fails("it was not made with that key");
        let identity = [
            "--certificate-identity",
            "ann@example.com",
            "--certificate-oidc-issuer",
            "https://id.example.com",
        ];
        peers.install(&tag, &identity).fails("it is not signed by ann@example.com");
        peers.cosign(sign, "ann", &earlier);
        // The second time, the signer is the one that was stored.
        peers.install(&tag, if number == 0 { &["--key", "ann.pub"] } else { &[] }).ok();
        assert_eq!(build_in_use(world), number);
    }
    assert_contains(inspect(world, "steady")["signer"].as_str().unwrap(), "the key sha256:");

    let digest = publish(world, &peers.address(":1.0.2"), 2);
    let signature = |digest: &str| format!("{}.sig", digest.replace(':', "-"));
    let source = peers.name(&format!(":{}", signature(&earlier)));
    peers.run("oras", &format!("tag --plain-http {source} {}", signature(&digest))).ok();
    world.write("scan.json", "{}");
    peers.cosign("attest --predicate scan.json --type https://example.com/scan", "ann", &digest);
    let refused = world.run(&["plugins", "update", "--yes"]).fails("it is for another artifact");
    assert_contains(&refused.stderr, "it is an attestation");
    peers.cosign("sign", "bob", &digest);
    peers.install(":1.0.2", &["--key", "bob.pub"]).fails("you named another signer");
    assert_eq!(build_in_use(world), 1);
    world.run(&["plugins", "rollback", "steady"]).ok();
    assert_eq!(build_in_use(world), 0);

    let project = |signer: &str| {
        format!("plugins:\n  theirs:\n    source: {}\n{signer}", peers.address(":1.0.1"))
    };
    world.write("agentos.yaml", project("    signer: {key: ann.pub}\n"));
    world.run(&["project", "accept", "--yes"]).ok();
    world.write("agentos.yaml", project("").replace(":1.0.1", ":1.0.2"));
    world.run(&["project", "accept", "--yes"]).fails("it is not signed by the key");
}
