//! The `WWW-Authenticate` header, with which a registry says how to log in.

#[derive(Debug, PartialEq)]
pub(crate) enum Challenge {
    Basic,
    /// A token is to be had from `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
        scope: Option<String>,
    },
}

impl Challenge {
    pub(crate) fn parse(header: &str) -> Option<Self> {
        let (scheme, rest) = header.trim().split_once(' ').unwrap_or((header, ""));
        let parameters = parameters(rest);
        let get = |name: &str| {
            parameters.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1.to_owned())
        };
        match scheme.to_ascii_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer {
                realm: get("realm")?,
                service: get("service"),
                scope: get("scope"),
            }),
            _ => None,
        }
    }
}

/// A quoted value may hold commas, as a scope does.
fn parameters(mut rest: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    while let Some((name, after)) = rest.split_once('=') {
        let (value, after) = match after.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => after.split_once(',').unwrap_or((after, "")),
        };
        found.push((name.trim_matches([',', ' ']), value));
        rest = after;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scope_keeps_its_comma() {
        let header =
            r#"Bearer realm="https://a.test/t?x=1", service=a.test,scope="repository:b:pull,push""#;
        let expected = Challenge::Bearer {
            realm: "https://a.test/t?x=1".into(),
            service: Some("a.test".into()),
            scope: Some("repository:b:pull,push".into()),
        };
        assert_eq!(Challenge::parse(header), Some(expected));
        assert_eq!(Challenge::parse(r#"Basic realm="x""#), Some(Challenge::Basic));
        assert_eq!(Challenge::parse("Bearer service=x"), None);
    }

    #[test]
    fn fuzz_registry_challenges() {
        let seeds = [r#"Bearer realm="https://a.test/t",service=a,scope="b:pull,push""#];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Ok(text) = str::from_utf8(bytes) else { return };
            if let Some(Challenge::Bearer { realm, .. }) = Challenge::parse(text) {
                assert!(text.contains(&realm));
            }
        });
    }
}
