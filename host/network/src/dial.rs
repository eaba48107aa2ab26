//! HTTP clients that connect only to addresses which have been checked, or to the user's proxy.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use parking_lot::Mutex;
use reqwest::dns::{Name, Resolve, Resolving};

use crate::route::Route;

/// More distinct targets than this in one process is rare, and costs only new clients.
const MAX_CACHED_CLIENTS: usize = 32;

/// One client for each set of checked addresses, since building one loads the system's certificates.
#[derive(Default)]
pub struct PinnedClients(Mutex<HashMap<Destination, reqwest::Client>>);

#[derive(PartialEq, Eq, Hash)]
enum Destination {
    Addresses(Vec<IpAddr>),
    Proxy(http::Uri),
}

/// Answers every name with addresses that have been checked, so that no second look-up can differ.
struct PinnedResolver(Vec<IpAddr>);

impl Resolve for PinnedResolver {
    fn resolve(&self, _: Name) -> Resolving {
        let addresses = self.0.clone().into_iter().map(|address| SocketAddr::new(address, 0));
        Box::pin(std::future::ready(Ok(Box::new(addresses) as _)))
    }
}

impl PinnedClients {
    pub(crate) fn along(
        &self,
        Route { mut addresses, proxy }: Route,
    ) -> reqwest::Result<reqwest::Client> {
        addresses.sort_unstable();
        let destination = match &proxy {
            Some(proxy) => Destination::Proxy(proxy.uri().clone()),
            None => Destination::Addresses(addresses.clone()),
        };
        if let Some(client) = self.0.lock().get(&destination) {
            return Ok(client.clone());
        }
        let builder = crate::client().no_proxy().redirect(reqwest::redirect::Policy::none());
        let builder = match proxy {
            Some(proxy) => {
                let through = reqwest::Proxy::all(proxy.uri().to_string())?;
                builder.proxy(
                    proxy
                        .basic_auth()
                        .cloned()
                        .into_iter()
                        .fold(through, reqwest::Proxy::custom_http_auth),
                )
            }
            None => builder.dns_resolver(Arc::new(PinnedResolver(addresses))),
        };
        let client = builder.build()?;
        let mut clients = self.0.lock();
        if clients.len() >= MAX_CACHED_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(destination).or_insert(client).clone())
    }
}
