//! The CNCF's layout for WebAssembly: a config that lists imports and exports, and one layer.

use std::collections::BTreeMap;

use agentos_protocol::{Code, Failure};
use bytes::Bytes;
use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use crate::{
    ContentDigest, Repository,
    client::excerpt,
    is_version,
    manifest::{Descriptor, MANIFEST_TYPE, Manifest},
};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// What tools wrote before the layout was agreed.
const EARLIER_LAYER_TYPES: [&str; 2] = [
    "application/vnd.wasm.content.layer.v1+wasm",
    "application/vnd.module.wasm.content.layer.v1+wasm",
];

/// A component or a module, with what a registry shows of it.
pub struct Artifact {
    /// The contents of the file.
    pub wasm: Vec<u8>,
    /// The name of the file that `oras pull` writes.
    pub file_name: String,
    /// The version, which may be empty.
    pub version: String,
    /// One line on what it does, which may be empty.
    pub description: String,
}

fn wasm_layer(manifest: &Manifest) -> Result<&Descriptor, Failure> {
    let is_wasm = |layer: &&Descriptor| {
        layer.media_type == LAYER_TYPE || EARLIER_LAYER_TYPES.contains(&layer.media_type.as_str())
    };
    let types: Vec<_> = manifest.layers().iter().map(|it| it.media_type.as_str()).collect();
    let found = match manifest.layers().iter().filter(is_wasm).collect::<Vec<_>>()[..] {
        [layer] => return Ok(layer),
        [] if !manifest.manifests().is_empty() => "it is an index of other artifacts".into(),
        [] if types.is_empty() => "it has no layers".into(),
        [] => format!("its layers are {}", excerpt(&types.join(", "))),
        ref several => format!("it has {} WebAssembly layers", several.len()),
    };
    Err(Failure::failed(format!("it is not a WebAssembly artifact: {found}"))
        .hint(format!("A plugin has one layer of the type {LAYER_TYPE}.")))
}

/// Returns the names that a component imports and exports, without those of its inner parts.
fn world(wasm: &[u8]) -> wasmparser::Result<Value> {
    let mut imports = Vec::new();
    let mut exports = Vec::new();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(json!({"exports": exports, "imports": imports}))
}

fn config(wasm: &[u8], layer: &Descriptor) -> Result<Value, Failure> {
    let mut config = json!({
        "created": jiff::Timestamp::now(),
        "architecture": "wasm",
        "os": if Parser::is_component(wasm) { "wasip2" } else { "wasip1" },
        "layerDigests": [layer.digest],
    });
    if Parser::is_component(wasm) {
        config["component"] = world(wasm).map_err(Failure::failed)?;
    }
    Ok(config)
}

impl Repository {
    /// Downloads the WebAssembly of the artifact that has this digest.
    pub async fn pull(&mut self, digest: ContentDigest, limit: u64) -> Result<Vec<u8>, Failure> {
        let (manifest, _) = self.required_manifest(&digest.to_string()).await?;
        self.blob(wasm_layer(&manifest)?, limit, "the layer").await
    }

    /// Uploads an artifact, and returns its digest. A tag that has the same file is left as it is,
    /// with its signatures. One that is a version and has another file moves only with `replace`.
    pub async fn push(
        &mut self,
        tag: &str,
        artifact: Artifact,
        replace: bool,
    ) -> Result<ContentDigest, Failure> {
        let Artifact { wasm, file_name, version, description } = artifact;
        let mut layer = Descriptor::of(LAYER_TYPE, &wasm);
        layer.annotations.insert("org.opencontainers.image.title".into(), file_name);
        // Some registries refuse to say anything of a repository that is not there yet.
        let existing = match self.manifest(tag).await {
            Err(failure) if failure.code == Code::DENIED => None,
            existing => existing?,
        };
        match existing {
            Some((old, digest)) if wasm_layer(&old).is_ok_and(|it| it.digest == layer.digest) => {
                return Ok(digest);
            }
            Some(_) if is_version(tag) && !replace => {
                return Err(Failure::new(Code::CONFLICT, format!("{tag} is already another build"))
                    .hint("Raise the version. --replace moves the tag, but whoever has installed it will refuse that."));
            }
            _ => {}
        }
        let config_bytes = Bytes::from(config(&wasm, &layer)?.to_string());
        let config = Descriptor::of(CONFIG_TYPE, &config_bytes);
        self.put_blob(&layer, wasm.into()).await?;
        self.put_blob(&config, config_bytes).await?;
        let annotations: BTreeMap<_, _> = [("version", version), ("description", description)]
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (format!("org.opencontainers.image.{key}"), value))
            .collect();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": config,
            "layers": [layer],
            "annotations": annotations,
        });
        let manifest = Bytes::from(manifest.to_string());
        self.put_manifest(tag, manifest.clone()).await?;
        Ok(ContentDigest::of(&manifest))
    }
}
