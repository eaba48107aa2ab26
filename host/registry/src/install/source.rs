//! Gets a plugin's bytes from a file, a URL, a registry or the binary.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_home::yaml;
use agentos_oci::{Reference, Signer};
use agentos_protocol::Failure;
use tokio::runtime::Handle;
use url::Url;

use crate::{Pin, PluginConfig, Registry, builds::read_plugin, download::download, oci};

pub(super) struct FetchedPlugin {
    pub(super) bytes: Vec<u8>,
    /// Holds the source.
    pub(super) config: PluginConfig,
    pub(super) file_name: PathBuf,
    pub(super) pin: Option<Pin>,
}

pub(super) fn pull(
    reference: &Reference,
    signer: Option<&Signer>,
) -> Result<FetchedPlugin, Failure> {
    let (bytes, pin) = oci::pull(reference, signer)?;
    // Every tag of a repository is the same source.
    let config = PluginConfig { source: Some(reference.repository()), ..PluginConfig::default() };
    let file_name = format!("{}.wasm", reference.short_name()).into();
    Ok(FetchedPlugin { bytes, config, file_name, pin: Some(pin) })
}

impl Registry {
    pub(super) fn fetch(&self, source: &str) -> Result<FetchedPlugin, Failure> {
        let from =
            |source: String| PluginConfig { source: Some(source), ..PluginConfig::default() };
        let path = Path::new(source);
        if let Some(bundled) =
            self.bundle.plugins.iter().find(|it| it.name == source && !path.is_file())
        {
            let config = yaml::parse(bundled.config, path)?;
            return Ok(FetchedPlugin {
                bytes: bundled.wasm.into(),
                config,
                file_name: path.into(),
                pin: None,
            });
        }
        if source.contains("://") {
            let mut url: Url = source
                .parse()
                .map_err(|error| Failure::failed(format!("it is not a URL: {error}")))?;
            let bytes = Handle::current().block_on(download(&url))?;
            // A password is no part of where it came from, and does not belong in config.yaml.
            url.set_password(None).ok();
            return Ok(FetchedPlugin {
                bytes,
                file_name: url.path().into(),
                config: from(url.into()),
                pin: None,
            });
        }
        let real = fs::canonicalize(path).map_err(|error| {
            Failure::failed(error).hint(
                "Give a .wasm file or an https:// URL. A registry's address starts with oci://.",
            )
        })?;
        Ok(FetchedPlugin {
            bytes: read_plugin(&real)?,
            config: from(real.display().to_string()),
            file_name: path.into(),
            pin: None,
        })
    }
}
