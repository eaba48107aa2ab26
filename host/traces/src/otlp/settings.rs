//! The variables that decide whether and how to export. The exporter reads the others itself.

use std::{env, time::Duration};

use agentos_protocol::Failure;
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol};
use url::Url;

const CAPTURE_CONTENT: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

pub(super) struct Settings {
    pub(super) protocol: Protocol,
    /// The collector's scheme, host and port. The rest of its address may hold a key.
    pub(super) origin: String,
    pub(super) timeout: Duration,
    pub(super) captures_content: bool,
}

impl Settings {
    /// Returns `None` unless an endpoint, or the OTLP exporter, is named.
    pub(super) fn from_environment() -> Result<Option<Self>, Failure> {
        let endpoint = exporter_variable("ENDPOINT");
        let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
            Some(names) => names.split(',').any(|it| it.trim().eq_ignore_ascii_case("otlp")),
            None => endpoint.is_some(),
        };
        if !is_wanted || is_one_of("OTEL_SDK_DISABLED", &["true"]) {
            return Ok(None);
        }
        let protocol = protocol()?;
        let origin = match endpoint {
            Some((name, address)) => origin(&name, &address, protocol)?,
            None if protocol == Protocol::Grpc => "http://localhost:4317".into(),
            None => "http://localhost:4318".into(),
        };
        let millis = exporter_variable("TIMEOUT").and_then(|(_, millis)| millis.parse().ok());
        Ok(Some(Self {
            protocol,
            origin,
            timeout: millis.map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis),
            captures_content: is_one_of(CAPTURE_CONTENT, &["true", "span_only", "span_and_event"]),
        }))
    }
}

fn protocol() -> Result<Protocol, Failure> {
    let Some((name, value)) = exporter_variable("PROTOCOL") else {
        return Ok(Protocol::HttpBinary);
    };
    match value.to_ascii_lowercase().as_str() {
        "http/protobuf" => Ok(Protocol::HttpBinary),
        "http/json" => Ok(Protocol::HttpJson),
        "grpc" => Ok(Protocol::Grpc),
        _ => Err(Failure::failed(format!(
            "{name} is `{value}`. Set it to http/protobuf, http/json or grpc."
        ))),
    }
}

/// Checks the address too, since the exporter would put its default in the place of a bad one.
fn origin(name: &str, address: &str, protocol: Protocol) -> Result<String, Failure> {
    let is_bare_host = protocol == Protocol::Grpc && !address.contains("://");
    let scheme = match exporter_variable("INSECURE") {
        _ if !is_bare_host => "",
        Some((_, value)) if value.eq_ignore_ascii_case("true") => "http://",
        _ => "https://",
    };
    let url = Url::parse(&format!("{scheme}{address}")).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(|url| url.origin().ascii_serialization()).ok_or_else(|| {
        Failure::failed(format!("{name} is no address. Write it like http://localhost:4318."))
    })
}

/// Returns the name and value of the variable for traces, or else of the one for every signal.
fn exporter_variable(setting: &str) -> Option<(String, String)> {
    ["TRACES_", ""].into_iter().find_map(|signal| {
        let name = format!("OTEL_EXPORTER_OTLP_{signal}{setting}");
        variable(&name).map(|value| (name, value))
    })
}

fn is_one_of(name: &str, values: &[&str]) -> bool {
    variable(name).is_some_and(|value| values.iter().any(|it| it.eq_ignore_ascii_case(&value)))
}

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
