//! `web_search`, through SearXNG or Brave.

use agentos_sdk::{
    Error, Output, Result, Value, context, data,
    http::{Request, Response},
    tool,
};
use url::Url;

use crate::{fetch::require_success, html, request};

const BRAVE_ORIGIN: &str = "https://api.search.brave.com";
/// Has the host show the plugin as failing, until a search works or the settings change.
const INVALID_SETTINGS: &str = "invalid-settings";
const MAX_RESULTS: usize = 8;
const MAX_SNIPPET_BYTES: usize = 400;
const SETUP_HINT: &str = "\
The user can choose one under `settings` in plugins/web/config.yaml in the AgentOS home:
  searxng: http://localhost:8888
  brave: true   (and run: agentos secrets set BRAVE_API_KEY --plugin web)";

#[data]
#[derive(Default)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    #[schemars(regex(pattern = r"^\s*(https?://\S+|[^\s/.~:][^\s/:]*(:\d+)?(/\S*)?|\[\S+)\s*$"))]
    searxng: Option<String>,
    // A plugin cannot tell whether a secret is set, so Brave has to be chosen here too.
    #[schemars(extend("type" = ["boolean", "string", "null"], "pattern" = "^https?://"))]
    brave: Option<Value>,
}

#[data]
#[derive(Debug)]
pub(crate) struct SearchResults {
    items: Vec<SearchResult>,
}

#[data]
#[derive(Debug)]
struct SearchResult {
    title: String,
    url: String,
    snippet: String,
}

/// Search the web. Gives titles, addresses and snippets.
#[tool(read, category = "network")]
pub(crate) fn search(query: String) -> Result<Output<SearchResults>> {
    if query.trim().is_empty() {
        return Err(Error::new("the query is empty").with_code("invalid-arguments"));
    }
    let settings = context::settings::<Option<Settings>>()?.unwrap_or_default();
    match (settings.searxng, settings.brave) {
        (Some(server), _) => searxng(&server, &query),
        (None, Some(Value::Bool(true))) => brave(BRAVE_ORIGIN, &query),
        (None, Some(Value::String(server))) if server.contains("://") => brave(&server, &query),
        _ => {
            Err(Error::new("no search engine is set up").hint(SETUP_HINT).with_code("unavailable"))
        }
    }
}

fn searxng(server: &str, query: &str) -> Result<Output<SearchResults>> {
    let url = endpoint(server, "/search")?;
    let response = send_query(&url, query, ("format", "json"))
        .map_err(|error| if error.code() == "failed" { blame_address(error) } else { error })?;
    if response.status == 403 {
        return Err(Error::new(format!("{url} refuses to answer in JSON"))
            .hint("Add `json` to search.formats in that SearXNG's settings.yml.")
            .with_code(INVALID_SETTINGS));
    }
    let answer = answer(&response, &url)?;
    let results = answer["results"].as_array().ok_or_else(|| unexpected(&url))?;
    let failures = answer["unresponsive_engines"].as_array().into_iter().flatten();
    let failures: Vec<_> =
        failures.map(|it| format!("{}: {}", text(&it[0]), text(&it[1]))).collect();
    if results.is_empty() && !failures.is_empty() {
        return Err(Error::new("SearXNG found nothing, and some of its engines failed")
            .hint(failures.join("\n")));
    }
    Ok(render(results, "content", text))
}

fn brave(server: &str, query: &str) -> Result<Output<SearchResults>> {
    let url = endpoint(server, "/res/v1/web/search")?;
    let response = send_query(&url, query, ("count", &MAX_RESULTS.to_string()))?;
    // It answers a wrong key with 422, as it does a wrong query.
    let names_key = response.status == 422 && response.text().to_lowercase().contains("token");
    if names_key || matches!(response.status, 401 | 403) {
        return Err(Error::new("Brave refused the key")
            .hint("To set it: agentos secrets set BRAVE_API_KEY --plugin web"));
    }
    let answer = answer(&response, &url)?;
    // `web` is absent when nothing was found, and the texts are HTML.
    let results = answer["web"]["results"].as_array().map_or(&[][..], Vec::as_slice);
    Ok(render(results, "description", |value| html::to_text(&text(value))))
}

/// `server` may end with `path` already.
fn endpoint(server: &str, path: &str) -> Result<Url> {
    let mut url = request::parse_url(server).map_err(blame_address)?;
    let folder = url.path().trim_end_matches('/').trim_end_matches(path).to_owned();
    url.set_path(&(folder + path));
    Ok(url)
}

fn send_query(url: &Url, query: &str, (name, value): (&str, &str)) -> Result<Response> {
    let request = Request::new("GET", url).header("accept", "application/json");
    request.query("q", query).query(name, value).send()
}

fn answer(response: &Response, url: &Url) -> Result<Value> {
    let is_wrong_address = matches!(response.status, 404 | 405);
    require_success(response, url)
        .map_err(|error| if is_wrong_address { blame_address(error) } else { error })?;
    response.json().ok().filter(Value::is_object).ok_or_else(|| unexpected(url))
}

fn unexpected(url: &Url) -> Error {
    blame_address(Error::new(format!("{url} did not answer with search results")))
}

fn blame_address(error: Error) -> Error {
    error
        .hint("Check the address under `settings` in plugins/web/config.yaml.")
        .with_code(INVALID_SETTINGS)
}

fn text(value: &Value) -> String {
    let line = value.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(MAX_SNIPPET_BYTES)].to_owned()
}

fn render(
    results: &[Value],
    snippet_key: &str,
    plain: fn(&Value) -> String,
) -> Output<SearchResults> {
    let items = results.iter().filter_map(|result| {
        let url = result["url"].as_str()?.to_owned();
        Some(SearchResult {
            title: plain(&result["title"]),
            url,
            snippet: plain(&result[snippet_key]),
        })
    });
    let items: Vec<_> = items.take(MAX_RESULTS).collect();
    let entry = |SearchResult { title, url, snippet }: &SearchResult| {
        format!("{title}\n{url}\n{snippet}").trim().to_owned()
    };
    let entries: Vec<_> = items.iter().map(entry).collect();
    let text = if entries.is_empty() { "No results.".to_owned() } else { entries.join("\n\n") };
    Output::new(text, SearchResults { items })
}

#[cfg(test)]
mod tests {
    use agentos_sdk::{
        json,
        testing::{queue_response, set_settings},
    };

    use super::*;

    #[test]
    fn engine_that_fails_is_not_taken_for_no_results() {
        let searxng = json!({"searxng": "http://a.test"});
        let brave = json!({"brave": true});
        let blocked = r#"{"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}"#;
        for (settings, status, body, cause) in [
            (&searxng, 403, "Forbidden", "search.formats"),
            (&searxng, 200, "<html>", "did not answer with search results"),
            (&searxng, 200, blocked, "bing: CAPTCHA"),
            (&brave, 422, r#"{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}"#, "secrets set"),
            (&brave, 429, "Slow down", "status 429\n  Slow down"),
            (&json!({"searx": "http://a.test"}), 200, "", "unknown field `searx`"),
        ] {
            set_settings(settings.clone());
            queue_response(status, body);
            let error = search("otters".into()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn brave_answer_without_a_web_section_has_no_results() {
        set_settings(json!({"brave": true}));
        queue_response(200, r#"{"type": "search"}"#);
        assert_eq!(search("otters".into()).unwrap().text, "No results.");
    }

    #[test]
    fn server_may_be_given_with_or_without_its_path() {
        for server in ["http://a.test/x", "http://a.test/x/", "http://a.test/x/search"] {
            assert_eq!(endpoint(server, "/search").unwrap().as_str(), "http://a.test/x/search");
        }
    }
}
