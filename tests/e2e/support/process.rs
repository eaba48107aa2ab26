//! A running command, and what it printed.

use std::{
    io::{Read, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::assert_contains;

/// Long enough to compile a plugin on a busy machine. Only a test that has hung waits it out.
pub(crate) const PATIENCE: Duration = Duration::from_secs(180);

/// Waits until something that another process does has happened.
#[track_caller]
pub(crate) fn eventually(mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !happened() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    /// `None` when a signal ended it.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.exits(0)
    }

    /// Checks for status 1, and for this on standard error.
    #[track_caller]
    pub(crate) fn fails(self, message: &str) -> Self {
        assert_contains(&self.stderr, message);
        self.exits(1)
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Each line of standard output.
    pub(crate) fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

/// Killed when dropped, so that a failed test leaves nothing behind.
pub(crate) struct Running {
    child: Child,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    pub(crate) fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = Capture::start(child.stdout.take().unwrap());
        let stderr = Capture::start(child.stderr.take().unwrap());
        Self { child, stdout, stderr }
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn send(&mut self, input: impl AsRef<[u8]>) {
        // A command may end without reading its input.
        self.child.stdin.as_mut().unwrap().write_all(input.as_ref()).ok();
    }

    pub(crate) fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// Waits until this is on standard output or standard error.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) {
        self.wait_until(|it| it.stdout.text().contains(text) || it.stderr.text().contains(text));
    }

    /// The first line of standard output that is JSON and that `wanted` accepts.
    #[track_caller]
    pub(crate) fn wait_for_json(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let find = |it: &Self| {
            it.stdout
                .text()
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .find(&wanted)
        };
        self.wait_until(|it| find(it).is_some());
        find(self).unwrap()
    }

    /// Returns the line of standard output at this index, once it is whole.
    #[track_caller]
    pub(crate) fn wait_for_line(&mut self, index: usize) -> String {
        self.wait_until(|it| it.stdout.text().matches('\n').count() > index);
        self.stdout.text().lines().nth(index).unwrap().to_owned()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// As a service manager does.
    pub(crate) fn terminate(self) -> Output {
        self.signal(Signal::TERM);
        self.finish()
    }

    /// As Ctrl-C does.
    pub(crate) fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// As `kill -9` does.
    pub(crate) fn kill(mut self) -> Output {
        self.child.kill().unwrap();
        let status = self.child.wait().unwrap().code();
        // A command that it started may hold its pipes for much longer.
        let deadline = Instant::now() + Duration::from_millis(500);
        while !self.stdout.reader.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
        Output { status, stdout: self.stdout.text(), stderr: self.stderr.text() }
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Output {
        self.close_input();
        self.wait_until(|it| it.stdout.reader.is_finished() && it.stderr.reader.is_finished());
        let status = self.child.wait().unwrap().code();
        Output { status, stdout: self.stdout.text(), stderr: self.stderr.text() }
    }

    #[track_caller]
    fn wait_until(&mut self, done: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let ended = self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
            if done(self) {
                return;
            }
            if ended || Instant::now() > deadline {
                panic!("it never came.\n{}\n{}", self.stdout.text(), self.stderr.text());
            }
            thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub(super) struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    pub(super) fn start(mut source: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = source.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}
