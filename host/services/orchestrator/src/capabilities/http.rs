//! Outbound HTTP. Every hop is checked, and secrets are added only on the way to their own origin.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use agentos_home::text;
use agentos_protocol::{
    Code, Failure,
    manifest::{Effect, Placement},
    tool::Approvals,
};
use agentos_registry::{
    Grants, Mask,
    net::{self, HostRule},
};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use parking_lot::Mutex;
use reqwest::dns::{Name, Resolve, Resolving};
use url::{Host, Url};

use super::{Capabilities, Use, Wish, invalid};
use crate::{attempt, limits, refusal};

/// The guest sees no redirect, and needs to know where a page's relative links start.
const FINAL_URL: &str = "x-agentos-url";
const MOST_REDIRECTS: usize = 10;
/// Some servers take these for the method, which would let a GET write.
const METHOD_OVERRIDES: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];
/// More distinct targets than this in one process is rare, and costs only new clients.
const CACHED_CLIENTS: usize = 32;

/// One client for each set of checked addresses, since building one loads the system's certificates.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<Vec<IpAddr>, reqwest::Client>>);

/// Answers every name with addresses that have been checked, so that no second look-up can differ.
struct Pinned(Vec<IpAddr>);

impl Resolve for Pinned {
    fn resolve(&self, _: Name) -> Resolving {
        let addresses = self.0.clone().into_iter().map(|address| SocketAddr::new(address, 0));
        Box::pin(std::future::ready(Ok(Box::new(addresses) as _)))
    }
}

impl Clients {
    fn dialling(&self, mut addresses: Vec<IpAddr>) -> reqwest::Result<reqwest::Client> {
        addresses.sort_unstable();
        if let Some(client) = self.0.lock().get(&addresses) {
            return Ok(client.clone());
        }
        // A proxy would look the name up itself.
        let builder = agentos_http::client().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = builder.dns_resolver(Arc::new(Pinned(addresses.clone()))).build()?;
        let mut clients = self.0.lock();
        if clients.len() >= CACHED_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(addresses).or_insert(client).clone())
    }
}

/// A request as the guest made it, or as a redirect changed it. It never holds a secret.
struct Hop {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Bytes,
}

pub(super) async fn fetch(
    call: &Capabilities,
    request: http::Request<Bytes>,
) -> Result<http::Response<Bytes>, Failure> {
    let (head, body) = request.into_parts();
    let url = head
        .uri
        .to_string()
        .parse()
        .map_err(|error| invalid(format!("{} is not a URL: {error}", head.uri)))?;
    let mut hop = Hop { method: head.method, url, headers: head.headers, body };
    // The client sets it from the body that is really sent.
    hop.headers.remove(header::CONTENT_LENGTH);
    let mut mask = call.setting.mask.clone();
    // Whoever took a refused redirect for a refused POST would send that again.
    let mut done = String::new();
    for _ in 0..=MOST_REDIRECTS {
        let response = send(call, &hop, &mut mask).await.map_err(|failure| failure.hint(&done))?;
        if !hop.method.is_safe() {
            let (method, place, status) = (&hop.method, place(&hop.url), response.status());
            done = format!("The {method} to {place} was sent, and it answered {status}.");
        }
        match redirect(&hop, response.status(), response.headers(), &mask) {
            Some(next) => hop = next,
            None => return receive(call, &hop, response, &mask).await,
        }
    }
    Err(Failure::failed(format!("{} redirected more than {MOST_REDIRECTS} times", head.uri)))
}

fn place(url: &Url) -> String {
    HostRule::for_url(url).map_or_else(|| url.to_string(), |rule| rule.to_string())
}

fn unreachable(hop: &Hop, cause: impl std::fmt::Display) -> Failure {
    Failure::new(Code::UNAVAILABLE, format!("cannot reach {}: {cause}", place(&hop.url)))
}

async fn send(
    call: &Capabilities,
    hop: &Hop,
    mask: &mut Mask,
) -> Result<reqwest::Response, Failure> {
    check(call, hop)?;
    let (mut url, mut headers) = (hop.url.clone(), hop.headers.clone());
    add_secrets(call, &mut url, &mut headers, mask)?;
    let client = call.setting.orchestrator.clients.dialling(addresses(call, hop).await?);
    let failed = |error: reqwest::Error| unreachable(hop, agentos_http::cause(error));
    let mut request = client.map_err(failed)?.request(hop.method.clone(), url).headers(headers);
    if !hop.body.is_empty() || !hop.method.is_safe() {
        request = request.header(header::CONTENT_LENGTH, hop.body.len()).body(hop.body.clone());
    }
    request.send().await.map_err(failed)
}

fn check(call: &Capabilities, Hop { method, url, headers, body }: &Hop) -> Result<(), Failure> {
    let rule = HostRule::for_url(url).filter(|_| matches!(url.scheme(), "http" | "https"));
    let rule = rule.ok_or_else(|| {
        call.deny(&format!("reach {url}"), "Only http and https can be used.".into())
    })?;
    let plugin = &call.job.plugin;
    let only_reads = matches!(*method, Method::GET | Method::HEAD)
        && body.is_empty()
        && !METHOD_OVERRIDES.iter().any(|name| headers.contains_key(*name));
    let allows = |rule: &HostRule| rule.allows(method.as_str(), url);
    let action =
        if only_reads { format!("reach {rule}") } else { format!("send a {method} to {rule}") };
    // First, so that nobody is asked about a host that the agent may not reach.
    if let Some(why) = limits::why_not_host(&call.setting, allows) {
        return Err(call.deny(&action, why));
    }
    let granted = rules(call).iter().any(allows);
    let asked = &plugin.manifest.capabilities.net;
    let asked = asked.iter().any(|rule| rule.parse().as_ref().is_ok_and(allows));
    let needs = if only_reads { Effect::Read } else { Effect::External };
    // `--yes` is no decision about this machine's own services, or the local network's.
    let may_ask = call.setting.options.approvals == Approvals::Ask || !is_private(url);
    if asked && !granted && may_ask {
        call.wish(needs, Wish::Host(rule.clone()))?;
    }
    let permitted = call.permit(Use {
        action,
        needs,
        asked,
        granted,
        grant: |grants: &mut Grants| grants.net.push(rule),
    });
    if permitted.is_ok() {
        attempt::record_once(&call.setting, &call.job)?;
        if !only_reads {
            call.note_outside_act();
        }
    }
    let held = || refusal::listed(plugin.config.grants.net.iter().map(HostRule::to_string));
    permitted.map_err(|failure| {
        if granted { failure } else { failure.hint(format!("It is granted: {}", held())) }
    })
}

/// Those that are granted, and those that the person has allowed for this call.
fn rules(call: &Capabilities) -> Vec<HostRule> {
    let allowed = call.job.allowed.lock();
    let once = allowed.iter().filter_map(|wish| match wish {
        Wish::Host(rule) => Some(rule),
        Wish::Command(_) => None,
    });
    call.job.plugin.config.grants.net.iter().chain(once).cloned().collect()
}

fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !net::is_public(address.into()),
        Some(Host::Ipv6(address)) => !net::is_public(address.into()),
        _ => url.domain().is_some_and(|name| name.trim_end_matches('.') == "localhost"),
    }
}

/// Looks the name up once, and keeps the addresses that are public or were granted outright.
async fn addresses(call: &Capabilities, hop: &Hop) -> Result<Vec<IpAddr>, Failure> {
    let found: Vec<IpAddr> = match hop.url.host() {
        Some(Host::Ipv4(address)) => vec![address.into()],
        Some(Host::Ipv6(address)) => vec![address.into()],
        _ => {
            let found = tokio::net::lookup_host((hop.url.host_str().unwrap_or_default(), 0)).await;
            found.map_err(|error| unreachable(hop, error))?.map(|address| address.ip()).collect()
        }
    };
    let rules = rules(call);
    let named = |address| {
        rules.iter().any(|rule| rule.names_address(hop.method.as_str(), &hop.url, address))
    };
    let (usable, private): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|address| net::is_public(*address) || named(*address));
    let Some(address) = private.first().filter(|_| usable.is_empty()) else { return Ok(usable) };
    let literal =
        SocketAddr::new(*address, hop.url.port_or_known_default().unwrap_or(80)).to_string();
    let fix = refusal::how_to_allow(&call.job, |grants| grants.net.extend(literal.parse()));
    let why = format!(
        "{address} is a loopback or private address, which must be granted by itself.\n{fix}"
    );
    Err(call.deny(&format!("reach {}", place(&hop.url)), why))
}

fn add_secrets(
    call: &Capabilities,
    url: &mut Url,
    headers: &mut HeaderMap,
    mask: &mut Mask,
) -> Result<(), Failure> {
    let (plugin, origin) = (&call.job.plugin, url.origin());
    for wanted in &plugin.manifest.capabilities.secrets {
        let stored = call
            .setting
            .secrets
            .iter()
            .find(|it| it.plugin.as_ref() == Some(&plugin.name) && it.name == wanted.name);
        let Some(secret) =
            stored.filter(|stored| stored.origin == Some(origin.ascii_serialization()))
        else {
            if wanted.origin.parse::<Url>().is_ok_and(|declared| declared.origin() == origin) {
                let (name, plugin) = (&wanted.name, &plugin.name);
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
                url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, &secret.value);
            }
        }
        // An echo that came back compressed or in pieces could not be masked.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.remove(header::RANGE);
    }
    Ok(())
}

/// The next hop, as a browser would make it.
fn redirect(hop: &Hop, status: StatusCode, headers: &HeaderMap, mask: &Mask) -> Option<Hop> {
    let keeps_method = match status.as_u16() {
        301 | 302 => hop.method != Method::POST,
        303 => hop.method == Method::HEAD,
        307 | 308 => true,
        _ => return None,
    };
    // A server that copies the query into its redirect must not pass a secret on that way.
    let location = mask.bytes(headers.get(header::LOCATION)?.as_bytes());
    let url = hop.url.join(std::str::from_utf8(&location).ok()?).ok()?;
    let mut headers = hop.headers.clone();
    if url.origin() != hop.url.origin() {
        let is_credential = |name: &&HeaderName| {
            ["auth", "cookie", "key", "secret", "token"].iter().any(|it| name.as_str().contains(it))
        };
        hop.headers.keys().filter(is_credential).for_each(|name| drop(headers.remove(name)));
    }
    if keeps_method {
        return Some(Hop { method: hop.method.clone(), url, headers, body: hop.body.clone() });
    }
    headers.remove(header::CONTENT_TYPE);
    Some(Hop { method: Method::GET, url, headers, body: Bytes::new() })
}

async fn receive(
    call: &Capabilities,
    hop: &Hop,
    mut response: reqwest::Response,
    mask: &Mask,
) -> Result<http::Response<Bytes>, Failure> {
    let limit = u64::from(call.setting.orchestrator.home.config().limits.http_mib) << 20;
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| unreachable(hop, agentos_http::cause(error)))?
    {
        let mut received = call.received.lock();
        *received += chunk.len() as u64;
        if *received > limit {
            let message = format!(
                "{} sent more than the {} that one call may receive",
                place(&hop.url),
                text::size(limit)
            );
            return Err(Failure::new(Code::LIMIT, message)
                .hint("To allow more, raise limits.http_mib in config.yaml."));
        }
        body.extend_from_slice(&chunk);
    }
    let mut reply = http::Response::new(Bytes::from(mask.bytes(&body).into_owned()));
    *reply.status_mut() = response.status();
    for (name, value) in response.headers() {
        let value = match *name {
            header::CONTENT_LENGTH if hop.method != Method::HEAD => reply.body().len().into(),
            _ => HeaderValue::from_bytes(&mask.bytes(value.as_bytes())).map_err(invalid)?,
        };
        reply.headers_mut().append(name, value);
    }
    reply
        .headers_mut()
        .insert(FINAL_URL, HeaderValue::try_from(hop.url.as_str()).map_err(invalid)?);
    Ok(reply)
}
