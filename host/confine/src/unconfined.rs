//! The helper's work for a command that runs among the machine's other processes.

use std::{fs::File, io, process, thread};

use agentos_os::process::{ProcessGroup, status_code};

use crate::{
    helper::{self, TERMINATE_TIMEOUT},
    messages::{Connection, Exit, Instruction, Report, Spec},
};

pub(crate) fn run(connection: &Connection, spec: &Spec, streams: Vec<File>) -> io::Result<()> {
    let mut child = match helper::start(spec, Vec::new(), streams) {
        Ok(child) => child,
        Err(error) => return connection.send(&helper::not_started(&error), &[]),
    };
    let group = ProcessGroup::led_by(child.id());
    let listening = connection.clone();
    thread::spawn(move || {
        if let Ok((Instruction::Terminate, _)) = listening.receive() {
            group.terminate();
            thread::sleep(TERMINATE_TIMEOUT);
            return group.kill();
        }
        group.kill();
        process::exit(0);
    });
    connection.send(&Report::Started, &[]).inspect_err(|_| group.kill())?;
    let status = status_code(child.wait()?);
    let left_processes = helper::has_stragglers(|| group.has_members());
    group.kill();
    connection.send(&Report::Exited(Exit { status, left_processes, ..Exit::default() }), &[])
}
