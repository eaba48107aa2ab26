//! Sends spans to the collector that the standard `OTEL_*` environment variables name.

mod exporter;
mod settings;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use agentos_protocol::Failure;
use opentelemetry::{InstrumentationScope, KeyValue, global::BoxedTracer, trace::TracerProvider};
use opentelemetry_sdk::{
    Resource,
    trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider},
};

use self::{
    exporter::{Exporter, FailureReporter},
    settings::{Settings, variable},
};
use crate::MaskSource;

/// With the rest of an exit, this stays under a second.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(700);
/// Spans with content are large, and collectors refuse a batch of over 4 MiB.
const MAX_BATCH_SPANS_WITH_CONTENT: usize = 12;

static STARTED: OnceLock<(SdkTracerProvider, Arc<FailureReporter>)> = OnceLock::new();

/// Starts exporting if the environment asks for it, on a thread of its own. `report` is told of the
/// first failure, and of settings that cannot be used. Neither stops the work that is traced.
pub fn start(mask: MaskSource, report: fn(&str)) {
    if let Err(failure) = try_start(mask, report) {
        report(&Failure::failed("no traces are exported").hint(failure).message);
    }
}

fn try_start(mask: MaskSource, report: fn(&str)) -> Result<(), Failure> {
    let Some(settings) = Settings::from_environment()? else { return Ok(()) };
    let reporter = Arc::new(FailureReporter::new(&settings, report));
    let mut batches = BatchConfigBuilder::default();
    if settings.captures_content {
        batches = batches.with_max_export_batch_size(MAX_BATCH_SPANS_WITH_CONTENT);
    }
    let processor = BatchSpanProcessor::builder(Exporter::new(&settings, reporter.clone())?);
    let provider = SdkTracerProvider::builder()
        .with_span_processor(processor.with_batch_config(batches.build()).build())
        .with_resource(resource())
        .build();
    let scope = InstrumentationScope::builder("agentos").with_version(env!("CARGO_PKG_VERSION"));
    let tracer = BoxedTracer::new(Box::new(provider.tracer_with_scope(scope.build())));
    crate::enable(tracer, settings.captures_content.then_some(mask));
    STARTED.get_or_init(|| (provider, reporter));
    Ok(())
}

fn resource() -> Resource {
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || attributes.split(',').any(|it| it.trim_start().starts_with("service.name="));
    let name = (!is_named).then(|| KeyValue::new("service.name", "agentos"));
    Resource::builder().with_attributes(name).build()
}

/// Sends the spans that have ended, and gives up after 0.7 seconds. Only exiting may follow.
pub fn flush() {
    if let Some((provider, reporter)) = STARTED.get()
        && provider.shutdown_with_timeout(FLUSH_TIMEOUT).is_err()
    {
        reporter.report("It did not take them before the exit.");
    }
}
