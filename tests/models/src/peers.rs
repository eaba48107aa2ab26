//! Ollama and llama-server, each on a loopback port of its own.

use std::{
    env, fs,
    io::{Read, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

/// The timeout allows for a busy machine. Only a server that has hung waits it out.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// Returns the folder that the scripts in `tests/peers` have set up.
pub fn peers() -> PathBuf {
    let peers = env::var_os("AGENTOS_TEST_PEERS");
    peers.expect("AGENTOS_TEST_PEERS is not set: run `make test-full` or `make bench`").into()
}

/// Returns five clips of one LibriVox reader with their transcripts, from Debian's
/// `pocketsphinx-testdata`.
pub fn librivox() -> Vec<(PathBuf, String)> {
    let folder = Path::new("/usr/share/pocketsphinx/test/data/librivox");
    let clip = |line: &str| {
        let (text, name) = line.strip_prefix("<s> ")?.strip_suffix(')')?.split_once(" </s> (")?;
        Some((folder.join(format!("{name}.wav")), text.to_owned()))
    };
    fs::read_to_string(folder.join("transcription")).unwrap().lines().filter_map(clip).collect()
}

/// A real model server, which is stopped when dropped so that a failed test leaves nothing behind.
pub struct PeerServer {
    process: Child,
    /// The address, as `127.0.0.1:PORT`.
    pub address: String,
}

impl PeerServer {
    /// Starts Ollama, which has the models `smol` and `minilm`.
    pub fn ollama() -> Self {
        let mut command = Command::new(peers().join("ollama/bin/ollama"));
        command
            .arg("serve")
            .env_clear()
            .env("HOME", peers())
            .env("OLLAMA_HOST", "127.0.0.1:0")
            .env("OLLAMA_NO_CLOUD", "1")
            .env("OLLAMA_MODELS", peers().join("models"));
        Self::start(command, "Listening on ")
    }

    /// Starts llama-server on a GGUF file, with these further arguments.
    pub fn llama(model: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(peers().join("llama/bin/llama-server"));
        command.env_clear().env("HOME", peers()).arg("--model").arg(model).args(arguments);
        command.args([
            "--host",
            "127.0.0.1",
            "--port",
            "0",
            "--offline",
            "--no-ui",
            "--parallel",
            "1",
        ]);
        Self::start(command, "listening on http://")
    }

    /// Returns the path of SmolLM2 as Ollama converted it, which is the largest file that Ollama
    /// has.
    pub fn smol_gguf() -> PathBuf {
        let blobs = fs::read_dir(peers().join("models/blobs")).unwrap().flatten();
        blobs.max_by_key(|blob| blob.metadata().unwrap().len()).unwrap().path()
    }

    /// Posts JSON, and returns the reply's JSON. Panics on any status but 200.
    pub fn post(&self, path: &str, body: &Value) -> Value {
        let body = body.to_string();
        let mut reply = String::new();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        // With HTTP/1.0, the reply is not chunked.
        let head = format!("POST {path} HTTP/1.0\r\nhost: {}\r\n", self.address);
        let framing = format!("content-type: application/json\r\ncontent-length: {}", body.len());
        stream.write_all(format!("{head}{framing}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        assert!(head.contains(" 200 "), "{reply}");
        serde_json::from_str(body).unwrap()
    }

    /// The address follows `announcement` in the server's log.
    fn start(mut command: Command, announcement: &str) -> Self {
        let log = NamedTempFile::new().unwrap();
        let file = || log.as_file().try_clone().unwrap();
        let process = command.stdout(file()).stderr(file()).spawn();
        let process = process.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut server = Self { process, address: String::new() };
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let text = String::from_utf8_lossy(&fs::read(log.path()).unwrap()).into_owned();
            let rest = text.split_once(announcement).map(|(_, rest)| rest);
            if let Some((address, _)) = rest.and_then(|rest| rest.split_once(char::is_whitespace)) {
                server.address = address.to_owned();
                return server;
            }
            let running = server.process.try_wait().unwrap().is_none();
            assert!(running && Instant::now() < deadline, "{command:?} did not start:\n{text}");
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for PeerServer {
    fn drop(&mut self) {
        // Killing Ollama outright would orphan the process that holds the model.
        if let Ok(None) = self.process.try_wait() {
            kill_process(Pid::from_child(&self.process), Signal::TERM).ok();
            self.process.wait().ok();
        }
    }
}
