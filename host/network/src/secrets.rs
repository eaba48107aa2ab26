//! Adds a plugin's secrets to a request, each only on the way to its own origin.

use agentos_protocol::{
    Code, Failure, PluginName,
    manifest::{Placement, Secret},
    secret::{Mask, StoredSecret},
};
use http::{HeaderMap, HeaderName, HeaderValue, header};
use url::Url;

use crate::invalid;

/// The secrets that one plugin's requests may carry.
pub struct Secrets<'a> {
    /// The plugin that makes the requests.
    pub plugin: &'a PluginName,
    /// The secrets that its manifest asks for.
    pub declared: &'a [Secret],
    /// Every secret that the user has set, for any plugin.
    pub stored: &'a [StoredSecret],
}

impl Secrets<'_> {
    /// Also teaches `mask` any new spelling that a secret is sent in.
    pub(crate) fn add_to(
        &self,
        url: &mut Url,
        headers: &mut HeaderMap,
        mask: &mut Mask,
    ) -> Result<(), Failure> {
        let plugin = self.plugin;
        let origin = url.origin();
        for wanted in self.declared {
            let stored = self
                .stored
                .iter()
                .find(|it| it.plugin.as_ref() == Some(plugin) && it.name == wanted.name);
            let Some(secret) =
                stored.filter(|stored| stored.origin == Some(origin.ascii_serialization()))
            else {
                if wanted.origin.parse::<Url>().is_ok_and(|declared| declared.origin() == origin) {
                    let name = &wanted.name;
                    return Err(Failure::new(
                        Code::fixed("missing-secret"),
                        format!("{plugin} needs the secret {name} for {}", wanted.origin),
                    )
                    .hint(format!("To set it: agentos secrets set {name} --plugin {plugin}")));
                }
                continue;
            };
            let mut set = |name: &str, value: String| -> Result<(), Failure> {
                let mut value = HeaderValue::try_from(value).map_err(invalid)?;
                value.set_sensitive(true);
                headers.insert(HeaderName::try_from(name).map_err(invalid)?, value);
                Ok(())
            };
            match &wanted.send {
                Placement::Bearer => set("authorization", format!("Bearer {}", secret.value))?,
                Placement::Header(name) => set(name, secret.value.clone())?,
                Placement::Basic(user) => {
                    let encoded =
                        data_encoding::BASE64.encode(format!("{user}:{}", secret.value).as_bytes());
                    mask.add(&encoded);
                    set("authorization", format!("Basic {encoded}"))?;
                }
                Placement::Query(name) => {
                    let others: Vec<_> =
                        url.query_pairs().into_owned().filter(|(key, _)| key != name).collect();
                    url.query_pairs_mut()
                        .clear()
                        .extend_pairs(others)
                        .append_pair(name, &secret.value);
                }
            }
            // An echo that came back compressed or in pieces could not be masked.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(header::RANGE);
        }
        Ok(())
    }
}
