//! Work that may wait for a disk, a lock or a guest, run where it stalls no service.

mod threads;

use std::{
    cell::Cell,
    task::{Context, Poll, Waker},
};

use agentos_protocol::Failure;

thread_local! {
    /// Set while [`begin_blocking`] polls, except within the work that it runs.
    static MAY_BLOCK: Cell<bool> = const { Cell::new(false) };
}

/// Restores `MAY_BLOCK`, even after a panic, since the thread will be used again.
struct MayBlockGuard(bool);

impl Drop for MayBlockGuard {
    fn drop(&mut self) {
        MAY_BLOCK.set(self.0);
    }
}

/// Runs `work` on a thread that may wait. Dropping the future does not stop it.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    if MAY_BLOCK.get() {
        // The work may run futures of its own, which count on not being blocked.
        let _restore = MayBlockGuard(MAY_BLOCK.replace(false));
        return work();
    }
    let trace = opentelemetry::Context::current();
    let in_trace = move || {
        let _attached = trace.attach();
        work()
    };
    threads::spawn(in_trace)
        .await
        .map_err(|_| Failure::failed("the work panicked, or the host is stopping"))?
}

/// Runs a future on one blocking thread until it first has to wait, and as usual from there.
///
/// Each [`blocking`] until then runs in place. That saves two changes of thread, which together
/// cost about as much as a small call.
pub async fn begin_blocking<T: Send + 'static>(
    future: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    let mut future = Box::pin(future);
    let begun = blocking(move || {
        let _restore = MayBlockGuard(MAY_BLOCK.replace(true));
        Ok((future.as_mut().poll(&mut Context::from_waker(Waker::noop())), future))
    });
    match begun.await? {
        (Poll::Ready(outcome), _) => outcome,
        (Poll::Pending, rest) => rest.await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_stays_on_one_thread_until_the_first_wait_and_never_blocks_the_runtime() {
        let thread = || Ok(std::thread::current().id());
        let threads = begin_blocking(async move {
            let before = [thread()?, blocking(thread).await?, blocking(thread).await?];
            tokio::task::yield_now().await;
            Ok((before, blocking(thread).await?))
        });
        let ([first, second, third], after) = threads.await.unwrap();
        let runtime = thread().unwrap();
        assert_eq!((second, third), (first, first));
        assert!(first != runtime && after != runtime);
    }
}
