//! `make bench`: each speed target as a ratio of two measurements from this run.
//!
//! A name given as an argument runs only that part. A miss is printed, and fails the run.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod code_mode;
mod commands;
mod dashboard;
mod documents;
mod engine;
mod first_call;
mod grep;
#[path = "../../host/runtime/build/guests.rs"]
mod guests;
#[path = "../e2e/support/hosted.rs"]
mod hosted;
mod instance;
mod languages;
mod mcp;
mod notes;
#[path = "../e2e/support/pseudo_terminal.rs"]
mod pseudo_terminal;
mod reload;
mod scheduler;
mod start;
mod stock;
mod thread;
mod traces;
mod voice;
mod whole;

use std::{
    env,
    fmt::{self, Debug},
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

struct Finding<T = Duration> {
    what: String,
    ours: T,
    baseline: (&'static str, T),
    /// The largest ratio that meets the target, if there is one.
    target: Option<f64>,
}

trait Quantity: Copy + Debug {
    fn amount(self) -> f64;
}

impl Quantity for Duration {
    fn amount(self) -> f64 {
        self.as_secs_f64()
    }
}

#[derive(Clone, Copy)]
struct Kibibytes(f64);

impl Debug for Kibibytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1} MiB", self.0 / 1024.0)
    }
}

impl Quantity for Kibibytes {
    fn amount(self) -> f64 {
        self.0
    }
}

fn resident(process: u32) -> Kibibytes {
    memory(process, "VmRSS:")
}

/// Without mapped files, which the kernel takes and gives back as it likes.
fn private(process: u32) -> Kibibytes {
    memory(process, "RssAnon:")
}

fn memory(process: u32, field: &str) -> Kibibytes {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    Kibibytes(line.trim_end_matches("kB").trim().parse().unwrap())
}

/// Prints them, and says whether all met their targets.
fn report<T: Quantity>(findings: Vec<Finding<T>>) -> bool {
    let mut all_met = true;
    for Finding { what, ours, baseline: (against, baseline), target } in findings {
        let ratio = ours.amount() / baseline.amount();
        let met = target.is_none_or(|target| ratio <= target);
        let verdict = target.map(|target| {
            format!(", at most {target:.3}x, {}", if met { "met" } else { "MISSED" })
        });
        let figures = format!("{ours:.2?} against {baseline:.2?} for {against}: {ratio:.3}x");
        println!("{what}\n    {figures}{}", verdict.unwrap_or_default());
        all_met &= met;
    }
    all_met
}

fn main() -> ExitCode {
    agentos_confine::enable_helper_process();
    let wanted: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts = [
        ("instance", (|| report(instance::measure())) as fn() -> bool),
        ("batch", || report(whole::batch())),
        ("process", || report(whole::process())),
        ("first", || report(first_call::measure())),
        ("idle", whole::idle),
        ("compiled", || report(whole::after_compiling())),
        ("million", || report(whole::million())),
        ("commands", || report(commands::measure())),
        ("grep", || report(grep::measure())),
        ("documents", || report(documents::measure())),
        ("notes", || report(notes::measure())),
        ("scheduler", || report(scheduler::measure())),
        ("script", || report(code_mode::measure())),
        ("thread", || report(thread::measure())),
        ("traces", || report(traces::measure())),
        ("dashboard", || report(dashboard::measure())),
        ("reload", || report(reload::measure())),
        ("languages", || report(languages::measure())),
        ("dev", || report(vec![languages::save_to_answer()])),
        ("mcp", mcp::run),
        ("engine", engine::run),
        ("rerun", || report(vec![engine::second_run()])),
        ("voice", || report(voice::measure())),
        ("start", || report(start::measure())),
    ];
    let chosen =
        parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name));
    let all_met = chosen.fold(true, |all_met, (_, run)| run() & all_met);
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// The median of each measurement. They take turns, so that a busy moment slows all alike.
fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut() -> [Duration; N],
) -> [Duration; N] {
    round();
    let rounds: Vec<_> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|index| {
        let mut times: Vec<_> = rounds.iter().map(|times| times[index]).collect();
        times.sort();
        times[times.len() / 2]
    })
}

fn guest(package: &str) -> Vec<u8> {
    fs::read(&guests::build(Path::new(env!("AGENTOS_GUEST_TARGET")), &[package]).unwrap()[0])
        .unwrap()
}

/// An empty folder on a real disk, where commits pay for their syncs.
fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench").join(name);
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).unwrap();
    folder.canonicalize().unwrap()
}

/// A home that has the `steady` fixture, with write access to the working folder.
fn home_with_steady(name: &str) -> PathBuf {
    let home = scratch(name);
    fs::create_dir_all(home.join("plugins/steady")).unwrap();
    fs::write(home.join("plugins/steady/plugin.wasm"), guest("steady")).unwrap();
    fs::write(home.join("plugins/steady/config.yaml"), "grants: {write: [.]}").unwrap();
    home
}
