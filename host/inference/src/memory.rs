//! Checks that a model fits in memory. Checking first gives a message, where allocating too much
//! would have the system kill the process.

use std::path::Path;

use agentos_os::process::address_space_limit;
use agentos_protocol::{Code, Failure};
use agentos_text::size;
use sysinfo::{ProcessesToUpdate, System};

/// Returns the bytes of free memory, or `u64::MAX` where the system does not say.
pub(crate) fn available() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let id = sysinfo::get_current_pid().ok();
    system.refresh_processes(ProcessesToUpdate::Some(id.as_slice()), false);
    let process = id.and_then(|id| system.process(id));
    // A group's own figure for free memory counts cached files as used, a fresh download too.
    let group = process.and_then(|process| process.cgroup_limits()).or(system.cgroup_limits());
    let group = group.map(|group| group.total_memory.saturating_sub(group.rss));
    let mapped = process.map_or(0, |process| process.virtual_memory());
    let addresses = address_space_limit().map(|limit| limit.saturating_sub(mapped));
    let machine = Some(system.available_memory()).filter(|bytes| *bytes > 0);
    [machine, group, addresses].into_iter().flatten().min().unwrap_or(u64::MAX)
}

pub(crate) fn require(model: &Path, needed: u64, available: u64) -> Result<(), Failure> {
    if needed <= available {
        return Ok(());
    }
    let model = model.display();
    let short = size(needed - available);
    let needed = size(needed);
    let problem =
        format!("too little memory: {model} needs {needed}, which is {short} more than is free");
    Err(Failure::new(Code::LIMIT, problem)
        .hint("Free some, lift any limit on this process, or choose a smaller model."))
}
