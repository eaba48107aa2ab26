//! Runs a plugin's handler on an event, through the same pipeline as a call.

use std::sync::Arc;

use agentos_bus::{Context, blocking};
use agentos_event_queue::{FROM_USER, PendingEvent, QueuedEvent};
use agentos_protocol::{
    Failure, PluginName,
    change::FileChange,
    event_queue::{DeliverEvent, Delivery, EmitEvent},
    tool::{CallOptions, Caller},
};

use crate::{
    Orchestrator, pipeline,
    plugin_tool::{Preparer, check_topic},
    request::RequestContext,
};

pub(crate) async fn emit(
    orchestrator: Arc<Orchestrator>,
    EmitEvent { plugin, topic, payload, options }: EmitEvent,
    context: Context,
) -> Result<Vec<FileChange>, Failure> {
    check_topic(&topic)?;
    let event = QueuedEvent::new(&topic, FROM_USER, payload, &options.folder);
    let request = RequestContext::new(orchestrator, context, Caller::default(), options)?;
    handle(request, plugin, event, None).await
}

/// Does nothing if another process has handled the event.
pub(crate) async fn deliver(
    orchestrator: Arc<Orchestrator>,
    DeliverEvent { plugin, file, contents }: DeliverEvent,
    context: Context,
) -> Result<Delivery, Failure> {
    let registry = orchestrator.plugins.registry.clone();
    let name = plugin.clone();
    let current = blocking(move || Ok(registry.get(&name).ok())).await?;
    if current.is_none_or(|current| orchestrator.plugins.instances.is_backing_off(&current)) {
        return Ok(Delivery::Postponed);
    }
    let pending = PendingEvent::parse(file, contents)?;
    let event = pending.event.clone();
    let options = CallOptions { background: true, ..CallOptions::in_folder(event.folder.clone()) };
    let caller = event.caller.clone().unwrap_or_default();
    let request = RequestContext::new(orchestrator, context, caller, options)?;
    Ok(handle(request, plugin, event, Some(pending))
        .await
        .map_or_else(Delivery::Failed, |_| Delivery::Handled))
}

async fn handle(
    request: Arc<RequestContext>,
    plugin: PluginName,
    event: QueuedEvent,
    pending: Option<PendingEvent>,
) -> Result<Vec<FileChange>, Failure> {
    let preparing = request.clone();
    let job = Arc::new(
        blocking(move || Preparer::new(&preparing).event(&plugin, &event, pending)).await?,
    );
    pipeline::run_quietly(&request, &job.call, job.clone()).await.map(|completed| completed.changes)
}
