//! What every span does: it starts under the current one, encloses some work, and ends.

use agentos_protocol::{Failure, secret::Mask};
use opentelemetry::{
    Context, KeyValue,
    context::{FutureExt, WithContext},
    trace::{SpanKind, SpanRef, Status, TraceContextExt, Tracer},
};

use crate::TRACING;

/// A model chooses the names of the tools that it calls, and may send any text as one.
const MAX_NAME_BYTES: usize = 128;

/// An open span, or nothing if tracing is off.
#[derive(Default)]
pub struct Span(Option<Context>);

impl Span {
    /// Starts the span `OPERATION SUBJECT`. `subject_key` is the attribute that names the subject.
    pub(crate) fn start(
        operation: &'static str,
        kind: SpanKind,
        subject_key: &'static str,
        subject: &str,
    ) -> Self {
        Self(TRACING.get().map(|tracing| {
            let subject = &subject[..subject.floor_char_boundary(MAX_NAME_BYTES)];
            let attributes = [
                KeyValue::new("gen_ai.operation.name", operation),
                KeyValue::new(subject_key, subject.to_owned()),
            ];
            let builder = tracing.tracer.span_builder(format!("{operation} {subject}"));
            let span = builder.with_kind(kind).with_attributes(attributes).start(&tracing.tracer);
            Context::current_with_span(span)
        }))
    }

    /// Makes this the parent of the spans that `work` starts.
    pub fn enclose<F: Future>(&self, work: F) -> WithContext<F> {
        work.with_context(self.0.clone().unwrap_or_else(Context::current))
    }

    fn recording(&self) -> Option<SpanRef<'_>> {
        self.0.as_ref().map(TraceContextExt::span).filter(SpanRef::is_recording)
    }

    pub(crate) fn set<I: IntoIterator<Item = KeyValue>>(&self, attributes: impl FnOnce() -> I) {
        if let Some(span) = self.recording() {
            span.set_attributes(attributes());
        }
    }

    /// Sets attributes that hold content, if that is captured and the secrets can be read.
    pub(crate) fn set_content<I: IntoIterator<Item = KeyValue>>(
        &self,
        attributes: impl FnOnce(&Mask) -> I,
    ) {
        if let Some(mask) = self.mask() {
            self.set(|| attributes(&mask));
        }
    }

    fn mask(&self) -> Option<Mask> {
        self.recording()?;
        TRACING.get()?.content.as_ref()?().ok()
    }

    /// A failure's message may quote a file or an argument, so it counts as content.
    pub(crate) fn end(self, failure: Option<&Failure>) {
        let Some(span) = self.recording() else { return };
        if let Some(Failure { code, message, .. }) = failure {
            let description = self.mask().map(|mask| crate::content::text(message, &mask));
            span.set_attribute(KeyValue::new("error.type", code.as_str().to_owned()));
            span.set_status(Status::error(description.unwrap_or_default()));
        }
        span.end();
    }
}
