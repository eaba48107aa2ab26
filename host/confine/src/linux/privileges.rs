//! Limits, and giving up the capabilities that a new user namespace comes with.

use std::{fs, io};

use nix::errno::Errno;
use rustix::process::{
    DumpableBehavior, Resource, Rlimit, geteuid, getrlimit, set_dumpable_behavior, setrlimit,
};

use crate::messages::Limits;

/// `CAP_CHOWN`, `CAP_DAC_OVERRIDE`, `CAP_FOWNER` and `CAP_FSETID`: root stays root for its files.
const ROOT_CAPABILITIES: u32 = 0b1_1011;
const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
/// The kernel never reuses process ids below this.
const RESERVED_PROCESS_IDS: u32 = 300;
/// Before this release, `pid_max` was one setting for the whole machine.
const PID_MAX_PER_NAMESPACE: [u32; 2] = [6, 14];

pub(super) fn set_limits(limits: Option<Limits>) -> io::Result<()> {
    let Some(Limits { processes, file_bytes }) = limits else { return Ok(()) };
    // A crash would otherwise put a core file among the command's changes.
    let wanted =
        [(Resource::Nproc, processes.into()), (Resource::Fsize, file_bytes), (Resource::Core, 0)];
    for (resource, limit) in wanted {
        let limit = Some(getrlimit(resource).current.map_or(limit, |current| current.min(limit)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    // The limit on processes does not bind root.
    if geteuid().is_root() && kernel_release()? >= PID_MAX_PER_NAMESPACE.to_vec() {
        fs::write("/proc/sys/kernel/pid_max", (processes + RESERVED_PROCESS_IDS).to_string()).ok();
    }
    Ok(())
}

fn kernel_release() -> io::Result<Vec<u32>> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    Ok(release.split(['.', '-']).map_while(|number| number.parse().ok()).take(2).collect())
}

/// Leaves this process with no more than its command will have, and out of that one's reach.
#[allow(unsafe_code)]
pub(super) fn drop_all() -> io::Result<()> {
    let kept = if geteuid().is_root() { ROOT_CAPABILITIES } else { 0 };
    for capability in (0..64).filter(|it| u64::from(kept) >> it & 1 == 0) {
        // SAFETY: this request takes only numbers.
        match Errno::result(unsafe {
            libc::prctl(libc::PR_CAPBSET_DROP, capability as libc::c_ulong)
        }) {
            Err(Errno::EINVAL) => break,
            dropped => dropped?,
        };
    }
    let header = [CAPABILITY_VERSION_3, 0];
    // The effective, permitted and inheritable sets, for the low and then the high 32 capabilities.
    let sets = [kept, kept, 0, 0, 0, 0];
    // SAFETY: both arrays have the layout of the kernel's structures, and outlive the call.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_ptr(), sets.as_ptr()) })?;
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}
