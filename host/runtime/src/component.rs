//! A WebAssembly component that a program adds, with its grants.

use std::path::PathBuf;

use agentos_home::{Home, yaml};
use agentos_protocol::{Code, Failure, PluginName};
use agentos_registry::{Grants, Installation, Registry};
use serde_json::{Map, Value};

/// A component whose tools are called `NAME_TOOL`. It can touch nothing until it is granted that.
#[derive(Clone)]
#[must_use]
pub struct Component {
    source: Source,
    grants: Grants,
    hosts: Vec<String>,
    settings: Map<String, Value>,
    replaces: bool,
}

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
    #[cfg(feature = "bundled")]
    Bundled(String),
}

impl Component {
    /// Takes a `.wasm` file. Its name is the one in its manifest, or else the file's.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::from_source(Source::File(path.into()))
    }

    /// Takes a component from memory, as from `include_bytes!`, under this name.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::from_source(Source::Bytes { name: name.into(), bytes: bytes.into() })
    }

    /// Takes one of the `agentos` binary's plugins, such as `files`, with the grants that it has
    /// there.
    #[cfg(feature = "bundled")]
    pub fn bundled(name: impl Into<String>) -> Self {
        Self::from_source(Source::Bundled(name.into()))
    }

    fn from_source(source: Source) -> Self {
        Self {
            source,
            grants: Grants::default(),
            hosts: Vec::new(),
            settings: Map::new(),
            replaces: false,
        }
    }

    /// Lets it read beneath a path. A relative one follows the working folder.
    pub fn allow_read(mut self, path: impl Into<PathBuf>) -> Self {
        self.grants.read.push(path.into());
        self
    }

    /// Lets it read and change beneath a path. A relative one follows the working folder.
    pub fn allow_write(mut self, path: impl Into<PathBuf>) -> Self {
        self.grants.write.push(path.into());
        self
    }

    /// Lets it reach a host, as `[METHOD,... ]HOST[:PORT]`.
    pub fn allow_net(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Lets it call a tool, a plugin's tools, or with `*` any, inside its own transaction.
    pub fn allow_call(mut self, tool: impl Into<String>) -> Self {
        self.grants.calls.push(tool.into());
        self
    }

    /// Adds grants of any kind. Each counts only as far as the component asks for it.
    pub fn grant(mut self, grants: &Grants) -> Self {
        self.grants.add(grants);
        self
    }

    /// Sets one of its own settings, as `settings` in its `config.yaml` would.
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }

    /// In a lasting home, lets it replace a plugin of its name from another source, whose data is
    /// then set aside. Other bytes are another source.
    pub fn replace(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// Blocks while it compiles.
    pub(crate) fn install(mut self, home: &Home, registry: &Registry) -> Result<(), Failure> {
        let settings = std::mem::take(&mut self.settings);
        let name = self.store(home, registry)?;
        if settings.is_empty() {
            return Ok(());
        }
        let mut config = registry.get(&name)?.config.clone();
        config.settings.extend(settings);
        yaml::write(&home.plugins().join(name.as_str()).join("config.yaml"), &config)
    }

    #[cfg_attr(not(feature = "bundled"), expect(unused_variables))]
    fn store(self, home: &Home, registry: &Registry) -> Result<PluginName, Failure> {
        let Self { source, mut grants, hosts, replaces, settings: _ } = self;
        for host in hosts {
            let invalid = |error| Failure::new(Code::INVALID_ARGUMENTS, error);
            grants.net.push(host.parse().map_err(invalid)?);
        }
        let request = |source| Installation {
            source,
            replace: true,
            grants: grants.clone(),
            ..Installation::default()
        };
        let candidate = match source {
            // So that the path is never taken for a URL, or for a bundled plugin's name.
            Source::File(path) => {
                let path = std::path::absolute(path).map_err(Failure::failed)?;
                registry.examine(&request(path.display().to_string()))?
            }
            Source::Bytes { name, bytes } => {
                let named = Installation { name: Some(name.parse()?), ..request(name) };
                registry.examine_upload(&named, bytes)?
            }
            #[cfg(feature = "bundled")]
            Source::Bundled(name) => {
                install_bundled(home, registry, &name, grants)?;
                return Ok(name.parse()?);
            }
        };
        let name = &candidate.name;
        let is_present = registry.names()?.contains(name);
        if is_present && candidate.displaces && !replaces {
            return Err(Failure::new(Code::CONFLICT, format!("another plugin is called {name}"))
                .hint("Give the component another name, or call `replace` on it."));
        }
        registry.install(&candidate)?;
        // A grant that the program has stopped giving must not live on in the home.
        if is_present && candidate.config.grants != grants {
            registry.revoke(name, None)?;
            registry.grant(name, grants)?;
        }
        Ok(candidate.name)
    }
}

#[cfg(feature = "bundled")]
fn install_bundled(
    home: &Home,
    registry: &Registry,
    name: &str,
    grants: Grants,
) -> Result<(), Failure> {
    let bundle = crate::bundled::BUNDLE;
    let plugin = bundle.plugins.iter().find(|plugin| plugin.name == name).ok_or_else(|| {
        let names: Vec<_> = bundle.plugins.iter().map(|plugin| plugin.name).collect();
        Failure::new(Code::NOT_FOUND, format!("no bundled plugin is called {name}"))
            .hint(format!("There are: {}", names.join(", ")))
    })?;
    // Opening a registry puts its bundle in the home.
    let plugins = std::slice::from_ref(plugin);
    Registry::open(home, agentos_registry::Bundle { plugins, ..bundle }, drop)?;
    if grants.is_empty() { Ok(()) } else { registry.grant(&name.parse()?, grants) }
}
