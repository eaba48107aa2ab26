//! The signals that end the process.

use agentos_os::process::{SignalKind, signal};
use agentos_protocol::Failure;

/// It is as safe as a crash, but a command that was running would go on with no time limit.
pub(crate) fn exit_on(kind: SignalKind) -> Result<(), Failure> {
    let mut signals = signal(kind).map_err(Failure::failed)?;
    tokio::spawn(async move {
        signals.recv().await;
        agentos_os::process::kill_children();
        std::process::exit(128 + kind.as_raw_value());
    });
    Ok(())
}

/// Waits for SIGTERM or Ctrl-C, and listens from this call on. A second Ctrl-C exits at once.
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
