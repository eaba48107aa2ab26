//! The builds of a plugin that are known to load: the one in use, and the one before it.
//!
//! They are copies, so a broken or half-written `plugin.wasm` leaves every process something to run.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agentos_protocol::{
    Failure, manifest::Manifest, plugin_management::MAX_PLUGIN_BYTES, tool::text_of,
};
use agentos_sandbox::{CallContext, Digest, GuestExport, NoCapabilities, Program, World};
use agentos_storage::files::{self, FileStamp, PathContext};
use agentos_text as text;
use serde::{Deserialize, Serialize};

use crate::{Registry, manifest, plugin_folder::PluginFolder};

/// `describe` only returns a constant, but an interpreter may have to start first.
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);

const REJECTED_FILE: &str = "rejected.json";
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The facts about a build that are known without loading it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Build {
    pub(crate) digest: Digest,
    pub(crate) world: World,
    /// `None` for a plain program.
    pub(crate) manifest: Option<Manifest>,
    pub(crate) imports_http: bool,
}

/// Saves reading and hashing the plugin at each start. It is rebuilt if it is missing.
#[derive(Serialize, Deserialize)]
struct BuildIndex {
    /// The stamp of the plugin's file, when it last held this build.
    stamp: Option<FileStamp>,
    build: Build,
}

/// Saves every process from compiling a bad file again. A later release may be able to load it.
#[derive(Serialize, Deserialize)]
struct RejectedBuild {
    stamp: Option<FileStamp>,
    release: String,
    problem: Failure,
}

pub(crate) fn too_large() -> Failure {
    Failure::failed(format!(
        "it is over the limit of {} for a plugin",
        text::size(MAX_PLUGIN_BYTES)
    ))
}

pub(crate) fn read_plugin(path: &Path) -> Result<Vec<u8>, Failure> {
    let metadata = fs::metadata(path).path_context("read", path)?;
    if !metadata.is_file() {
        return Err(Failure::failed("it is not a file").hint(
            "Give the path of a .wasm file. `agentos plugins build DIR` makes one from a project.",
        ));
    } else if metadata.len() > MAX_PLUGIN_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    fs::File::open(path)
        .and_then(|file| file.take(MAX_PLUGIN_BYTES).read_to_end(&mut bytes))
        .path_context("read", path)?;
    Ok(bytes)
}

impl PluginFolder {
    pub(crate) fn current_build(&self) -> PathBuf {
        self.builds().join("current.wasm")
    }

    pub(crate) fn previous_build(&self) -> PathBuf {
        self.builds().join("previous.wasm")
    }

    fn index_file(&self) -> PathBuf {
        self.builds().join("index.json")
    }

    fn index(&self) -> Option<BuildIndex> {
        serde_json::from_slice(&fs::read(self.index_file()).ok()?).ok()
    }

    pub(crate) fn known_problem(&self, stamp: Option<FileStamp>) -> Option<Failure> {
        let rejection: RejectedBuild =
            serde_json::from_slice(&fs::read(self.builds().join(REJECTED_FILE)).ok()?).ok()?;
        (rejection.stamp == stamp && rejection.release == RELEASE).then_some(rejection.problem)
    }

    /// Remembers a rejected build. Failing to do so costs only time.
    pub(crate) fn record_problem(&self, stamp: Option<FileStamp>, problem: &Failure) {
        let rejection = RejectedBuild { stamp, release: RELEASE.into(), problem: problem.clone() };
        serde_json::to_vec(&rejection)
            .map(|json| files::write(&self.builds().join(REJECTED_FILE), &json))
            .ok();
    }

    /// Returns the build in use, whatever the plugin's file holds now.
    pub(crate) fn indexed(&self) -> Option<Build> {
        self.index().map(|index| index.build)
    }

    /// Returns the build that the plugin's file holds, if the file has not changed since it was
    /// read.
    pub(crate) fn indexed_at(&self, stamp: Option<FileStamp>) -> Option<Build> {
        self.index().filter(|index| index.stamp == stamp).map(|index| index.build)
    }
}

impl Registry {
    /// Compiles a file and asks for its manifest. A failure says what is wrong with "it".
    pub(crate) fn validate(&self, bytes: &[u8]) -> Result<(Build, Program), Failure> {
        let digest = self.digest_of(bytes);
        let program = self.sandbox()?.compile(bytes, digest)?;
        let manifest = match program.world() {
            World::Program => Ok(None),
            World::Component => derive_manifest(&program, bytes).map(Some),
            World::Function | World::Service => describe(&program).map(Some),
        };
        let manifest = manifest.inspect_err(|_| self.evict_compiled(digest))?;
        Ok((
            Build {
                digest,
                world: program.world(),
                manifest,
                imports_http: program.imports_http(),
            },
            program,
        ))
    }

    /// Makes a validated build the one in use. Call it with the plugin's lock.
    pub(crate) fn activate_build(
        &self,
        folder: &PluginFolder,
        bytes: &[u8],
        build: &Build,
        stamp: Option<FileStamp>,
    ) -> Result<(), Failure> {
        let current = folder.current_build();
        let previous = folder.previous_build();
        files::remove(&folder.builds().join(REJECTED_FILE))?;
        let in_use = fs::read(&current).ok();
        if in_use.as_deref() != Some(bytes) {
            if let Some(in_use) = in_use {
                // Keeping its compiled form would save only a rollback's time.
                self.evict_compiled(Digest::of(&in_use));
                fs::rename(&current, &previous).path_context("write", &previous)?;
            }
            files::write(&current, bytes)?;
        }
        let index = serde_json::to_vec(&BuildIndex { stamp, build: build.clone() })
            .map_err(Failure::failed)?;
        files::write(&folder.index_file(), &index)
    }

    pub(crate) fn evict_compiled(&self, digest: Digest) {
        let bundled =
            self.bundle.plugins.iter().any(|bundled| bundled.sha256 == digest.to_string());
        if let Some(sandbox) = self.sandbox().ok().filter(|_| !bundled) {
            sandbox.evict_compiled(digest);
        }
    }
}

/// A component has no name of its own, so the one that it is installed under replaces this.
fn derive_manifest(program: &Program, bytes: &[u8]) -> Result<Manifest, Failure> {
    manifest::check_derived(program.derive_manifest("component".parse()?, bytes)?)
}

fn describe(program: &Program) -> Result<Manifest, Failure> {
    let call = CallContext {
        files: None,
        host: Arc::new(NoCapabilities),
        cancellation: Default::default(),
        time: DESCRIBE_TIMEOUT,
    };
    let described = program.instance().call(GuestExport::Describe, call).result;
    let json = described
        .map_err(|failure| Failure::failed(format!("asked for its manifest, {failure}")))?;
    let manifest = manifest::parse(&text_of(&json))?;
    manifest::check_schemas(&manifest)?;
    Ok(manifest)
}
