//! Which plugin a secret is for.

use agentos_home::secrets;
use agentos_protocol::{
    Code, Failure, PluginName,
    manifest::Secret,
    secret::{Mask, StoredSecret},
};
use url::Url;

use crate::Registry;

/// Returns the normal form of an origin that a secret may be sent to.
pub(crate) fn origin(text: &str) -> Result<String, Failure> {
    let url = Url::parse(text).ok().filter(|url| {
        // `https://bank.example@other.test` is shown to people, and is not what it seems.
        agentos_network::is_secure(url)
            && url.path() == "/"
            && text.is_ascii()
            && !text.contains(['@', '?', '#', '%', '\\'])
    });
    url.map(|url| url.origin().ascii_serialization()).ok_or_else(|| {
        let rule = "a secret's origin must be HTTPS, or HTTP on loopback, with no path";
        Failure::new(
            Code::INVALID_ARGUMENTS,
            format!("{rule}, such as https://api.example.com, not {text:?}"),
        )
    })
}

impl Registry {
    /// Returns every plugin's secrets, and providers' keys too, read afresh.
    pub fn secrets(&self) -> Result<Vec<StoredSecret>, Failure> {
        secrets::read(&self.home)
    }

    /// Returns a mask for all the secrets that are stored now.
    pub fn mask(&self) -> Result<Mask, Failure> {
        secrets::mask(&self.home)
    }

    /// Returns the secret that `name` means, with no value yet. `plugin` may be left out if only
    /// one asks for it.
    pub fn find_secret(
        &self,
        name: &str,
        plugin: Option<&PluginName>,
        to: Option<&str>,
    ) -> Result<StoredSecret, Failure> {
        let plugins = match plugin {
            Some(plugin) => vec![self.get(plugin)?],
            None => self.names()?.iter().filter_map(|name| self.get(name).ok()).collect(),
        };
        let asked: Vec<(&PluginName, &Secret)> = plugins
            .iter()
            .flat_map(|plugin| {
                plugin.manifest.capabilities.secrets.iter().map(|secret| (&plugin.name, secret))
            })
            .collect();
        let listed = |found: &[(&PluginName, &Secret)]| {
            found
                .iter()
                .map(|(plugin, secret)| {
                    format!("agentos secrets set {} --plugin {plugin}\n", secret.name)
                })
                .collect::<String>()
        };
        match asked.iter().copied().filter(|(_, secret)| secret.name == name).collect::<Vec<_>>()[..]
        {
            [(plugin, secret)] => {
                let origin = origin(to.unwrap_or(&secret.origin))?;
                Ok(StoredSecret {
                    plugin: Some(plugin.clone()),
                    name: name.into(),
                    origin: Some(origin),
                    value: String::new(),
                })
            }
            [] => {
                let who = plugin
                    .map_or("no plugin asks".into(), |plugin| format!("{plugin} does not ask"));
                Err(Failure::new(Code::NOT_FOUND, format!("{who} for a secret called {name}"))
                    .hint(listed(&asked)))
            }
            ref several => {
                Err(Failure::failed(format!("several plugins ask for {name}, so name one"))
                    .hint(listed(several)))
            }
        }
    }

    pub(crate) fn remove_secrets_of(&self, plugin: &PluginName) -> Result<(), Failure> {
        if !self.home.secrets().exists() {
            return Ok(());
        }
        secrets::edit(&self.home, |secrets| {
            secrets.retain(|secret| secret.plugin.as_ref() != Some(plugin));
            Ok(())
        })
    }
}
