//! The limits on what a plugin keeps: its data and its cache.

use std::io::ErrorKind;

use agentos_overlay::{Overlay, Transaction};
use agentos_protocol::{Code, Failure};
use agentos_storage::files::PathContext;
use agentos_text as text;

use super::PluginCall;
use crate::request::RequestContext;

/// Data that is over the limit already may still shrink.
pub(crate) fn check_data(
    request: &RequestContext,
    job: &PluginCall,
    transaction: &Transaction,
) -> Result<(), Failure> {
    let limit = u64::from(request.orchestrator.home.config().limits.data_mib) << 20;
    match transaction.grown_size(job.data()).path_context("read", job.data())? {
        Some(size) if size > limit => Err(over_limit(job, "data", limit)),
        _ => Ok(()),
    }
}

pub(crate) fn save_cache(
    request: &RequestContext,
    job: &PluginCall,
    overlay: &mut Overlay,
) -> Result<(), Failure> {
    let limit = u64::from(request.orchestrator.home.config().limits.cache_mib) << 20;
    match overlay.save_cache(limit) {
        Err(error) if error.kind() == ErrorKind::QuotaExceeded => {
            Err(over_limit(job, "cache", limit))
        }
        saved => saved.path_context("write", &job.mounts.cache),
    }
}

fn over_limit(job: &PluginCall, folder: &str, limit: u64) -> Failure {
    let limit = text::size(limit);
    let problem = format!(
        "{}'s {folder} would be over the limit of {limit}, and was not saved",
        job.plugin.name
    );
    Failure::new(Code::LIMIT, problem)
        .hint(format!("To allow more, raise limits.{folder}_mib in config.yaml."))
}
