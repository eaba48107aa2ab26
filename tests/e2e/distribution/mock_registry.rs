//! A registry in memory, for what the real one in `peers` does not do: tokens and pages of tags.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use agentos_registry::Digest;
use serde_json::json;

const TOKEN: &str = "granted-token";

#[derive(Default)]
pub(super) struct State {
    /// Manifests and blobs, by the part of their route after the repository.
    pub(super) stored: BTreeMap<String, Vec<u8>>,
    /// The `Authorization` header for which the token service gives a token. `None` is open to all.
    pub(super) login: Option<String>,
    /// Another server, to which downloads of blobs are sent on.
    pub(super) blob_host: Option<String>,
    /// Each reply that is larger than a manifest stops half way.
    pub(super) cuts_downloads: bool,
    pub(super) requests: usize,
}

pub(super) struct MockRegistry {
    pub(super) host: String,
    state: Arc<Mutex<State>>,
}

impl MockRegistry {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let state = Arc::<Mutex<State>>::default();
        let registry = Self { host: host.clone(), state: state.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A client that refuses a reply leaves before its end.
                serve(&stream, &host, &state).ok();
            }
        });
        registry
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// `suffix` is a tag or a digest, with the sign before it.
    pub(super) fn address(&self, suffix: &str) -> String {
        format!("oci://{}/acme/steady{suffix}", self.host)
    }
}

fn serve(mut stream: &TcpStream, host: &str, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(&format!("{name}: ")));
    let mut body = vec![0; header("content-length").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let words: Vec<_> = head.first().map_or("", String::as_str).split(' ').collect();
    let [method, target, _] = words[..] else { return Ok(()) };
    let mut state = state.lock().unwrap();
    state.requests += 1;
    let (status, extra, reply) =
        answer(&mut state, host, (method, target), header("authorization"), body);
    let length = reply.len();
    let sent = if state.cuts_downloads && length > 10_000 { length / 2 } else { length };
    drop(state);
    write!(
        stream,
        "HTTP/1.1 {status} -\r\nconnection: close\r\n{extra}content-length: {length}\r\n\r\n"
    )?;
    stream.write_all(&reply[..sent])
}

fn answer(
    state: &mut State,
    host: &str,
    (method, target): (&str, &str),
    authorization: Option<&str>,
    body: Vec<u8>,
) -> (u16, String, Vec<u8>) {
    let empty = |status, extra: String| (status, extra, Vec::new());
    if target.starts_with("/token?service=mock&scope=repository") {
        return match state.login.as_deref() == authorization {
            true => (200, String::new(), json!({"token": TOKEN}).to_string().into()),
            false => (401, String::new(), br#"{"errors":[{"message":"no\u001b[2J"}]}"#.into()),
        };
    }
    if state.login.is_some() && authorization != Some(&format!("Bearer {TOKEN}")) {
        let rest = r#"service="mock",scope="repository:acme/steady:pull,push""#;
        return empty(
            401,
            format!("www-authenticate: Bearer realm=\"http://{host}/token\",{rest}\r\n"),
        );
    }
    let route = target.strip_prefix("/v2/acme/steady/").unwrap_or_default();
    match (method, &state.blob_host) {
        ("POST", _) => empty(202, "location: /v2/acme/steady/blobs/uploads/1?state=x\r\n".into()),
        ("PUT", _) => {
            let kind = route.split('/').next().unwrap();
            state.stored.insert(format!("{kind}/sha256:{}", Digest::of(&body)), body.clone());
            if kind == "manifests" {
                state.stored.insert(route.into(), body);
            }
            empty(201, String::new())
        }
        (_, Some(other)) if route.starts_with("blobs/") => {
            empty(307, format!("location: http://{other}/blob\r\n"))
        }
        // One tag on each page.
        _ if route.starts_with("tags/list") => {
            let last = route.split_once("?last=").map_or("", |it| it.1);
            let mut tags = state.stored.keys().filter_map(|it| it.strip_prefix("manifests/"));
            let tag = tags.find(|tag| *tag > last && !tag.contains(':'));
            let link = tag
                .map(|it| format!("link: </v2/acme/steady/tags/list?last={it}>; rel=\"next\"\r\n"));
            (200, link.unwrap_or_default(), json!({"tags": Vec::from_iter(tag)}).to_string().into())
        }
        _ => match state.stored.get(route) {
            Some(bytes) => (200, String::new(), bytes.clone()),
            None => empty(404, String::new()),
        },
    }
}
