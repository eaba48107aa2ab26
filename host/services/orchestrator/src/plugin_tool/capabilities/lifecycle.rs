//! What a service can reach between calls.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_protocol::{CallId, Failure, ToolName, secret::Mask, tool::Caller};
use agentos_registry::Plugin;
use agentos_sandbox::Host;

use super::{context, log};
use crate::request::RequestContext;

/// What a service's `start`, `health` and `stop` get: its settings and a log, and nothing else.
pub(crate) struct Lifecycle {
    plugin: Arc<Plugin>,
    context: Context,
    mask: Mask,
}

impl Lifecycle {
    pub(crate) fn new(request: &RequestContext, plugin: &Arc<Plugin>) -> Self {
        Self {
            plugin: plugin.clone(),
            context: request.context.clone(),
            mask: request.mask.clone(),
        }
    }
}

impl Host for Lifecycle {
    fn context(&self) -> String {
        context(&self.plugin, &Caller::default(), Vec::new()).to_string()
    }

    fn config(&self) -> Result<Vec<(String, String)>, Failure> {
        self.plugin.config_values()
    }

    fn log(&self, level: &str, message: &str) {
        log(
            &self.context,
            &self.mask,
            &CallId::random(),
            &ToolName::new(self.plugin.name.as_str()),
            None,
            level,
            message,
        );
    }
}
