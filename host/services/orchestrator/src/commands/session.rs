//! What one plugin's commands in one thread share. A dry run has a session of its own.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_overlay::ScratchFolder;
use agentos_protocol::{Failure, Id, PluginName, ThreadId};
use parking_lot::Mutex;

use super::jobs::{Job, Jobs};
use crate::request::RequestContext;

/// A server runs for weeks, and nothing tells it that a thread is over.
const MAX_IDLE_TIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(PartialEq, Eq, Hash)]
struct SessionKey {
    plugin: PluginName,
    thread: Option<ThreadId>,
    folder: PathBuf,
    dry_run: Option<Id>,
}

pub(super) struct Session {
    pub(super) jobs: Jobs,
    temporary: ScratchFolder,
}

impl Session {
    /// Returns the folder that its commands have as `/tmp`.
    pub(super) fn temporary(&self) -> &Path {
        self.temporary.path()
    }
}

/// The sessions, each with the time of its last use.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<SessionKey, (Arc<Session>, Instant)>>);

impl Sessions {
    pub(super) fn get(
        &self,
        request: &RequestContext,
        plugin: &PluginName,
    ) -> Result<Arc<Session>, Failure> {
        let RequestContext { orchestrator, caller, options, .. } = request;
        let key = SessionKey {
            plugin: plugin.clone(),
            thread: caller.thread.clone(),
            folder: options.folder.clone(),
            dry_run: options.dry_run,
        };
        let mut sessions = self.0.lock();
        let session = match sessions.get(&key) {
            Some((session, _)) => session.clone(),
            None => {
                sessions.retain(|_, (_, last_used)| last_used.elapsed() < MAX_IDLE_TIME);
                let temporary = orchestrator.committer.journal.scratch_folder()?;
                Arc::new(Session { jobs: Jobs::default(), temporary })
            }
        };
        sessions.insert(key, (session.clone(), Instant::now()));
        Ok(session)
    }

    /// Ends the sessions of one dry run, or with `None` all. Returns a notice for each job that
    /// this kills.
    pub(crate) async fn end(&self, dry_run: Option<Id>) -> Vec<String> {
        let ending = |key: &SessionKey, _: &mut _| dry_run.is_none() || key.dry_run == dry_run;
        let ended: Vec<_> = self.0.lock().extract_if(ending).collect();
        let mut notices = Vec::new();
        for (key, (session, _)) in ended {
            let jobs = session.jobs.kill_all().await;
            notices.extend(
                jobs.iter().filter(|_| key.dry_run.is_none()).map(|job| Job::farewell(job)),
            );
        }
        notices
    }
}
