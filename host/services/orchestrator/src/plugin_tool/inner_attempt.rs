//! One run of a call that another plugin has made. In place of a commit, it leaves its changes with
//! the outer call.

use std::{collections::HashMap, mem, sync::Arc};

use agentos_event_queue::Outbox;
use agentos_protocol::{Erased, Failure, PluginName};
use agentos_registry::World;
use agentos_sandbox::Instance;
use parking_lot::Mutex;

use super::{
    PluginCall,
    attempt::{self, Ended},
    capabilities::Capabilities,
    instances,
};
use crate::{
    handler::{Attempt, Completed, Step},
    inner_calls::OuterCall,
    request::RequestContext,
};

/// What a call's inner calls have left, besides files.
#[derive(Default)]
pub(crate) struct InnerWork {
    /// One call of each plugin that has changed something, with the events and timers of all its calls.
    senders: Mutex<Vec<(Arc<PluginCall>, Outbox)>>,
    /// A service's usual instance has not seen the outer call's changes, so inner calls have their own.
    services: Erased<Mutex<HashMap<PluginName, Instance>>>,
}

impl InnerWork {
    /// Takes what is to be committed. The services go too, since their memory was a copy of that.
    pub(super) fn take(&self) -> Vec<(Arc<PluginCall>, Outbox)> {
        self.services.lock().clear();
        mem::take(&mut self.senders.lock())
    }

    fn add(&self, job: Arc<PluginCall>, outbox: Outbox) {
        let mut senders = self.senders.lock();
        match senders.iter_mut().find(|(known, _)| known.plugin.name == job.plugin.name) {
            Some((_, earlier)) => {
                earlier.events.extend(outbox.events);
                earlier.timers.extend(outbox.timers);
            }
            None => senders.push((job, outbox)),
        }
    }
}

pub(super) async fn run(
    request: &Arc<RequestContext>,
    outer: &OuterCall,
    job: &Arc<PluginCall>,
    attempt: Attempt,
) -> Result<Step, Failure> {
    attempt::begin(request, job)?;
    let plugin = &job.plugin;
    let kept = outer.work.services.lock().remove(&plugin.name);
    let mut instance = match kept {
        Some(instance) => instance,
        None if plugin.world == World::Service => {
            instances::start_within(request, &outer.deadline, job).await?
        }
        None => plugin.program()?.instance(),
    };
    let capabilities = Arc::new(Capabilities::new(request, job, attempt.permitted));
    let call = attempt::call_context(request, job, &capabilities);
    let outcome = instance.call_within(&outer.deadline, job.action(), call).await;
    if !job.can_rerun(request) {
        outer.job.forbid_rerun();
    }
    let Ended { result, transaction, outbox, inner } =
        match attempt::end(request, job, &capabilities, outcome) {
            Ok(ended) => ended,
            Err(interrupted) => return Ok(*interrupted),
        };
    let output = result?;
    let transaction = transaction.ok_or_else(Failure::cancelled)?;
    let completed = Completed { output, changes: Vec::new() };
    if !inner.is_empty() {
        // Those calls may have changed the data of a service that is kept here.
        outer.work.services.lock().clear();
    }
    if plugin.world == World::Service {
        outer.work.services.lock().insert(plugin.name.clone(), instance);
    }
    if !transaction.is_empty() || !outbox.is_empty() {
        outer.work.add(job.clone(), outbox);
    }
    inner.into_iter().for_each(|(job, outbox)| outer.work.add(job, outbox));
    outer.files.absorb(transaction);
    Ok(Step::Done(completed))
}
