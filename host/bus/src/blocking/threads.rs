//! Gives blocking work to the thread that last finished some.
//!
//! Tokio's pool takes turns among all its threads, and adds one whenever a thread that has just
//! replied is not yet back to waiting. So under load it only grows, and each thread keeps memory.

use std::{
    sync::mpsc::{self, Sender},
    thread::{self, ThreadId},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    runtime::{Handle, Id},
    sync::oneshot,
};

/// How long a thread waits for more before it returns to Tokio's pool. A runtime that stops waits too.
const LINGER: Duration = Duration::from_millis(5);

/// Does the work, and returns what sends its result.
type Job = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

struct IdleThread {
    runtime: Id,
    thread: ThreadId,
    jobs: Sender<Job>,
}

static IDLE: Mutex<Vec<IdleThread>> = Mutex::new(Vec::new());

fn take_last(is_wanted: impl Fn(&IdleThread) -> bool) -> Option<IdleThread> {
    let mut idle = IDLE.lock();
    idle.iter().rposition(is_wanted).map(|index| idle.remove(index))
}

/// The channel closes with no result if `work` panics, or the runtime stops first.
pub(super) fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> oneshot::Receiver<T> {
    let (reply, result) = oneshot::channel();
    let job: Job = Box::new(move || {
        let value = work();
        Box::new(move || drop(reply.send(value)))
    });
    let runtime = Handle::current().id();
    match take_last(|idle| idle.runtime == runtime) {
        Some(idle) => drop(idle.jobs.send(job)),
        None => drop(tokio::task::spawn_blocking(move || serve(runtime, job))),
    }
    result
}

fn serve(runtime: Id, first: Job) {
    let thread = thread::current().id();
    let (sender, jobs) = mpsc::channel();
    let mut next = Some(first);
    while let Some(job) = next {
        let send_result = job();
        IDLE.lock().push(IdleThread { runtime, thread, jobs: sender.clone() });
        send_result();
        next = jobs.recv_timeout(LINGER).ok().or_else(|| {
            // Whoever has taken this thread off the list is about to send a job.
            take_last(|idle| idle.thread == thread).is_none().then(|| jobs.recv().ok())?
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    use super::*;

    #[tokio::test]
    async fn jobs_that_wait_for_each_other_all_run_and_a_panic_loses_only_its_own() {
        for round in 0..40 {
            let barrier = Arc::new(Barrier::new(4));
            let meet = |barrier: Arc<Barrier>| spawn(move || barrier.wait().is_leader());
            for result in [(); 4].map(|()| meet(barrier.clone())) {
                result.await.unwrap();
            }
            assert!(spawn::<()>(|| std::panic::resume_unwind(Box::new(()))).await.is_err());
            // Some jobs come just as their threads give up waiting.
            thread::sleep(LINGER * round / 30);
        }
    }
}
