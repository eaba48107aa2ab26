//! A WebAssembly component that a program adds, with its grants.

use std::{fs, path::PathBuf};

use agentos_home::Home;
use agentos_protocol::{Code, Failure};
use agentos_registry::{Grants, Installation, Registry};
use agentos_storage::files::PathContext;
use serde_json::{Map, Value};

/// A component whose tools are called `NAME_TOOL`. It can touch nothing until it is granted that.
#[derive(Clone)]
#[must_use]
pub struct Component {
    source: Source,
    grants: Grants,
    hosts: Vec<String>,
    settings: Map<String, Value>,
    exports: Vec<String>,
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
            exports: Vec::new(),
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

    /// Offers only the exports that are named this way. A name may have a `*`.
    pub fn export(mut self, name: impl Into<String>) -> Self {
        self.exports.push(name.into());
        self
    }

    /// In a lasting home, lets it replace a plugin of its name that this program did not add. That
    /// one's data is set aside.
    pub fn replace(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// Blocks while it compiles. `program` is the builder's name.
    #[cfg_attr(not(feature = "bundled"), expect(unused_variables))]
    pub(crate) fn install(
        self,
        home: &Home,
        is_temporary: bool,
        registry: &Registry,
        program: &str,
    ) -> Result<(), Failure> {
        let Self { source, mut grants, hosts, replaces, settings, exports } = self;
        for host in hosts {
            let invalid = |error| Failure::new(Code::INVALID_ARGUMENTS, error);
            grants.net.push(host.parse().map_err(invalid)?);
        }
        let request = Installation { replace: true, grants, exports, ..Installation::default() };
        let (source, name, bytes) = match source {
            Source::File(path) => {
                (path.display().to_string(), None, fs::read(&path).path_context("read", &path)?)
            }
            Source::Bytes { name, bytes } => (name.clone(), Some(name.parse()?), bytes),
            #[cfg(feature = "bundled")]
            Source::Bundled(name) => {
                let name = add_bundled(home, &name)?;
                return configure_bundled(home, is_temporary, registry, &name, request, settings);
            }
        };
        let request = Installation { source, name, ..request };
        let candidate = registry.examine_embedded(&request, program, bytes, settings)?;
        let name = &candidate.name;
        if candidate.displaces && !replaces && registry.names()?.contains(name) {
            return Err(Failure::new(Code::CONFLICT, format!("another plugin is called {name}"))
                .hint("Give the component another name, or call `replace` on it."));
        }
        registry.install(&candidate).map(drop)
    }
}

#[cfg(feature = "bundled")]
fn add_bundled(home: &Home, name: &str) -> Result<agentos_protocol::PluginName, Failure> {
    let bundle = crate::bundled::BUNDLE;
    let plugin = bundle.plugins.iter().find(|plugin| plugin.name == name).ok_or_else(|| {
        let names: Vec<_> = bundle.plugins.iter().map(|plugin| plugin.name).collect();
        Failure::new(Code::NOT_FOUND, format!("no bundled plugin is called {name}"))
            .hint(format!("There are: {}", names.join(", ")))
    })?;
    // Opening a registry puts its bundle in the home.
    let plugins = std::slice::from_ref(plugin);
    Registry::open(home, agentos_registry::Bundle { plugins, ..bundle }, drop)?;
    Ok(name.parse()?)
}

#[cfg(feature = "bundled")]
fn configure_bundled(
    home: &Home,
    is_temporary: bool,
    registry: &Registry,
    name: &agentos_protocol::PluginName,
    Installation { grants, exports, .. }: Installation,
    settings: Map<String, Value>,
) -> Result<(), Failure> {
    if grants.is_empty() && exports.is_empty() && settings.is_empty() {
        return Ok(());
    }
    let file = home.plugins().join(name.as_str()).join("config.yaml");
    // They would outlive this program, and hold for every other that uses the home.
    if !is_temporary {
        let problem =
            format!("in a lasting home, {name} takes no grants, exports or settings here");
        return Err(Failure::new(Code::INVALID_ARGUMENTS, problem)
            .hint(format!("Put them in {}", file.display())));
    }
    registry.grant(name, grants)?;
    let mut config = registry.get(name)?.config.clone();
    config.settings.extend(settings);
    config.exports = Some(exports).filter(|it| !it.is_empty());
    agentos_home::yaml::write(&file, &config)
}
