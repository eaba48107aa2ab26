//! What the whole host costs: for each call of a batch, for a process, and while it waits.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::json;

use crate::{
    Finding, Kibibytes, grep::ripgrep, guest, home_with_steady, medians, private, report, resident,
    scratch, stock, timed,
};

const BATCH: u32 = 10_000;
const ARGUMENTS: &str = r#"{"text":"hello"}"#;

fn agentos(home: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentos"));
    command
        .args(arguments)
        .env_clear()
        .env("AGENTOS_HOME", home)
        .current_dir(home.with_file_name("whole"));
    command
}

fn run(command: &mut Command) -> Duration {
    timed(|| assert!(command.stdout(Stdio::null()).status().unwrap().success()))
}

/// The whole process is timed, so its start, the event log and printing the results count too.
pub(crate) fn batch() -> Vec<Finding> {
    let home = home_with_steady("batch-home");
    let folder = scratch("whole");
    let call = format!(r#"{{"tool": "steady_echo", "arguments": {ARGUMENTS}}}"#);
    fs::write(folder.join("batch.json"), format!("[{}]", vec![call; BATCH as usize].join(",")))
        .unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    let bare = stock::echo(&guest("steady"), ARGUMENTS.into());
    let [ours, theirs] = medians(7, || {
        let bare = timed(|| (0..BATCH).for_each(|_| assert_eq!(bare(), "hello")));
        [run(&mut agentos(&home, &["batch", "batch.json"])), bare].map(|time| time / BATCH)
    });
    let what = "One call of a batch of 10,000".into();
    let baseline = ("wasmtime's default set-up", theirs);
    vec![Finding { what, ours, baseline, target: Some(1.0) }]
}

pub(crate) fn process() -> Vec<Finding> {
    let few = scratch("few-home");
    let many = scratch("many-home");
    let _folder = scratch("whole");
    let wasm = guest("steady");
    for folder in (0..100).map(|number| many.join(format!("plugins/steady-{number}"))) {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("plugin.wasm"), &wasm).unwrap();
    }
    let listed = agentos(&many, &["tools"]).stderr(Stdio::null()).output().unwrap().stdout;
    assert_eq!(String::from_utf8(listed).unwrap().matches("_echo").count(), 100);
    let call = |home| agentos(home, &["call", "calculator_eval", "expression=6*7"]);
    let mut commands = [call(&few), call(&many), ripgrep(&few)];
    commands[2].arg("--version");
    let [few, many, rg] = medians(301, || commands.each_mut().map(run));
    let finding = |what: &str, ours, baseline, target| Finding {
        what: what.into(),
        ours,
        baseline,
        target: Some(target),
    };
    vec![
        finding("agentos call calculator_eval", few, ("rg --version", rg), 10.0),
        finding("The same with 100 more plugins", many, ("the bundled ones", few), 1.5),
    ]
}

struct Server {
    process: Child,
    address: String,
    token: String,
}

impl Server {
    fn start(home: &Path) -> Self {
        let mut command = agentos(home, &["serve", "--port", "0", "--json"]);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address =
            line.split("http://").nth(1).unwrap().split(['"', '/']).next().unwrap().to_owned();
        Self {
            process,
            address,
            token: fs::read_to_string(home.join("token")).unwrap().trim().to_owned(),
        }
    }

    fn processor_time(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.id())).unwrap().flatten();
        let time = |thread: fs::DirEntry| {
            fs::read_to_string(thread.path().join("schedstat"))
                .ok()?
                .split(' ')
                .next()?
                .parse::<u64>()
                .ok()
        };
        Duration::from_nanos(threads.filter_map(time).sum())
    }

    /// Single calls on one connection, each with a scope and an answer of its own.
    fn call(&self, count: usize) {
        let body = json!({"tool": "steady_echo", "arguments": {"text": "hello"}}).to_string();
        let head = format!(
            "POST /api/calls HTTP/1.1\r\nhost: {}\r\nauthorization: Bearer {}",
            self.address, self.token
        );
        let request = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let mut connection = BufReader::new(TcpStream::connect(&self.address).unwrap());
        for _ in 0..count {
            connection.get_mut().write_all(request.as_bytes()).unwrap();
            let mut head = String::new();
            while connection.read_line(&mut head).unwrap() > 2 {}
            let length =
                head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
            let mut reply = vec![0; length.unwrap()];
            std::io::Read::read_exact(&mut connection, &mut reply).unwrap();
            assert!(String::from_utf8(reply).unwrap().contains(r#""ok":true"#));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

pub(crate) fn idle() -> bool {
    const WAIT: Duration = Duration::from_secs(10);
    let home = scratch("idle-home");
    let _folder = scratch("whole");
    let settled = |server: Server| {
        // Threads that have had no work for ten seconds end, and would take their time with them.
        thread::sleep(WAIT + WAIT / 2);
        let before = server.processor_time();
        thread::sleep(WAIT);
        (resident(server.process.id()), server.processor_time() - before)
    };
    let [(first, _), (later, busy)] = [(); 2].map(|()| settled(Server::start(&home)));
    let memory = |what: &str, ours| Finding {
        what: what.into(),
        ours,
        baseline: ("40 MB", Kibibytes(40e6 / 1024.0)),
        target: Some(1.0),
    };
    let what = "Processor time of an idle server".into();
    report(vec![memory("An idle server on a new home", first), memory("An idle server", later)])
        & report(vec![Finding {
            what,
            ours: busy,
            baseline: ("the time that passed", WAIT),
            target: Some(0.001),
        }])
}

pub(crate) fn million() -> Vec<Finding<Kibibytes>> {
    let home = home_with_steady("million-home");
    let _folder = scratch("whole");
    // Compiling would leave memory behind that could hide a leak.
    drop(Server::start(&home));
    run(&mut agentos(&home, &["call", "tasks_list"]));
    let server = Server::start(&home);
    let [early, ours] = [100_000, 900_000].map(|count| {
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| server.call(count / 4)))));
        private(server.process.id())
    });
    let what = "A server's private memory after a million calls".into();
    vec![Finding { what, ours, baseline: ("the first 100,000", early), target: Some(1.1) }]
}

/// The server compiles `steady` at its first call, and the other finds that in the cache.
pub(crate) fn after_compiling() -> Vec<Finding<Kibibytes>> {
    let home = home_with_steady("compiled-home");
    let _folder = scratch("whole");
    let [ours, cached] = [(); 2].map(|()| {
        let server = Server::start(&home);
        server.call(1);
        // By then the threads that had work have ended.
        thread::sleep(Duration::from_secs(12));
        private(server.process.id())
    });
    let what = "An idle server's private memory after it has compiled a plugin".into();
    vec![Finding { what, ours, baseline: ("one that compiled none", cached), target: Some(1.1) }]
}
