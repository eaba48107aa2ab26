//! The process between the host and a command.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io,
    process::{self, Command},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use agentos_os::{
    channel::Channel,
    process::{current_exe_command, start_session},
};

use crate::{
    messages::{Connection, Report, Spec},
    platform, unconfined,
};

/// Marks the helper. It is no part of the interface.
const HELPER_VARIABLE: &str = "AGENTOS_INTERNAL_COMMAND";
/// A process that is finishing, such as the `tee` in `> >(tee log)`, needs less.
const STRAGGLER_TIMEOUT: Duration = Duration::from_millis(200);
/// How long a server has to shut down after SIGTERM.
pub(crate) const TERMINATE_TIMEOUT: Duration = Duration::from_secs(3);

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// Lets this program run commands. Call it first in `main`, before any thread starts. In a process
/// that was started as a helper, it does that work and exits.
pub fn enable_helper_process() {
    if env::var_os(HELPER_VARIABLE).is_some() {
        process::exit(i32::from(serve().is_err()));
    }
    IS_ENABLED.store(true, Relaxed);
}

pub(crate) fn command() -> io::Result<Command> {
    if !IS_ENABLED.load(Relaxed) {
        return Err(io::Error::other("this program has not called `enable_helper_processes`"));
    }
    let mut command = current_exe_command()?;
    // A confined command can see that the helper is there, so it holds no secret.
    let needed = ["LD_LIBRARY_PATH", "LLVM_PROFILE_FILE"].into_iter();
    command.env_clear().envs(needed.filter_map(|name| Some((name, env::var_os(name)?))));
    command.env(HELPER_VARIABLE, "1");
    Ok(command)
}

fn serve() -> io::Result<()> {
    let connection = Connection(Channel::from_standard_input()?.into());
    let (spec, files): (Spec, _) = connection.receive()?;
    let Some(sandbox) = &spec.sandbox else { return unconfined::run(&connection, &spec, files) };
    platform::run(&connection, &spec, sandbox, files)
        .or_else(|error| connection.send(&Report::Unavailable(error.to_string()), &[]))
}

/// Starts the command in a session of its own, and closes the helper's copies of its streams.
pub(crate) fn start(
    spec: &Spec,
    more_variables: Vec<(OsString, OsString)>,
    streams: Vec<File>,
) -> io::Result<process::Child> {
    let invalid = || io::Error::from(io::ErrorKind::InvalidInput);
    let (program, arguments) = spec.argv.split_first().ok_or_else(invalid)?;
    let [input, output, errors] = streams.try_into().map_err(|_| invalid())?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&spec.folder.0);
    command.env_clear().envs(spec.environment.iter().cloned()).envs(more_variables);
    command.stdin::<File>(input).stdout::<File>(output).stderr::<File>(errors);
    start_session(&mut command, spec.has_terminal);
    command.spawn()
}

pub(crate) fn not_started(error: &io::Error) -> Report {
    let invalid = agentos_os::files::Errno::INVAL.raw_os_error();
    Report::NotStarted(error.raw_os_error().unwrap_or(invalid))
}

/// Returns whether processes are left, after giving them a moment to end by themselves.
pub(crate) fn has_stragglers(mut any_left: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while any_left() {
        if started.elapsed() > STRAGGLER_TIMEOUT {
            return true;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    false
}
