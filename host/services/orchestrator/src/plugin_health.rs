//! Finds out whether plugins work: from their calls, and in a long-running process by starting,
//! checking and restarting their services.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use agentos_bus::blocking;
use agentos_event_queue::{FROM_HOST, QueuedEvent};
use agentos_protocol::{
    Failure, PluginName, SystemEvent,
    event_queue::{QueueEvent, Recipient},
    plugin::STARTED_TOPIC,
    tool::{CallOptions, Caller},
};
use agentos_registry::{Plugin, World};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use crate::{
    Orchestrator,
    plugin_tool::{PluginCall, Plugins},
    request::RequestContext,
};

const HEALTH_INTERVAL: Duration = Duration::from_secs(30);

/// Each service's problem at its last check, if it had one.
#[derive(Default)]
pub(crate) struct Health(Mutex<HashMap<PluginName, Option<String>>>);

impl Health {
    pub(crate) fn problem(&self, plugin: &PluginName) -> Option<String> {
        self.0.lock().get(plugin).cloned().flatten()
    }
}

/// Tells the registry how a call ended, since that may show its plugin's settings to be wrong.
pub(crate) fn record_call(request: &RequestContext, job: &PluginCall, failure: Option<&Failure>) {
    let mut failure = failure.cloned();
    failure.iter_mut().for_each(|failure| request.mask.text(&mut failure.message));
    let outcome = failure.as_ref().map_or(Ok(()), Err);
    let registry = &request.orchestrator.plugins.registry;
    if let Err(unrecorded) = registry.record_outcome(&job.plugin, &job.call.tool, outcome) {
        request.orchestrator.notify(unrecorded);
    }
}

/// Starts the services that are down once their back-off allows, and checks the rest.
pub(crate) async fn supervise(
    orchestrator: Arc<Orchestrator>,
    reloaded: Arc<Notify>,
) -> Result<(), Failure> {
    let mut next_check = Instant::now() + HEALTH_INTERVAL;
    loop {
        let this = orchestrator.clone();
        let services = blocking(move || wanted_services(&this.plugins)).await?;
        let check_all = Instant::now() >= next_check;
        if check_all {
            next_check = Instant::now() + HEALTH_INTERVAL;
        }
        let mut wake = next_check;
        for plugin in services {
            let due = orchestrator
                .plugins
                .instances
                .down_until(&plugin)
                .map_or(check_all, |until| until <= Instant::now());
            if due {
                let problem = check_service(&orchestrator, &plugin).await.err();
                record_health(&orchestrator, &plugin.name, problem.as_ref());
                if let Some(failure) = problem {
                    orchestrator
                        .notify(failure.hint(format!("{} will be restarted.", plugin.name)));
                }
            }
            wake = wake.min(orchestrator.plugins.instances.down_until(&plugin).unwrap_or(wake));
        }
        // Never at once, in case a service is down for a reason that sets no back-off.
        timeout_at(wake.max(Instant::now() + Duration::from_millis(250)), reloaded.notified())
            .await
            .ok();
    }
}

/// Returns the enabled services, and stops the ones that have been disabled or removed.
fn wanted_services(plugins: &Plugins) -> Result<Vec<Arc<Plugin>>, Failure> {
    let services =
        plugins.registry.enabled()?.into_iter().filter(|plugin| plugin.world == World::Service);
    let services: Vec<_> =
        services.filter_map(|plugin| plugins.registry.runnable(&plugin.name).ok()).collect();
    let unwanted =
        plugins.instances.take_unless(|name| services.iter().any(|plugin| plugin.name == *name));
    unwanted.into_iter().for_each(|service| service.stop());
    Ok(services)
}

async fn check_service(
    orchestrator: &Arc<Orchestrator>,
    plugin: &Arc<Plugin>,
) -> Result<(), Failure> {
    let guard = orchestrator.plugins.instances.lock(plugin, None).await?;
    // Lifecycle functions reach no working folder.
    let options = CallOptions { background: true, ..CallOptions::in_folder(PathBuf::from("/")) };
    let request = RequestContext::new(
        orchestrator.clone(),
        orchestrator.bus.context(),
        Caller::default(),
        options,
    )?;
    let plugin = plugin.clone();
    blocking(move || {
        let _guard = guard;
        let lease = request.orchestrator.plugins.instances.lease(&request, &plugin)?;
        let is_new = lease.check_health(&request).map_err(|failure| {
            Failure::failed(format!("{} is unhealthy: {failure}", plugin.name))
        })?;
        if is_new { queue_started_event(&request.orchestrator, &plugin) } else { Ok(()) }
    })
    .await
}

fn record_health(orchestrator: &Orchestrator, plugin: &PluginName, problem: Option<&Failure>) {
    let problem = problem.map(|failure| failure.message.clone());
    let before = orchestrator.plugins.health.0.lock().insert(plugin.clone(), problem.clone());
    if before.as_ref() != Some(&problem) {
        let service = format!("plugin {plugin}");
        orchestrator.bus.context().publish(SystemEvent::Health { service, problem });
    }
}

/// The event belongs to no working folder, so its handler gets one that no grant can reach.
fn queue_started_event(orchestrator: &Orchestrator, plugin: &Plugin) -> Result<(), Failure> {
    if plugin.receives(STARTED_TOPIC) {
        let queue = &orchestrator.plugins.events;
        let recipient = Recipient::Plugin(plugin.name.clone());
        let event =
            QueuedEvent::new(STARTED_TOPIC, FROM_HOST, json!({}), &queue.folder(&recipient)?);
        queue.push(&recipient, &event)?;
        orchestrator.bus.context().publish(QueueEvent::Queued { recipient });
    }
    Ok(())
}
