//! Clocks, and waiting for them. Files and standard streams are always ready.

use std::time::Duration;

use wasmtime_wasi::p1::types::{
    Clockid, Errno, Event, EventFdReadwrite, Eventrwflags, Eventtype, Fd, Subclockflags,
    Subscription, SubscriptionU, Timestamp,
};

use wasmtime_wasi::HostWallClock;

use super::{ModuleState, Result, descriptors::Descriptor, translate};
use crate::capabilities::clock::WallClock;

/// Go and libc treat a reading of zero as a clock that is broken.
const MONOTONIC_START: Duration = Duration::from_secs(1);

impl ModuleState {
    pub(super) fn now(&self, clock: Clockid) -> Result<Timestamp> {
        let time = match clock {
            Clockid::Realtime => WallClock(self.call_state.clone()).now(),
            // A guest has one thread, which is seldom idle.
            Clockid::Monotonic | Clockid::ProcessCputimeId | Clockid::ThreadCputimeId => {
                MONOTONIC_START + self.process.started.elapsed()
            }
        };
        Ok(time.as_nanos().try_into()?)
    }

    /// Waits for the first of the subscriptions, and returns an event for each that is due by then.
    pub(super) async fn poll(&mut self, subscriptions: Vec<Subscription>) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for Subscription { userdata, u } in subscriptions {
            let (type_, wait, nbytes) = match u {
                SubscriptionU::Clock(clock) => {
                    let is_absolute =
                        clock.flags.contains(Subclockflags::SUBSCRIPTION_CLOCK_ABSTIME);
                    let start = if is_absolute { self.now(clock.id)? } else { 0 };
                    (Eventtype::Clock, clock.timeout.saturating_sub(start), 0)
                }
                SubscriptionU::FdRead(read) => {
                    (Eventtype::FdRead, 0, self.unread_bytes(read.file_descriptor)?)
                }
                SubscriptionU::FdWrite(write) => {
                    self.process.descriptors.get(write.file_descriptor)?;
                    (Eventtype::FdWrite, 0, 1)
                }
            };
            let mut flags = Eventrwflags::empty();
            flags.set(Eventrwflags::FD_READWRITE_HANGUP, type_ == Eventtype::FdRead && nbytes == 0);
            let fd_readwrite = EventFdReadwrite { nbytes, flags };
            events.push((wait, Event { userdata, error: Errno::Success, type_, fd_readwrite }));
        }
        let shortest = events.iter().map(|(wait, _)| *wait).min().ok_or(Errno::Inval)?;
        if shortest > 0 {
            tokio::time::sleep(Duration::from_nanos(shortest)).await;
        }
        Ok(events.into_iter().filter(|(wait, _)| *wait == shortest).map(|it| it.1).collect())
    }

    fn unread_bytes(&mut self, fd: Fd) -> Result<u64> {
        match self.process.descriptors.get(fd)? {
            Descriptor::Stdin => Ok(self.process.stdin.len() as u64),
            Descriptor::File(file) => {
                let stat = file.handle.stat(&mut self.call_state.lock());
                Ok(stat.map_err(translate::error)?.size.saturating_sub(file.position))
            }
            _ => Err(Errno::Badf.into()),
        }
    }
}
