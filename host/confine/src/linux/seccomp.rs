//! The system calls that a command is refused, and those that wait for its supervisor.

use std::{
    collections::BTreeMap,
    io,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
};

use nix::errno::Errno;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::messages::SandboxSpec;

/// The session's keys, and ways past a filter or deep into the kernel. Programs do without them.
const REFUSED: [i64; 7] = [
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
    libc::SYS_open_by_handle_at,
];
/// A network namespace holds these in. It does not hold others, such as a virtual machine's.
const SOCKET_FAMILIES: [i32; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
/// The library has no action for a supervisor, so this one is compiled and then replaced.
const PLACEHOLDER: SeccompAction = SeccompAction::Trace(0);
/// Marks the x32 form of a system call, which would otherwise pass every rule.
const X32_BIT: u32 = 0x4000_0000;

/// A system call that the supervisor looks at.
#[derive(Clone, Copy)]
pub(super) enum Supervised {
    Connect,
    /// Whether each path comes after a folder's descriptor, and whether there are flags.
    Rename {
        has_folders: bool,
        has_flags: bool,
    },
    Unlink {
        has_folder: bool,
    },
    Link {
        has_folders: bool,
    },
}

pub(super) const SUPERVISED: &[(i64, Supervised)] = &[
    (libc::SYS_connect, Supervised::Connect),
    (libc::SYS_renameat2, Supervised::Rename { has_folders: true, has_flags: true }),
    (libc::SYS_unlinkat, Supervised::Unlink { has_folder: true }),
    (libc::SYS_linkat, Supervised::Link { has_folders: true }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Supervised::Link { has_folders: false }),
    #[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_env = "musl")))]
    (libc::SYS_renameat, Supervised::Rename { has_folders: true, has_flags: false }),
    // The libc crate lacks this number for glibc, which uses it.
    #[cfg(all(target_arch = "aarch64", not(target_env = "musl")))]
    (38, Supervised::Rename { has_folders: true, has_flags: false }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Supervised::Rename { has_folders: false, has_flags: false }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Supervised::Unlink { has_folder: false }),
];

/// Filters this thread and its children. Returns the source of the supervised calls, unless an
/// outer sandbox has taken the only one, or the command needs no supervisor.
#[allow(unsafe_code)]
pub(super) fn install(sandbox: &SandboxSpec) -> io::Result<Option<OwnedFd>> {
    seccompiler::apply_filter(&refusals().map_err(io::Error::other)?).map_err(io::Error::other)?;
    if !sandbox.has_own_network {
        return Ok(None);
    }
    let is_needed = |call: &Supervised| {
        !matches!(call, Supervised::Unlink { .. }) || !sandbox.hidden.is_empty()
    };
    let calls = SUPERVISED
        .iter()
        .filter(|(_, call)| is_needed(call))
        .map(|(number, _)| (*number, Vec::new()));
    let mut program = compile(calls.collect(), PLACEHOLDER).map_err(io::Error::other)?;
    for instruction in program.iter_mut().filter(|it| it.k == u32::from(PLACEHOLDER)) {
        instruction.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    let filter =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    // With the first flag, which Linux 5.19 added, a signal cannot make a call run twice.
    let install = |flag: libc::c_ulong| {
        let flags = flag | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // SAFETY: the library's instructions have the kernel's layout, and outlive the call. A
        // result that is not negative is a new descriptor, which nothing else owns.
        unsafe {
            let listener = libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const filter,
            );
            (listener >= 0).then(|| OwnedFd::from_raw_fd(listener as i32))
        }
    };
    Ok(install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|| install(0)))
}

fn refusals() -> Result<BpfProgram, seccompiler::BackendError> {
    let argument = |index, comparison, value| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value)
    };
    let mut rules = BTreeMap::from(REFUSED.map(|number| (number, Vec::new())));
    let other_family = SOCKET_FAMILIES.map(|family| argument(0, SeccompCmpOp::Ne, family as u64));
    rules.insert(
        libc::SYS_socket,
        vec![SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?],
    );
    // These type into a terminal, for its shell to run later.
    #[allow(
        clippy::useless_conversion,
        clippy::unnecessary_cast,
        reason = "the type differs between C libraries"
    )]
    let typing = [libc::TIOCSTI, libc::TIOCLINUX]
        .map(|request| SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, request as u64)?]));
    rules.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    let instruction =
        |code: u32, jf, k| seccompiler::sock_filter { code: code as u16, jt: 0, jf, k };
    let x32 = [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        instruction(libc::BPF_RET | libc::BPF_K, 0, refusal.clone().into()),
    ];
    Ok(x32.into_iter().chain(compile(rules, refusal)?).collect())
}

fn compile(
    rules: BTreeMap<i64, Vec<SeccompRule>>,
    action: SeccompAction,
) -> Result<BpfProgram, seccompiler::BackendError> {
    SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?
        .try_into()
}

/// Waits for a supervised call.
#[allow(unsafe_code)]
pub(super) fn receive(listener: &OwnedFd) -> Result<libc::seccomp_notif, Errno> {
    // SAFETY: the kernel wants the structure zeroed, which is a valid value, and fills it in.
    unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        Errno::result(libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            &raw mut call,
        ))
        .map(|_| call)
    }
}

/// Ends a supervised call with `outcome`, or with `None` lets the kernel make it.
#[allow(unsafe_code)]
pub(super) fn respond(listener: &OwnedFd, id: u64, outcome: Option<rustix::io::Result<()>>) {
    let flags = if outcome.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    let error = outcome.and_then(Result::err).map_or(0, |errno| -errno.raw_os_error());
    let response = libc::seccomp_notif_resp { id, val: 0, error, flags };
    // SAFETY: the structure outlives the call, which fails only if the caller has been killed.
    unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response)
    };
}
