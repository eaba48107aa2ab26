//! Sending: from what a call asked for to letters in its commit.

use std::{collections::BTreeMap, path::Path, time::Duration};

use agentos_home::files::{self, Doing};
use agentos_overlay::{Attachment, Transaction};
use agentos_protocol::{Code, Failure};
use agentos_registry::{Plugin, STARTED_TOPIC};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Recipient,
    letter::{Chain, FROM_HOST, Letter},
};
use crate::{
    Orchestrator,
    job::{Job, Setting},
};

/// A timer starts a new chain of events, so one that a handler sets waits at least this long.
const HANDLERS_PACE: Duration = Duration::from_secs(1);
/// A chat reads a whole mailbox whenever it changes.
const FULL_MAILBOX: usize = 10_000;

#[derive(Default)]
pub(crate) struct Outbox {
    /// Topics and payloads.
    pub(crate) events: Vec<(String, Value)>,
    /// `None` cancels one.
    pub(crate) timers: BTreeMap<String, Option<Timestamp>>,
}

impl Outbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.timers.is_empty()
    }
}

/// What to do once the commit has landed.
#[derive(Default)]
pub(crate) struct Posted {
    recipients: Vec<Recipient>,
    notice: Option<String>,
}

impl Orchestrator {
    /// Adds a call's letters to its transaction, along with the removal of the one that it handled.
    pub(crate) fn post(
        &self,
        setting: &Setting,
        job: &Job,
        outbox: Outbox,
        claimed: Option<Attachment>,
        transaction: &mut Transaction,
    ) -> Result<Posted, Failure> {
        let mut posted = Posted::default();
        if setting.dry_run.is_some() || (outbox.is_empty() && claimed.is_none()) {
            return Ok(posted);
        }
        // Undoing the plugin's note that it has rung would make it ring, or start its agent, again.
        if job.delivery().is_some_and(|it| it.letter.is_timer()) && !outbox.events.is_empty() {
            transaction.make_final(job.data());
        }
        let mut attachment = claimed.unwrap_or_else(|| Attachment::new(self.quota()));
        let mut put = |path: &Path, letter: Option<&Letter>| {
            attachment
                .put(path, letter.map(Letter::to_bytes).transpose()?.as_deref())
                .doing("write", path)
        };
        for (recipient, letter) in self.address(setting, job, outbox.events, &mut posted)? {
            put(&self.mailbox(&recipient)?.join(letter.event_file()), Some(&letter))?;
            posted.recipients.push(recipient);
        }
        let mut timers = Vec::new();
        if !outbox.timers.is_empty() {
            let mailbox = self.mailbox(&Recipient::Plugin(job.plugin.name.clone()))?;
            check_room(job, &mailbox, &outbox.timers)?;
            let earliest = job.delivery().map(|_| Timestamp::now() + HANDLERS_PACE);
            for (id, due) in outbox.timers {
                let path = mailbox.join(Letter::timer_file(&id));
                let is_firing = job.delivery().is_some_and(|handled| handled.path == path);
                if !is_firing && due.is_some() && due == Letter::time_at(&path) {
                    continue;
                }
                let letter = due.map(|due| Letter {
                    retry: earliest
                        .filter(|earliest| *earliest > due)
                        .map(|earliest| (0, earliest)),
                    ..Letter::timer(&id, due, &job.mounts.folder)
                });
                put(&path, letter.as_ref())?;
                timers.push(path);
            }
        }
        // Undo takes timers back, but never brings back one that has fired.
        timers.retain(|path| job.delivery().is_none_or(|handled| handled.path != *path));
        transaction
            .attach(attachment, |path| timers.iter().any(|timer| timer == path))
            .doing("write", &self.mailboxes())?;
        Ok(posted)
    }

    fn address(
        &self,
        setting: &Setting,
        job: &Job,
        events: Vec<(String, Value)>,
        posted: &mut Posted,
    ) -> Result<Vec<(Recipient, Letter)>, Failure> {
        let source = &job.plugin.name;
        let plugins = if events.is_empty() { Vec::new() } else { self.registry.enabled()? };
        let (mut announced, mut letters) = (Vec::new(), Vec::new());
        for (topic, payload) in events {
            let letter = Letter {
                caller: Some(setting.caller.clone()),
                scope: Some(setting.context.scope()),
                ..Letter::new(&topic, source.as_str(), payload, &job.mounts.folder)
            };
            let subscribers = plugins.iter().filter(|plugin| plugin.receives(&topic));
            letters.extend(
                subscribers.map(|plugin| (Recipient::Plugin(plugin.name.clone()), letter.clone())),
            );
            announced.push((Recipient::Bus, letter));
        }
        match job
            .delivery()
            .map_or(Some(Chain::NEW), |handled| handled.letter.chain.split(letters.len()))
        {
            Some(chain) => letters.iter_mut().for_each(|(_, letter)| letter.chain = chain),
            None => {
                posted.notice = letters.first().map(|(recipient, Letter { topic, .. })| {
                    format!("a chain of events grew too long, and was stopped at {topic} from {source} to {}", recipient.name())
                });
                letters.clear();
            }
        }
        announced.append(&mut letters);
        Ok(announced)
    }

    pub(crate) fn dispatch(&self, posted: Posted) {
        posted.notice.into_iter().for_each(|notice| self.announce(notice));
        posted.recipients.into_iter().for_each(|recipient| self.office.wake(recipient));
    }

    /// Sends one of the host's own events, which belongs to no commit.
    pub(super) fn post_from_host(&self, letter: &Letter) -> Result<(), Failure> {
        for plugin in
            self.registry.enabled()?.iter().filter(|plugin| plugin.receives(&letter.topic))
        {
            self.post_to(Recipient::Plugin(plugin.name.clone()), letter)?;
        }
        Ok(())
    }

    /// It belongs to no working folder, so its handler gets one that no grant can reach.
    pub(crate) fn post_started(&self, plugin: &Plugin) -> Result<(), Failure> {
        if !plugin.receives(STARTED_TOPIC) {
            return Ok(());
        }
        let recipient = Recipient::Plugin(plugin.name.clone());
        let letter = Letter::new(STARTED_TOPIC, FROM_HOST, json!({}), &self.mailbox(&recipient)?);
        self.post_to(recipient, &letter)
    }

    fn post_to(&self, recipient: Recipient, letter: &Letter) -> Result<(), Failure> {
        files::write(&self.mailbox(&recipient)?.join(letter.event_file()), &letter.to_bytes()?)?;
        self.office.wake(recipient);
        Ok(())
    }
}

fn check_room(
    job: &Job,
    mailbox: &Path,
    timers: &BTreeMap<String, Option<Timestamp>>,
) -> Result<(), Failure> {
    let is_new = |(id, due): &(&String, &Option<_>)| {
        due.is_some() && !mailbox.join(Letter::timer_file(id)).exists()
    };
    let new = timers.iter().filter(is_new).count();
    if new > 0 && files::entries(mailbox)?.len() + new > FULL_MAILBOX {
        let message = format!("{} would have more than {FULL_MAILBOX} timers", job.plugin.name);
        return Err(Failure::new(Code::LIMIT, message));
    }
    Ok(())
}
