//! Installing, in two steps, so that a person can look at a plugin before anything is stored.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_home::yaml;
use agentos_protocol::{Code, Failure, PluginName, manifest::Manifest};
use agentos_sandbox::Digest;
use agentos_storage::files::{self, FileStamp};
use agentos_text as text;
use tokio::runtime::Handle;
use url::Url;

use crate::{
    Grants, Plugin, PluginConfig, Registry,
    builds::{Build, read_plugin},
    download::download,
    folder::{Folder, name_from_file},
    manifest,
};

/// What a person asks to have installed, and on what terms.
#[derive(Clone, Debug, Default)]
pub struct Installation {
    /// A file, a URL, or the name of a bundled plugin.
    pub source: String,
    /// A file with any other digest is refused.
    pub sha256: Option<Digest>,
    /// `None` takes the manifest's, or else the file's.
    pub name: Option<PluginName>,
    /// For a plain program.
    pub manifest: Option<PathBuf>,
    /// It may take the place of a plugin that has the name.
    pub replace: bool,
    /// Sets [`PluginConfig::read_only`]. `false` does not clear it.
    pub read_only: bool,
    /// Added to any that it keeps from the same source.
    pub grants: Grants,
}

/// A plugin that has been fetched and checked.
pub struct Candidate {
    /// The one that it would be installed under.
    pub name: PluginName,
    /// As it would be in force.
    pub manifest: Manifest,
    /// As it would be stored now.
    pub config: PluginConfig,
    /// It takes the name of a plugin from another source, and so inherits nothing.
    pub displaces: bool,
    bytes: Vec<u8>,
    build: Build,
    own_manifest: Option<String>,
    /// What this install brings by itself: its source, flags and grants.
    wanted: Wanted,
}

struct Wanted {
    /// For a name that is new, or was another source's.
    fresh: PluginConfig,
    grants: Grants,
    replace: bool,
    read_only: bool,
}

impl Wanted {
    /// The config to store as things stand, and whether the name's past is this source's own.
    fn config(&self, folder: &Folder) -> Result<(PluginConfig, bool), Failure> {
        let wasm = folder.wasm()?;
        if wasm.is_some() && !self.replace {
            return Err(Failure::new(
                Code::CONFLICT,
                format!("a plugin is already called {}", folder.name),
            )
            .hint("Add --replace to replace it, or --name to keep both."));
        }
        let dropped = wasm.as_ref().is_some_and(|wasm| *wasm != folder.installed());
        let own = PluginConfig::read(&folder.config())
            .ok()
            .filter(|old| old.source == self.fresh.source && !dropped);
        let same_source = own.is_some();
        let mut config = match own {
            Some(own) if wasm.is_some() && !own.removed => own,
            own => PluginConfig {
                settings: own.map(|own| own.settings).unwrap_or_default(),
                ..self.fresh.clone()
            },
        };
        config.read_only |= self.read_only;
        config.grants.add(&self.grants);
        Ok((config, same_source))
    }
}

impl Candidate {
    /// Adds grants, to be stored when it is installed.
    pub fn grant(&mut self, more: &Grants) {
        self.wanted.grants.add(more);
        self.config.grants.add(more);
    }

    /// Of the bytes that were fetched, which are the ones that get installed.
    pub fn digest(&self) -> Digest {
        self.build.digest
    }
}

struct Fetched {
    bytes: Vec<u8>,
    /// Holds the source.
    config: PluginConfig,
    file_name: PathBuf,
}

impl Registry {
    /// Changes nothing in the home.
    pub fn examine(&self, request: &Installation) -> Result<Candidate, Failure> {
        let examined = self.fetch(&request.source).and_then(|fetched| self.judge(request, fetched));
        examined.map_err(|it| {
            Failure::new(it.code, format!("cannot install {}: {}", request.source, it.message))
        })
    }

    fn fetch(&self, source: &str) -> Result<Fetched, Failure> {
        let from =
            |source: String| PluginConfig { source: Some(source), ..PluginConfig::default() };
        let path = Path::new(source);
        if let Some(bundled) = self.bundled.iter().find(|it| it.name == source && !path.is_file()) {
            let config = yaml::parse(bundled.config, path)?;
            return Ok(Fetched { bytes: bundled.wasm.into(), config, file_name: path.into() });
        }
        if source.contains("://") {
            let mut url: Url = source
                .parse()
                .map_err(|error| Failure::failed(format!("it is not a URL: {error}")))?;
            let bytes = Handle::current().block_on(download(&url))?;
            // A password is no part of where it came from, and does not belong in config.yaml.
            url.set_password(None).ok();
            return Ok(Fetched { bytes, file_name: url.path().into(), config: from(url.into()) });
        }
        let real = fs::canonicalize(path).map_err(|error| {
            Failure::failed(error).hint("Give a .wasm file or an https:// URL.")
        })?;
        Ok(Fetched {
            bytes: read_plugin(&real)?,
            config: from(real.display().to_string()),
            file_name: path.into(),
        })
    }

    fn judge(&self, request: &Installation, fetched: Fetched) -> Result<Candidate, Failure> {
        let Fetched { bytes, config: fresh, file_name } = fetched;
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
            return Err(Failure::failed("it has a manifest of its own")
                .hint("--manifest is for plain WASI programs."));
        }
        let given = own_manifest.as_deref().map(manifest::parse).transpose()?;
        given.iter().try_for_each(manifest::check_schemas)?;
        let mut own = build.manifest.clone().or(given);
        let name = request.name.clone().or_else(|| own.as_ref().map(|it| it.name.clone()));
        let unnamed = || {
            Failure::failed("its file name cannot be a plugin's name").hint("Give one with --name.")
        };
        let name = name.or_else(|| name_from_file(&file_name)).ok_or_else(unnamed)?;

        let folder = self.folder(&name);
        let grants = request.grants.clone().tidied(&name)?;
        let wanted =
            Wanted { fresh, grants, replace: request.replace, read_only: request.read_only };
        let (config, same_source) = wanted.config(&folder)?;
        // Without it, a program that was held to reading would be able to write.
        if own.is_none() && same_source && folder.manifest().exists() {
            own = Some(manifest::parse(own_manifest.insert(text::read(&folder.manifest())?))?);
        }
        let manifest = match own {
            Some(own) if build.manifest.is_some() => own,
            own => manifest::for_program(own, &name, build.imports_http),
        };
        let manifest = manifest::in_force(manifest, &config);
        let displaces = !same_source && (folder.wasm()?.is_some() || folder.path.exists());
        Ok(Candidate { name, manifest, config, displaces, bytes, build, own_manifest, wanted })
    }

    /// Stores and loads it. Of another source's plugin, it inherits neither grants nor data.
    pub fn install(&self, candidate: &Candidate) -> Result<Arc<Plugin>, Failure> {
        let Candidate { name, bytes, build, own_manifest, wanted, .. } = candidate;
        let folder = self.folder(name);
        let lock = folder.lock()?;
        // Again, since a grant may have been revoked while the person was looking at the candidate.
        let (config, same_source) = wanted.config(&folder)?;
        // In this order, a crash never leaves one source's code with another's grants.
        if !same_source {
            self.retire(&folder)?;
            self.set_data_aside(&folder)?;
        }
        yaml::write(&folder.config(), &config)?;
        match own_manifest {
            Some(json) => files::write(&folder.manifest(), json.as_bytes())?,
            None => files::remove(&folder.manifest())?,
        }
        files::write(&folder.installed(), bytes)?;
        self.adopt(&folder, bytes, build, FileStamp::of(&folder.installed())?)?;
        drop(lock);
        self.get(name)
    }
}
