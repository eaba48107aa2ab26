//! Decides how a request reaches its server: at checked addresses, or through the user's own proxy.

use std::{net::IpAddr, sync::LazyLock};

use agentos_protocol::{Code, Failure};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use url::Host;

use crate::{Hop, is_loopback, is_public};

static USERS_PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);

pub(crate) struct Route {
    /// The addresses that are public or were granted outright.
    pub(crate) addresses: Vec<IpAddr>,
    pub(crate) proxy: Option<Intercept>,
}

/// Returns the proxy that the environment names for this request.
pub(crate) fn users_proxy(hop: &Hop) -> Option<Intercept> {
    let origin = hop.url.origin().ascii_serialization().parse().ok()?;
    USERS_PROXIES.intercept(&origin).filter(|_| !is_loopback(&hop.url))
}

/// Looks the name up once. `is_granted` judges a private address, and `refuse` explains one that
/// stands in the way.
pub(crate) async fn find(
    hop: &Hop,
    proxy: Option<Intercept>,
    is_granted: impl Fn(IpAddr) -> bool,
    refuse: impl FnOnce(IpAddr) -> Failure,
) -> Result<Route, Failure> {
    let found = match look_up(hop).await {
        // Behind a proxy, often only that can look names up.
        Err(_) if proxy.is_some() => Vec::new(),
        found => found?,
    };
    let (addresses, private): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| is_public(*it) || is_granted(*it));
    // The proxy might choose any of the addresses.
    match private.first().filter(|_| addresses.is_empty() || proxy.is_some()) {
        Some(address) => Err(refuse(*address)),
        None => Ok(Route { addresses, proxy }),
    }
}

async fn look_up(hop: &Hop) -> Result<Vec<IpAddr>, Failure> {
    Ok(match hop.url.host() {
        Some(Host::Ipv4(address)) => vec![address.into()],
        Some(Host::Ipv6(address)) => vec![address.into()],
        _ => {
            let found = tokio::net::lookup_host((hop.url.host_str().unwrap_or_default(), 0)).await;
            found.map_err(|error| unreachable(hop, error))?.map(|address| address.ip()).collect()
        }
    })
}

pub(crate) fn unreachable(hop: &Hop, cause: impl std::fmt::Display) -> Failure {
    Failure::new(Code::UNAVAILABLE, format!("cannot reach {}: {cause}", hop.authority()))
}
