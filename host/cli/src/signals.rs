//! The signals that end the process.

use agentos_os::process::{SignalKind, signal};
use agentos_protocol::Failure;

/// Finishes a commit that has begun, and takes the child processes along. All else is dropped.
pub(crate) fn exit_on(kind: SignalKind) -> Result<(), Failure> {
    let mut signals = signal(kind).map_err(Failure::failed)?;
    tokio::spawn(async move {
        signals.recv().await;
        tokio::task::spawn_blocking(agentos_os::shutdown::prepare).await.ok();
        crate::keyboard::release();
        agentos_runtime::traces::otlp::flush();
        std::process::exit(128 + kind.as_raw_value());
    });
    Ok(())
}

/// Waits for SIGTERM or Ctrl-C, and listens from this call on. A second Ctrl-C waits only for a
/// commit.
pub(crate) fn stop() -> Result<impl Future<Output = Result<(), Failure>>, Failure> {
    let mut terminations = signal(SignalKind::terminate()).map_err(Failure::failed)?;
    let mut interrupts = crate::follow::interrupts()?;
    Ok(async move {
        tokio::select! {
            _ = terminations.recv() => {}
            _ = interrupts.recv() => {}
        }
        exit_on(SignalKind::interrupt())
    })
}
