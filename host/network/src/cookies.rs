//! The cookies that redirects set, which last until those redirects end.

use agentos_protocol::secret::Mask;
use http::{HeaderMap, HeaderValue, header};
use reqwest::cookie::{CookieStore, Jar};
use url::{Origin, Url};

#[derive(Default)]
pub(crate) struct RedirectCookies {
    jar: Jar,
    received: Vec<(Origin, HeaderValue)>,
}

impl RedirectCookies {
    pub(crate) fn keep(&mut self, headers: &HeaderMap, url: &Url, mask: &Mask) {
        for cookie in headers.get_all(header::SET_COOKIE) {
            // A cookie may be for other hosts too, and those must get no secret in it.
            if *mask.bytes(cookie.as_bytes()) == *cookie.as_bytes()
                && !is_for_top_level_domain(cookie, url)
            {
                self.jar.set_cookies(&mut [cookie].into_iter(), url);
                self.received.push((url.origin(), cookie.clone()));
            }
        }
    }

    /// Adds the cookies for `url`, in place of any of the same name that the request has.
    pub(crate) fn add_to(&self, headers: &mut HeaderMap, url: &Url) {
        let Some(set) = self.jar.cookies(url) else { return };
        let pairs = |value: &HeaderValue| -> Vec<String> {
            String::from_utf8_lossy(value.as_bytes())
                .split(';')
                .map(|it| it.trim().into())
                .collect()
        };
        let mut all = pairs(&set);
        let mut given = headers.get(header::COOKIE).map(pairs).unwrap_or_default();
        given.retain(|old| all.iter().all(|new| new.split('=').next() != old.split('=').next()));
        all.append(&mut given);
        headers.insert(header::COOKIE, all.join("; ").parse().unwrap_or(set));
    }

    /// Puts what the last response's own origin set on the way before that response's cookies.
    pub(crate) fn report_in(self, headers: &mut HeaderMap, url: &Url) {
        let own: Vec<_> = headers.get_all(header::SET_COOKIE).iter().cloned().collect();
        let earlier = self.received.into_iter().filter(|(origin, _)| *origin == url.origin());
        headers.remove(header::SET_COOKIE);
        earlier.map(|it| it.1).chain(own).for_each(|it| _ = headers.append(header::SET_COOKIE, it));
    }
}

fn is_for_top_level_domain(cookie: &HeaderValue, url: &Url) -> bool {
    let cookie = String::from_utf8_lossy(cookie.as_bytes()).to_lowercase();
    let attributes = cookie.split(';').skip(1).filter_map(|it| it.split_once('='));
    let mut domains =
        attributes.filter(|it| it.0.trim() == "domain").map(|it| it.1.trim_matches([' ', '.']));
    domains.any(|domain| !domain.contains('.') && Some(domain) != url.host_str())
}
