//! Runs the OTLP exporter apart from the services, and reports its first failure.

use std::{
    fmt,
    sync::{Arc, Once},
};

use agentos_protocol::Failure;
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::{OTelSdkError, OTelSdkResult},
    trace::{SpanData, SpanExporter},
};
use tokio::runtime::{self, Runtime};
use tonic::transport::ClientTlsConfig;

use super::settings::Settings;

#[derive(Debug)]
pub(super) struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    /// Driven by the batch processor's thread, so that a flush outlives the services' runtime.
    runtime: &'static Runtime,
    reporter: Arc<FailureReporter>,
}

impl Exporter {
    pub(super) fn new(
        settings: &Settings,
        reporter: Arc<FailureReporter>,
    ) -> Result<Self, Failure> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        // Dropping a runtime waits for its lookups of names, which an exit must not.
        let runtime: &Runtime = Box::leak(runtime.map_err(Failure::failed)?.into());
        let _entered = runtime.enter();
        // A redirect would take the headers, which hold keys, to another host.
        let client = agentos_network::client().redirect(reqwest::redirect::Policy::none());
        let builder = opentelemetry_otlp::SpanExporter::builder();
        let otlp = match settings.protocol {
            Protocol::Grpc if settings.origin.starts_with("https:") => {
                let tls = ClientTlsConfig::new().with_native_roots();
                builder.with_tonic().with_tls_config(tls).build()
            }
            Protocol::Grpc => builder.with_tonic().build(),
            protocol => {
                let client = client.timeout(settings.timeout).build().map_err(Failure::failed)?;
                builder.with_http().with_protocol(protocol).with_http_client(client).build()
            }
        };
        Ok(Self { otlp: otlp.map_err(Failure::failed)?, runtime, reporter })
    }
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.runtime.block_on(self.otlp.export(batch)).inspect_err(|error| match error {
            OTelSdkError::InternalFailure(reason) => self.reporter.report(reason),
            other => self.reporter.report(other),
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

/// Reports once, since a collector that is down fails every few seconds.
#[derive(Debug)]
pub(super) struct FailureReporter {
    origin: String,
    report: fn(&str),
    once: Once,
}

impl FailureReporter {
    pub(super) fn new(settings: &Settings, report: fn(&str)) -> Self {
        Self { origin: settings.origin.clone(), report, once: Once::new() }
    }

    pub(super) fn report(&self, reason: impl fmt::Display) {
        self.once.call_once(|| {
            let failure = Failure::failed(format!("traces did not reach {}", self.origin))
                .hint(reason)
                .hint("Check that the collector is running, and that OTEL_EXPORTER_OTLP_PROTOCOL fits its port.");
            (self.report)(&failure.message);
        });
    }
}
