//! Finding newer builds of the plugins that came from a registry.

use agentos_oci::{Reference, Repository, SCHEME, is_version, newer_version};
use agentos_protocol::{Code, Failure, PluginName};

use crate::{
    Candidate, Installation, Pin, Registry,
    oci::{block_on, tag_moved},
};

/// A build to update to.
pub struct Update {
    /// The plugin to update.
    pub name: PluginName,
    /// The build in use.
    pub installed: Pin,
    /// The new build's address, with its tag and its digest.
    pub available: Reference,
}

impl Registry {
    /// Returns the plugins that came from a registry.
    pub fn pulled_names(&self) -> Result<Vec<PluginName>, Failure> {
        let is_pulled = |name: &PluginName| {
            let config = crate::PluginConfig::read(&self.folder(name).config());
            config.is_ok_and(|it| it.source.is_some_and(|source| source.starts_with(SCHEME)))
        };
        Ok(self.names()?.into_iter().filter(is_pulled).collect())
    }

    /// Asks a plugin's registry for a newer build. A version leads to the highest version, any other
    /// tag is followed, and a plugin that was installed by digest alone stays.
    pub fn find_update(&self, name: &PluginName) -> Result<Option<Update>, Failure> {
        let plugin = self.get(name)?;
        let source = plugin.config.source.as_deref().filter(|it| it.starts_with(SCHEME));
        let Some((source, installed)) = source.zip(self.pin_of(&plugin)) else {
            return Err(Failure::new(
                Code::NOT_FOUND,
                format!("the build of {name} that is in use did not come from a registry"),
            )
            .hint("To update it: agentos plugins install FILE|URL --update"));
        };
        let Some(current) = installed.tag.clone() else { return Ok(None) };
        let search = async {
            let mut available: Reference = source.parse()?;
            let mut repository = Repository::new(&available)?;
            let tags = if is_version(&current) { repository.tags().await? } else { Vec::new() };
            let tag = newer_version(&current, &tags).unwrap_or(&current);
            let digest = repository.resolve(tag).await?;
            let pins = self.folder(name).pins();
            let earlier = pins.iter().find(|pin| pin.tag.as_deref() == Some(tag));
            if let Some(earlier) = earlier.filter(|it| is_version(tag) && it.digest != digest) {
                return Err(tag_moved(source, tag, earlier.digest, digest));
            }
            available.tag = Some(tag.into());
            available.digest = Some(digest);
            Ok((digest != installed.digest).then_some(available))
        };
        let available = block_on(search).map_err(|failure: Failure| {
            Failure::new(
                failure.code.clone(),
                format!("cannot check {name} for updates: {failure}"),
            )
        })?;
        Ok(available.map(|available| Update { name: name.clone(), installed, available }))
    }

    /// Fetches and checks an update, and changes nothing in the home. It brings no grant.
    pub fn examine_update(&self, update: &Update) -> Result<Candidate, Failure> {
        self.examine(&Installation {
            source: update.available.to_string(),
            name: Some(update.name.clone()),
            signer: self.get(&update.name)?.config.signer.clone(),
            replace: true,
            ..Installation::default()
        })
    }
}
