//! HTTP clients that connect only to addresses which have been checked.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use parking_lot::Mutex;
use reqwest::dns::{Name, Resolve, Resolving};

/// More distinct targets than this in one process is rare, and costs only new clients.
const MAX_CACHED_CLIENTS: usize = 32;

/// One client for each set of checked addresses, since building one loads the system's certificates.
#[derive(Default)]
pub struct PinnedClients(Mutex<HashMap<Vec<IpAddr>, reqwest::Client>>);

/// Answers every name with addresses that have been checked, so that no second look-up can differ.
struct PinnedResolver(Vec<IpAddr>);

impl Resolve for PinnedResolver {
    fn resolve(&self, _: Name) -> Resolving {
        let addresses = self.0.clone().into_iter().map(|address| SocketAddr::new(address, 0));
        Box::pin(std::future::ready(Ok(Box::new(addresses) as _)))
    }
}

impl PinnedClients {
    pub(crate) fn dialling(&self, mut addresses: Vec<IpAddr>) -> reqwest::Result<reqwest::Client> {
        addresses.sort_unstable();
        if let Some(client) = self.0.lock().get(&addresses) {
            return Ok(client.clone());
        }
        // A proxy would look the name up itself.
        let builder = crate::client().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = builder.dns_resolver(Arc::new(PinnedResolver(addresses.clone()))).build()?;
        let mut clients = self.0.lock();
        if clients.len() >= MAX_CACHED_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(addresses).or_insert(client).clone())
    }
}
