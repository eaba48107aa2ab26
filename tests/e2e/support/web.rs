//! A web server on loopback, for plugins to reach.
//!
//! | Path | Answer |
//! |---|---|
//! | `/redirect/STATUS/REST` | A redirect to `REST`, query and all |
//! | `/loop` | A redirect to itself |
//! | `/large` | 2 MiB |
//! | `/gate` | The request's head, once the test has opened the gate |
//! | `/hang` | None |
//! | `/hang-once` | None if it is the server's first request |
//! | Any other | The request's head |

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex, OnceLock},
    thread,
};

use super::process::PATIENCE;

#[derive(Default)]
struct ServerState {
    heads: Mutex<Vec<String>>,
    bodies: Mutex<Vec<Vec<u8>>>,
    changed: Condvar,
    gate: OnceLock<()>,
}

pub(crate) struct Web {
    /// `127.0.0.1:PORT`.
    pub(crate) host: String,
    seen: Arc<ServerState>,
}

impl Web {
    /// Listens until the tests end, so that its port can never become another test's.
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self { host: listener.local_addr().unwrap().to_string(), seen: Arc::default() };
        let seen = web.seen.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let seen = seen.clone();
                // A client may leave at any point, and tests of limits do.
                thread::spawn(move || serve(&stream, &seen).ok());
            }
        });
        web
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// The head of each request whose whole body has come.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.seen.heads.lock().unwrap().clone()
    }

    pub(crate) fn bodies(&self) -> Vec<Vec<u8>> {
        self.seen.bodies.lock().unwrap().clone()
    }

    #[track_caller]
    pub(crate) fn wait_for_request(&self) {
        self.wait_for_requests(1);
    }

    #[track_caller]
    pub(crate) fn wait_for_requests(&self, count: usize) {
        let heads = self.seen.heads.lock().unwrap();
        let waited = self.seen.changed.wait_timeout_while(heads, PATIENCE, |it| it.len() < count);
        let came = waited.unwrap().0.len();
        assert!(came >= count, "only {came} of {count} requests came");
    }

    /// Answers every request for `/gate`, from now on at once.
    pub(crate) fn open_gate(&self) {
        self.seen.gate.get_or_init(|| ());
    }
}

fn serve(mut stream: &TcpStream, seen: &ServerState) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    seen.bodies.lock().unwrap().push(body);
    let is_first = {
        let mut heads = seen.heads.lock().unwrap();
        heads.push(head.clone());
        heads.len() == 1
    };
    seen.changed.notify_all();

    let path = head.split(' ').nth(1).unwrap_or_default();
    if path == "/gate" {
        seen.gate.wait();
    }
    let redirect = path.strip_prefix("/redirect/").and_then(|rest| rest.split_once('/'));
    let (status, header, body) = match (path, redirect) {
        (_, Some((status, place))) => (status, format!("location: {place}"), String::new()),
        ("/loop", _) => ("302", "location: /loop".into(), String::new()),
        ("/large", _) => ("200", "content-type: text/plain".into(), "x".repeat(2 << 20)),
        _ if path == "/hang" || (path == "/hang-once" && is_first) => {
            return reader.read_to_end(&mut Vec::new()).map(drop);
        }
        _ => ("200", "content-type: text/plain".into(), head.clone()),
    };
    let framing = format!("content-length: {}\r\nconnection: close", body.len());
    stream
        .write_all(format!("HTTP/1.1 {status} -\r\n{header}\r\n{framing}\r\n\r\n{body}").as_bytes())
}
