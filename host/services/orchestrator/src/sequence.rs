//! A batch that stops at its first failure. Its calls overlap, and each takes effect only once all
//! those before it have succeeded.

use std::collections::BTreeMap;

use agentos_protocol::{Code, Failure, tool::ToolResult};
use tokio::sync::watch;

#[derive(Default)]
struct Progress {
    /// How many calls from the start have succeeded.
    passed: usize,
    /// The call after those has not.
    has_stopped: bool,
    /// Whether each later call that has ended has succeeded.
    ended: BTreeMap<usize, bool>,
}

#[derive(Default)]
pub(crate) struct Sequence(watch::Sender<Progress>);

/// One call's place in a [`Sequence`].
#[derive(Clone, Copy)]
pub(crate) struct Position<'a> {
    sequence: &'a Sequence,
    index: usize,
}

impl Sequence {
    pub(crate) fn at(&self, index: usize) -> Position<'_> {
        Position { sequence: self, index }
    }
}

impl Position<'_> {
    pub(crate) fn is_next(self) -> bool {
        self.sequence.0.borrow().passed == self.index
    }

    /// Fails if an earlier call is known to have failed.
    pub(crate) fn check(self) -> Result<(), Failure> {
        match self.sequence.0.borrow().has_stopped {
            true => {
                Err(Failure::new(Code::WITHDRAWN, "not run, since an earlier step did not succeed"))
            }
            false => Ok(()),
        }
    }

    /// Waits for the earlier calls, and fails unless all of them succeed.
    pub(crate) async fn wait(self) -> Result<(), Failure> {
        let mut progress = self.sequence.0.subscribe();
        drop(progress.wait_for(|it| it.passed == self.index || it.has_stopped).await);
        self.check()
    }

    /// Later calls may need what a dry run has skipped, so that stops them as a failure does.
    pub(crate) fn end(self, result: &ToolResult) {
        let has_passed =
            result.outcome.as_ref().is_ok_and(|it| !it.reports_failure() && !it.skipped);
        self.sequence.0.send_modify(|progress| {
            progress.ended.insert(self.index, has_passed);
            while let Some(has_passed) = progress.ended.remove(&progress.passed) {
                progress.passed += usize::from(has_passed);
                progress.has_stopped |= !has_passed;
            }
        });
    }
}
