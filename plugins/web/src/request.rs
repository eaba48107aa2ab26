//! `web_request`, and what every request shares.

use std::collections::BTreeMap;

use agentos_sdk::{
    Error, Output, Result, Value, data,
    http::{Request, Response},
    tool,
};
use text_util::page;
use url::Url;

use crate::{body::Body, fetch::FINAL_URL_HEADER};

#[data]
pub(crate) struct HttpResponse {
    success: bool,
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
    truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Send an HTTP request to an API. Gives the status, headers and raw body.
#[tool(external, category = "network")]
pub(crate) fn request(
    url: String,
    /// Default GET.
    #[read_when("GET", "HEAD", "get", "head", None)]
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
) -> Result<Output<HttpResponse>> {
    let method = method.map_or("GET".to_owned(), |method| method.to_ascii_uppercase());
    let mut request = Request::new(&method, &parse_url(&url)?);
    if let Some(body) = body.filter(|body| !body.is_empty()) {
        if matches!(&*method, "GET" | "HEAD") {
            return Err(Error::new(format!("a {method} request cannot have a body"))
                .hint("Give a `method`, such as POST.")
                .with_code("invalid-arguments"));
        }
        if body.parse().is_ok_and(|json: Value| json.is_object() || json.is_array()) {
            request = request.header("content-type", "application/json");
        }
        request = request.body(body);
    }
    for (name, value) in headers.unwrap_or_default() {
        request = request.header(&name, value);
    }
    Ok(render(&request.send()?))
}

fn render(response: &Response) -> Output<HttpResponse> {
    let mut data = HttpResponse {
        success: response.status < 400,
        status: response.status,
        headers: BTreeMap::new(),
        body: String::new(),
        truncated: false,
        warnings: Vec::new(),
    };
    let mut report = format!("Status {}\n", data.status);
    for (name, value) in response.headers.iter().filter(|(name, _)| name != FINAL_URL_HEADER) {
        report += &format!("{name}: {value}\n");
        let joined = data.headers.entry(name.clone()).and_modify(|it| it.push_str(", "));
        joined.or_default().push_str(value);
    }
    match Body::from_response(response) {
        _ if response.body.is_empty() => {}
        Body::Text { text, had_errors, .. } => {
            report += &format!("\n{text}");
            data.body = text;
            data.truncated = had_errors;
        }
        Body::Binary(what) => {
            let warning = format!("The body is not text: it is {what}.");
            report += &format!("\n[{warning}]");
            data.warnings.push(warning);
        }
    }
    // It has no pages, since getting another would send the request again.
    let (start, rest) = page::split(&report);
    if !rest.is_empty() {
        let warning = format!(
            "{} more bytes are left out. Ask the server for less, or use web_fetch, which has pages.",
            rest.len()
        );
        data.body.truncate(data.body.len().saturating_sub(rest.len()));
        report = format!("{start}\n[{warning}]");
        data.warnings.push(warning);
    }
    data.truncated |= !data.warnings.is_empty();
    Output::new(report, data)
}

/// Parses an address as people write it, which may lack its `https://`.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim();
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::new(format!("{text:?} is not a web address: {cause}")).with_code("invalid-arguments")
    };
    let has_scheme = text.split_once("://").is_some_and(|(start, _)| !start.contains(['/', '?']));
    if !has_scheme && text.starts_with(['/', '.', '~']) {
        return Err(invalid(&"it names no host"));
    }
    let whole = if has_scheme { text.to_owned() } else { format!("https://{text}") };
    let url = Url::parse(&whole).map_err(|error| invalid(&error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(&"only http and https can be used"));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use agentos_sdk::{json, testing};

    use super::*;

    #[test]
    fn cut_or_binary_body_is_truncated() {
        let data = |body: &[u8]| {
            testing::queue_response(200, body);
            json!(request("a.test".into(), None, None, None).unwrap().data)
        };
        let expected = |body: String, warning: &str| json!({"success": true, "status": 200, "headers": {}, "body": body, "truncated": true, "warnings": [warning]});
        let cut = "4012 more bytes are left out. Ask the server for less, or use web_fetch, \
                   which has pages.";
        assert_eq!(data(&[b'x'; 20_000]), expected("x".repeat(15_988), cut));
        let binary = "The body is not text: it is binary data, 1 bytes.";
        assert_eq!(data(b"\0"), expected(String::new(), binary));
    }

    #[test]
    fn repeated_header_is_joined() {
        testing::queue_response(404, "");
        let mut response = Request::new("GET", parse_url("a.test").unwrap()).send().unwrap();
        response.headers = ["a", "b"].map(|value| ("vary".into(), value.into())).into();
        let output = render(&response);
        assert_eq!(output.text, "Status 404\nvary: a\nvary: b\n");
        let expected = json!({"success": false, "status": 404, "headers": {"vary": "a, b"}, "body": "", "truncated": false});
        assert_eq!(json!(output.data), expected);
    }

    #[test]
    fn address_is_completed_or_refused() {
        for (text, url) in [
            (" a.test/go?to=http://b.test ", "https://a.test/go?to=http://b.test"),
            ("http://bücher.test:81", "http://xn--bcher-kva.test:81/"),
        ] {
            assert_eq!(parse_url(text).unwrap().as_str(), url);
        }
        for text in ["", "file:///notes.txt", "/docs/page", "two words", "javascript:go()"] {
            assert_eq!(parse_url(text).unwrap_err().code(), "invalid-arguments", "{text}");
        }
    }
}
