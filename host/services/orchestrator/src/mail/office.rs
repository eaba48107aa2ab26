//! Decides when each mailbox is emptied. Mailboxes are independent, so a slow plugin delays no other.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use agentos_bus::Context;
use agentos_home::files::{self, Stamp};
use agentos_protocol::{Failure, Notification, agent::AgentEvent, workspace::WorkspaceEvent};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{Delivery, Recipient};
use crate::{Orchestrator, Stay};

/// How late a timer can be. The wall clock is read afresh each time, since the clock that a sleep
/// runs on stops while the machine is suspended.
pub(crate) const ROUND: Duration = Duration::from_millis(500);
/// A mailbox with letters that could not be delivered is tried again this often.
const ROUNDS_BETWEEN_RETRIES: u32 = 10;
/// Timestamps can be two seconds coarse, and until one has passed a second change can hide in it.
const ROUNDS_OF_DOUBT: u32 = 5;

#[derive(Default)]
pub(crate) struct Office {
    woken: Mutex<HashSet<Recipient>>,
    settling: Mutex<Vec<oneshot::Sender<()>>>,
    bell: Notify,
}

impl Office {
    pub(super) fn wake(&self, recipient: Recipient) {
        self.woken.lock().insert(recipient);
        self.bell.notify_one();
    }

    pub(crate) async fn settle(&self, context: &Context) -> Result<(), Failure> {
        let (sender, settled) = oneshot::channel();
        self.settling.lock().push(sender);
        self.bell.notify_one();
        context.until_cancelled(settled).await?.map_err(Failure::failed)
    }
}

/// What a round last saw in a mailbox, so that an idle one costs a single `stat`.
#[derive(Default)]
struct Seen {
    stamp: Option<Stamp>,
    rounds_of_doubt: u32,
    first_due: Option<Timestamp>,
    rounds_to_skip: u32,
}

impl Orchestrator {
    pub(crate) fn deliver_mail(self: Arc<Self>) -> impl Future<Output = Result<(), Failure>> {
        let mut conversation = self.bus.subscribe(|event| {
            matches!(
                event.body,
                Notification::Workspace(WorkspaceEvent::MessageReceived { .. })
                    | Notification::Agent(AgentEvent::ResponseGenerated { .. })
            )
        });
        async move {
            let (mut running, mut busy) = (JoinSet::new(), HashSet::new());
            let (mut seen, mut turns) = (HashMap::new(), Vec::new());
            let mut next_round = Instant::now();
            loop {
                let settling = std::mem::take(&mut *self.office.settling.lock());
                while let Some(event) = conversation.try_next() {
                    self.forward(&event, &mut turns).await;
                }
                let ready: Vec<_> =
                    self.office.woken.lock().extract_if(|it| !busy.contains(it)).collect();
                for recipient in ready {
                    busy.insert(recipient.clone());
                    let work = self.clone().empty_mailbox(recipient.clone());
                    running.spawn(async move { (recipient, work.await) });
                }
                match running.is_empty() {
                    // The only error is that the requester has given up.
                    true => {
                        settling.into_iter().for_each(|waiter| waiter.send(()).unwrap_or_default())
                    }
                    false => self.office.settling.lock().extend(settling),
                }
                tokio::select! {
                    () = self.office.bell.notified() => {}
                    event = conversation.next() => self.forward(&event, &mut turns).await,
                    Some(ended) = running.join_next() => {
                        let (recipient, outcome) = ended.map_err(Failure::failed)?;
                        busy.remove(&recipient);
                        outcome.unwrap_or_else(|failure| self.announce(failure));
                    }
                    () = sleep_until(next_round), if self.stay == Stay::Resident => {
                        next_round = Instant::now() + ROUND;
                        self.make_round(&mut seen)?;
                    }
                }
            }
        }
    }

    /// Finds the timers that are due, and the events that a dead process left.
    fn make_round(&self, seen: &mut HashMap<Recipient, Seen>) -> Result<(), Failure> {
        for path in files::entries(&self.mailboxes())? {
            let recipient = match path.file_name().and_then(|name| name.to_str()) {
                Some(name) if name == Recipient::Bus.name() => Recipient::Bus,
                Some(name) if let Ok(plugin) = name.parse() => Recipient::Plugin(plugin),
                _ => continue,
            };
            let stamp = Stamp::of(&path)?;
            let seen = seen.entry(recipient.clone()).or_default();
            if seen.stamp != stamp {
                *seen = Seen { stamp, rounds_of_doubt: ROUNDS_OF_DOUBT, ..Seen::default() };
            }
            if let Some(left) = seen.rounds_of_doubt.checked_sub(1) {
                let letters = Delivery::all_in(&path, |failure| self.announce(failure))?;
                seen.first_due = letters.first().map(|first| first.letter.due());
                seen.rounds_of_doubt = left;
            }
            if seen.first_due.is_none_or(|due| due > Timestamp::now()) {
                continue;
            }
            if seen.rounds_to_skip == 0 {
                self.office.wake(recipient);
            }
            seen.rounds_to_skip =
                seen.rounds_to_skip.checked_sub(1).unwrap_or(ROUNDS_BETWEEN_RETRIES);
        }
        Ok(())
    }
}
