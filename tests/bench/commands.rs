//! Confined commands: against bubblewrap, in a large folder, in a real build, and landing many files.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    thread,
    time::Duration,
};

use agentos_confine::{CacheLayers, Mount, Network, Sandbox, View, spawn};
use agentos_overlay::{
    CommandLayers, Journal, Overlay, PathRules, PathSet, Permissions, Quota, remove_tree,
};

use crate::{Finding, guests, medians, scratch, timed};

const MANY_FILES: usize = 50_000;
const FILES_IN_FOLDER: usize = 20;
/// Writes the files, and prints how many seconds that took.
const WRITER: &str = "import os, sys, time
start = time.perf_counter()
for number in range(int(sys.argv[1])):
    folder = f'{sys.argv[2]}/{number // 20}'
    if number % 20 == 0: os.makedirs(folder)
    with open(f'{folder}/{number}.txt', 'w') as file: file.write(f'line {number}\\n' * 50)
print(time.perf_counter() - start)";

pub(crate) fn measure() -> Vec<Finding> {
    let home = scratch("commands-home");
    vec![
        against_bubblewrap(),
        in_large_folder(&home),
        real_build(&home),
        landing(&home, "generated"),
        landing(&home, "node_modules"),
    ]
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn exec(home: &Path, folder: &Path, words: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentos"));
    command.env("AGENTOS_HOME", home).env_remove("CARGO_TARGET_DIR").current_dir(folder);
    output(command.args(["exec", "--"]).args(words))
}

fn folder_with(files: usize) -> PathBuf {
    let folder = scratch(&format!("commands-{files}"));
    for number in 0..files {
        let inner = folder.join(format!("{}/{}", number / 1000, number / FILES_IN_FOLDER));
        fs::create_dir_all(&inner).unwrap();
        fs::write(inner.join(format!("{number}.txt")), "text").unwrap();
    }
    fs::write(folder.join(".env"), "hidden").unwrap();
    // A folder that has only just changed is listed again by every call.
    thread::sleep(Duration::from_millis(100));
    folder
}

/// Returns the view that `shell_run` would have, and what must last as long as it is used.
fn view_of(folder: &Path, state: &Path) -> (View, CommandLayers, CacheLayers) {
    let rules = Arc::new(PathRules::new(&[], &[], vec![state.into()]).unwrap());
    let grant = PathSet { read: Vec::new(), write: vec![folder.into()] };
    let mut overlay =
        Overlay::new(Permissions::new(rules, grant, true), Quota::new(u64::MAX, state.into()));
    let scratch = Journal::new(state.into(), 0, drop).scratch_folder().unwrap();
    let [root, temporary] = ["root", "tmp"].map(|name| scratch.path().join(name));
    [&root, &temporary].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let layers =
        overlay.export(scratch, folder, PathSet::default(), &state.join("hidden")).unwrap();
    let mut view = View::empty(root);
    view.add_layers(&layers);
    view.add_system(&temporary);
    let caches = CacheLayers::open(&state.join("caches"), folder, true, layers.scratch()).unwrap();
    caches.add_to(&mut view).unwrap();
    (view, layers, caches)
}

/// Bubblewrap gets the view ready-made, and its copies of config files are left out.
fn bubblewrap(view: &View) -> Command {
    let mut command = Command::new(
        Path::new(&env::var_os("AGENTOS_TEST_PEERS").unwrap()).join("bubblewrap/bin/bwrap"),
    );
    command.args(["--unshare-all", "--die-with-parent", "--new-session"]);
    for (target, mount) in view.mounts() {
        let (flag, sources): (_, Vec<OsString>) = match mount {
            Mount::ReadOnly(source) => ("--ro-bind", vec![source.0.clone().into()]),
            Mount::Writable(source) => ("--bind", vec![source.0.clone().into()]),
            Mount::Link(destination) => ("--symlink", vec![destination.0.clone().into()]),
            Mount::Layers { lower, writes } => {
                lower.iter().rev().for_each(|layer| _ = command.arg("--overlay-src").arg(&layer.0));
                let [upper, work] = writes.clone().unwrap();
                fs::create_dir(&work.0).unwrap();
                ("--overlay", vec![upper.0.into(), work.0.into()])
            }
            Mount::Cover if target.is_file() => ("--ro-bind", vec!["/dev/null".into()]),
            Mount::Cover if !target.exists() => continue,
            Mount::Temporary | Mount::Folder | Mount::Cover => ("--tmpfs", Vec::new()),
            Mount::Processes => ("--proc", Vec::new()),
            Mount::Devices => ("--dev", Vec::new()),
            Mount::File(_) => continue,
        };
        command.arg(flag).args(sources).arg(target);
    }
    command.arg("true");
    command
}

fn against_bubblewrap() -> Finding {
    let folder = folder_with(100);
    let state = scratch("commands-state");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let [ours, theirs] = medians(40, || {
        let ours = timed(|| {
            let (view, _layers, _caches) = view_of(&folder, &state);
            let command = agentos_confine::Command {
                argv: vec!["true".into()],
                environment: vec![("PATH".into(), env::var_os("PATH").unwrap())],
                folder: folder.clone(),
                streams: [(); 3].map(|()| File::open("/dev/null").unwrap()),
                has_terminal: false,
                sandbox: Some(Sandbox { view, network: Network::None, limits: None }),
            };
            assert_eq!(runtime.block_on(spawn(command).unwrap().wait()).unwrap().status, 0);
        });
        let (view, _layers, _caches) = view_of(&folder, &state);
        let mut command = bubblewrap(&view);
        [ours, timed(|| output(&mut command))]
    });
    Finding {
        what: "Confining `true`, with making and deleting its layers".into(),
        ours,
        baseline: ("bubblewrap", theirs),
        target: Some(2.0),
    }
}

fn in_large_folder(home: &Path) -> Finding {
    let folders = [MANY_FILES, 100].map(folder_with);
    let [ours, small] =
        medians(20, || folders.each_ref().map(|folder| timed(|| exec(home, folder, &["true"]))));
    Finding {
        what: "`agentos exec true` among 50,000 files".into(),
        ours,
        baseline: ("100 files", small),
        target: Some(3.0),
    }
}

fn real_build(home: &Path) -> Finding {
    let folder = scratch("commands-build");
    let sources = ["sdk/rust/.", "wit"].map(|name| guests::repository().join(name));
    output(Command::new("cp").arg("-rL").args(sources).arg(&folder));
    let words = ["cargo", "test", "--offline", "--locked", "--package", "agentos-sdk-macros"];
    let from_scratch = |build: &dyn Fn() -> String| {
        remove_tree(&folder.join("target")).unwrap();
        output(&mut Command::new("sync"));
        timed(build)
    };
    let unconfined = || {
        output(
            Command::new(words[0])
                .args(&words[1..])
                .env_remove("CARGO_TARGET_DIR")
                .current_dir(&folder),
        )
    };
    let [ours, plain] =
        medians(3, || [from_scratch(&|| exec(home, &folder, &words)), from_scratch(&unconfined)]);
    Finding {
        what: "Building and testing the SDK's macros, confined".into(),
        ours,
        baseline: ("cargo alone", plain),
        target: Some(1.15),
    }
}

fn landing(home: &Path, name: &str) -> Finding {
    let python =
        output(Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]));
    let [ours, writing] = medians(3, || {
        let folder = scratch("commands-landing");
        output(&mut Command::new("sync"));
        let mut printed = String::new();
        let whole = timed(|| {
            printed = exec(home, &folder, &[&python, "-c", WRITER, &MANY_FILES.to_string(), name])
        });
        let writing = Duration::from_secs_f64(printed.trim().parse().unwrap());
        assert_eq!(fs::read_dir(folder.join(name)).unwrap().count(), MANY_FILES / FILES_IN_FOLDER);
        [whole - writing, writing]
    });
    Finding {
        what: format!("The rest of a call that lands 50,000 new files in {name}/"),
        ours,
        baseline: ("writing them", writing),
        target: Some(1.0),
    }
}
