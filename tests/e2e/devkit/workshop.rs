//! Running the binary with the real toolchains.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::support::{Output, World, hosted::shared_cache};

/// A first build may also download and install a toolchain.
const PATIENCE: Duration = Duration::from_secs(600);

/// Makes a test of each function for each language, such as `conformance::python::NAME`.
macro_rules! in_each_language {
    ($($test:ident),* $(,)?) => {
        in_each_language!(@ rust $($test)*);
        in_each_language!(@ python $($test)*);
        in_each_language!(@ js $($test)*);
    };
    (@ $language:ident $($test:ident)*) => {
        mod $language {$(
            #[test]
            #[ignore = "builds with a real toolchain: make test-full"]
            fn $test() {
                super::$test(stringify!($language));
            }
        )*}
    };
}
pub(crate) use in_each_language;

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Lasts between runs.
pub(crate) fn kept(name: &str) -> PathBuf {
    let peers = env::var_os("AGENTOS_TEST_PEERS");
    PathBuf::from(peers.unwrap_or(env!("CARGO_TARGET_TMPDIR").into())).join(name)
}

/// The files of a project that a person wrote, by their paths from `folder`.
pub(crate) fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_file() && !name.ends_with(".wasm") {
            found.push(name.into());
        } else if entry.path().is_dir()
            && ![".agentos", "target", "node_modules", "__pycache__"].contains(&&*name)
        {
            found.extend(sources(&entry.path()).iter().map(|path| Path::new(&name).join(path)));
        }
    }
    found
}

/// A developer's shell: their own environment, and a copy of the binary away from the checkout.
pub(crate) struct Workshop {
    pub(crate) world: World,
}

impl Workshop {
    pub(crate) fn new() -> Self {
        let workshop = Self { world: World::new() };
        fs::create_dir(workshop.programs()).unwrap();
        // Written from here, it could not be run while another test's child still held it open.
        let mut copy = Command::new("cp");
        copy.arg(env!("CARGO_BIN_EXE_agentos")).arg(workshop.programs());
        assert!(copy.status().unwrap().success());
        workshop
    }

    fn programs(&self) -> PathBuf {
        self.world.folder.with_file_name("bin")
    }

    fn shell(&self, folder: &Path, script: &str) -> Command {
        let path = format!("{}:{}", self.programs().display(), env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(self.world.folder.join(folder))
            .env("PATH", path)
            .env("AGENTOS_HOME", &self.world.home)
            .env("AGENTOS_CACHE", shared_cache())
            .env("CARGO_TARGET_DIR", kept("projects-target"))
            .envs(self.world.model.environment());
        command
    }

    /// `folder` is absolute, or in the working folder.
    pub(crate) fn run(&self, folder: impl AsRef<Path>, script: &str, input: &str) -> Output {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        let mut shell = self.shell(folder.as_ref(), script);
        let output = shell.stdin(file.reopen().unwrap()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Output { status: output.status.code(), stdout, stderr }
    }

    /// Starts a `plugins dev` command, and waits until it has installed the plugin.
    #[track_caller]
    pub(crate) fn develop(&self, folder: impl AsRef<Path>, line: &str) -> Dev {
        let log = NamedTempFile::new().unwrap();
        let file = File::options().append(true).open(&log).unwrap();
        let mut shell = self.shell(folder.as_ref(), &format!("exec {line}"));
        shell.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        let mut dev = Dev { child: shell.spawn().unwrap(), log };
        let printed = dev.build_after(0);
        assert!(printed.contains("\nInstalled "), "{printed}");
        dev
    }
}

/// A running `plugins dev`, killed when dropped.
pub(crate) struct Dev {
    child: Child,
    log: NamedTempFile,
}

impl Dev {
    /// Writes a file, and gives what was printed for the build that this sets off.
    #[track_caller]
    pub(crate) fn save(&mut self, path: &Path, contents: &str) -> String {
        let mark = self.printed().len();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self.build_after(mark)
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) {
        self.wait_until(|printed| printed.contains(text).then(String::new));
    }

    /// As Ctrl-C does. Gives the exit status.
    pub(crate) fn interrupt(mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
        self.child.wait().unwrap().code()
    }

    pub(crate) fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into()
    }

    #[track_caller]
    fn build_after(&mut self, mark: usize) -> String {
        self.wait_until(|printed| {
            let build = &printed[mark + printed[mark..].find("Building\n")?..];
            let ends = ["\nInstalled ", "\nReloaded ", "Nothing was replaced"];
            ends.iter().any(|end| build.contains(end)).then(|| build.into())
        })
    }

    #[track_caller]
    fn wait_until(&mut self, found: impl Fn(&str) -> Option<String>) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let ended = self.child.try_wait().unwrap().is_some();
            let printed = self.printed();
            if let Some(found) = found(&printed) {
                return found;
            }
            assert!(!ended && Instant::now() < deadline, "it never came.\n{printed}");
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
