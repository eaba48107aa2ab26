//! Installing, in two steps, so that a person can look at a plugin before anything is stored.

mod candidate;
mod source;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_home::yaml;
use agentos_oci::{Reference, SCHEME, Signer};
use agentos_protocol::{Code, Failure, PluginName, manifest::Manifest};
use agentos_sandbox::{Digest, World};
use agentos_storage::files::{self, FileStamp};
use agentos_text as text;
use serde_json::{Map, Value};

pub use self::candidate::Candidate;
use self::{
    candidate::InstallOptions,
    source::{FetchedPlugin, pull},
};
use crate::{
    Grants, Plugin, PluginConfig, Registry,
    builds::read_plugin,
    manifest,
    plugin_folder::name_from_file,
    versioned_names::{differ_only_in_version, unversioned_file},
};

/// A request to install a plugin, with its options.
#[derive(Clone, Debug, Default)]
pub struct Installation {
    /// A file, a URL, an `oci://` address, or the name of a bundled plugin.
    pub source: String,
    /// A file with any other digest is refused.
    pub sha256: Option<Digest>,
    /// Whose signature this build and all later ones must have.
    pub signer: Option<Signer>,
    /// The name to install under. `None` takes the manifest's, or else the file's.
    pub name: Option<PluginName>,
    /// The manifest file of a plain program.
    pub manifest: Option<PathBuf>,
    /// Sets [`PluginConfig::exports`], unless it is empty.
    pub exports: Vec<String>,
    /// Lets the plugin replace one that has the name.
    pub replace: bool,
    /// The person vouches that it is a new version of the plugin that it replaces, so it inherits as
    /// if it had the same source.
    pub update: bool,
    /// Sets [`PluginConfig::read_only`]. `false` does not clear it.
    pub read_only: bool,
    /// Grants to add to any that the plugin keeps from the same source.
    pub grants: Grants,
}

fn cannot_install(request: &Installation, failure: &Failure) -> Failure {
    Failure::new(failure.code.clone(), format!("cannot install {}: {failure}", request.source))
}

impl Registry {
    /// Fetches and checks a plugin, and changes nothing in the home.
    pub fn examine(&self, request: &Installation) -> Result<Candidate, Failure> {
        let candidate = self.examine_for_project(request)?;
        self.check_not_declared(&candidate.name).map_err(|it| cannot_install(request, &it))?;
        Ok(candidate)
    }

    /// Works like [`Self::examine`], for a name that a project may have taken.
    pub(crate) fn examine_for_project(&self, request: &Installation) -> Result<Candidate, Failure> {
        let examine = || {
            let is_oci = request.source.starts_with(SCHEME);
            let reference = is_oci.then(|| request.source.parse::<Reference>()).transpose()?;
            let fetched = match &reference {
                Some(reference) => pull(reference, request.signer.as_ref())?,
                None if request.signer.is_some() => {
                    return Err(Failure::new(
                        Code::INVALID_ARGUMENTS,
                        "only a build in a registry has a signature to verify",
                    )
                    .hint("Give an oci:// address, or check a file with --sha256."));
                }
                None => self.fetch(&request.source)?,
            };
            let mut candidate = self.check_candidate(request, fetched)?;
            self.authenticate(&mut candidate, reference.as_ref()).map(|()| candidate)
        };
        examine().map_err(|failure| cannot_install(request, &failure))
    }

    /// Examines the same bytes again, now that the person vouches for them as a new version of the
    /// plugin that they replace.
    pub fn examine_as_update(
        &self,
        request: &Installation,
        candidate: Candidate,
    ) -> Result<Candidate, Failure> {
        let Candidate { name, config, bytes, pin, options, .. } = candidate;
        let request = Installation { name: Some(name), update: true, ..request.clone() };
        let fetched =
            FetchedPlugin { bytes, config: options.fresh, file_name: PathBuf::new(), pin };
        let mut candidate = self.check_candidate(&request, fetched)?;
        candidate.config.signer = config.signer;
        Ok(candidate)
    }

    /// Checks that a file is a plugin, whatever is installed under its name.
    pub fn check_file(&self, file: &Path) -> Result<Candidate, Failure> {
        let request = Installation { replace: true, ..Installation::default() };
        let bytes = read_plugin(file)?;
        let config = PluginConfig::default();
        let file_name = name_from_file(file).map_or("plugin.wasm".into(), |_| file.into());
        self.check_candidate(&request, FetchedPlugin { bytes, config, file_name, pin: None })
    }

    /// Works like [`Self::examine`], for a file that a client sent. The request's `source` is the
    /// file's name, which proves nothing, so only the very same bytes count as the same source.
    pub fn examine_upload(
        &self,
        request: &Installation,
        bytes: Vec<u8>,
    ) -> Result<Candidate, Failure> {
        self.examine_bytes(request, format!("upload:{}", Digest::of(&bytes)), bytes)
    }

    /// Works like [`Self::examine_upload`], for a component that an embedding program adds. All its
    /// builds have one source, and it gets exactly the request's grants and these settings.
    pub fn examine_embedded(
        &self,
        request: &Installation,
        program: &str,
        bytes: Vec<u8>,
        settings: Map<String, Value>,
    ) -> Result<Candidate, Failure> {
        let mut candidate = self.examine_bytes(request, format!("program:{program}"), bytes)?;
        candidate.declare(&PluginConfig { settings, ..PluginConfig::default() });
        Ok(candidate)
    }

    fn examine_bytes(
        &self,
        request: &Installation,
        source: String,
        bytes: Vec<u8>,
    ) -> Result<Candidate, Failure> {
        let config = PluginConfig { source: Some(source), ..PluginConfig::default() };
        let fetched =
            FetchedPlugin { bytes, config, file_name: request.source.clone().into(), pin: None };
        let examined = self.check_candidate(request, fetched).and_then(|mut candidate| {
            self.check_not_declared(&candidate.name)?;
            self.authenticate(&mut candidate, None).map(|()| candidate)
        });
        examined.map_err(|failure| cannot_install(request, &failure))
    }

    fn check_candidate(
        &self,
        request: &Installation,
        fetched: FetchedPlugin,
    ) -> Result<Candidate, Failure> {
        let FetchedPlugin { bytes, config: fresh, file_name, pin } = fetched;
        if let Some((expected, found)) =
            request.sha256.map(|it| (it, Digest::of(&bytes))).filter(|(a, b)| a != b)
        {
            return Err(Failure::failed(format!("its SHA-256 is {found}, not {expected}")).hint(
                "It is not the file that you expected. Check the address and the checksum.",
            ));
        }
        let (build, _) = self.validate(&bytes)?;
        let mut own_manifest = request.manifest.as_deref().map(text::read).transpose()?;
        if own_manifest.is_some() && build.manifest.is_some() {
            return Err(Failure::failed("it describes its own tools")
                .hint("--manifest is for plain WASI programs."));
        }
        let given = own_manifest.as_deref().map(manifest::parse).transpose()?;
        given.iter().try_for_each(manifest::check_schemas)?;
        let mut own = build.manifest.clone().or(given);
        let named = own.as_ref().filter(|_| build.world != World::Component);
        let name = request.name.clone().or_else(|| named.map(|it| it.name.clone()));
        let unnamed = || {
            Failure::failed("its file name cannot be a plugin's name").hint("Give one with --name.")
        };
        let name = name.or_else(|| self.name_for_file(&file_name)).ok_or_else(unnamed)?;

        let folder = self.folder(&name);
        let grants = request.grants.clone().normalized(&name)?;
        let options = InstallOptions {
            fresh,
            grants,
            exports: request.exports.clone(),
            replace: request.replace,
            update: request.update,
            read_only: request.read_only,
            is_declared: false,
        };
        let (config, same_source) = options.config(&folder)?;
        // Without it, a program that was held to reading would be able to write.
        if own.is_none() && same_source && folder.manifest().exists() {
            own = Some(manifest::parse(own_manifest.insert(text::read(&folder.manifest())?))?);
        }
        let manifest = match own {
            Some(own) if build.world == World::Component => Manifest { name: name.clone(), ..own },
            Some(own) if build.manifest.is_some() => own,
            own => manifest::for_program(own, &name, build.imports_http),
        };
        manifest::check_exports(&manifest, &request.exports)?;
        let manifest = manifest::effective(manifest, &config);
        let displaces = !same_source && (folder.wasm()?.is_some() || folder.path.exists());
        let earlier =
            PluginConfig::read(&folder.config()).ok().filter(|it| displaces && !it.removed);
        let earlier_source = earlier.and_then(|it| it.source).filter(|earlier| {
            config.source.as_ref().is_some_and(|source| differ_only_in_version(earlier, source))
        });
        Ok(Candidate {
            name,
            manifest,
            config,
            displaces,
            earlier_source,
            pin,
            bytes,
            build,
            own_manifest,
            options,
        })
    }

    /// Leaves a version out of the name, unless a plugin is installed under the name that has it.
    fn name_for_file(&self, file: &Path) -> Option<PluginName> {
        let whole = name_from_file(file);
        let installed = whole.clone().filter(|name| self.folder(name).path.exists());
        installed.or_else(|| name_from_file(&unversioned_file(file))).or(whole)
    }

    /// Stores and loads a candidate. Of another source's plugin, it inherits neither grants nor
    /// data.
    pub fn install(&self, candidate: &Candidate) -> Result<Arc<Plugin>, Failure> {
        let Candidate { name, bytes, build, own_manifest, options, .. } = candidate;
        let folder = self.folder(name);
        let lock = folder.lock()?;
        // Again, since a grant may have been revoked while the person was looking at the candidate.
        let (mut config, same_source) = options.config(&folder)?;
        config.signer = candidate.signer(&folder)?;
        // In this order, a crash never leaves one source's code with another's grants.
        if !same_source {
            self.uninstall(&folder)?;
            self.archive_data(&folder)?;
        }
        candidate.pin.iter().try_for_each(|pin| folder.record_pin(pin))?;
        yaml::write(&folder.config(), &config)?;
        match own_manifest {
            Some(json) => files::write(&folder.manifest(), json.as_bytes())?,
            None => files::remove(&folder.manifest())?,
        }
        files::write(&folder.installed(), bytes)?;
        self.activate_build(&folder, bytes, build, FileStamp::of(&folder.installed())?)?;
        drop(lock);
        self.get(name)
    }
}
