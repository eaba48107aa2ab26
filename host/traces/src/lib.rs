//! Turns, model requests and tool calls as OpenTelemetry spans, by the GenAI semantic conventions.
//!
//! A span's parent is OpenTelemetry's current context, which the bus carries from a request to its
//! handler. Until [`enable`] is called, each function here only runs the work that it is given.

mod content;
#[cfg(feature = "otlp")]
pub mod otlp;
mod span;
mod spans;

use std::sync::OnceLock;

use agentos_protocol::{Failure, secret::Mask};
use opentelemetry::global::BoxedTracer;
pub use span::Span;
pub use spans::{AgentSpan, ModelSpan, ToolSpan};

static TRACING: OnceLock<Tracing> = OnceLock::new();

/// Returns the secrets to hide. It is called for each text, since a token may have been renewed.
pub type MaskSource = Box<dyn Fn() -> Result<Mask, Failure> + Send + Sync>;

struct Tracing {
    tracer: BoxedTracer,
    /// Set if messages, arguments and results are captured.
    content: Option<MaskSource>,
}

/// Records every later span of this process with `tracer`. Only the first call counts. With
/// `content`, spans also have messages, arguments and results.
pub fn enable(tracer: BoxedTracer, content: Option<MaskSource>) {
    TRACING.get_or_init(|| Tracing { tracer, content });
}
