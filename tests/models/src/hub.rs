//! A model hub on loopback. Like Hugging Face, it redirects a request for weights to storage at
//! another origin, and tags a small file with its Git object id.

use std::{
    collections::{HashMap, VecDeque},
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::Arc,
    thread,
};

use data_encoding::HEXLOWER;
use parking_lot::Mutex;
use sha1::Sha1;
use sha2::{Digest, Sha256};

/// A fault to inject into one request to storage.
#[derive(Clone, Copy)]
pub enum InjectedFault {
    /// The connection closes after this many bytes.
    DisconnectAfter(usize),
    /// Nothing more comes after this many bytes.
    StallAfter(usize),
    /// The length is right, and the checksum is not.
    CorruptByte,
    /// The whole file comes, though only its end was asked for.
    IgnoreRange,
}

/// A GET that was answered with a file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileRequest {
    /// The last part of the request's path.
    pub file: String,
    /// The byte that the request asked to start from, or 0.
    pub offset: usize,
    /// True if the request had an `authorization` header.
    pub has_token: bool,
}

#[derive(Default)]
struct State {
    /// The files by path, each with the size that the hub claims.
    files: HashMap<String, (Arc<Vec<u8>>, usize)>,
    faults: VecDeque<InjectedFault>,
    requests: Vec<FileRequest>,
}

/// A hub that serves whatever a test publishes, and fails when told to.
pub struct MockHub {
    /// The value for `HF_ENDPOINT`.
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    /// Starts a hub that listens until the tests end, so that its ports can never become another
    /// test's.
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let listen = |storage: Option<String>| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let state = state.clone();
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let state = state.clone();
                    let storage = storage.clone();
                    thread::spawn(move || serve(&stream, &state, storage.as_deref()).ok());
                }
            });
            url
        };
        Self { url: listen(Some(listen(None))), state }
    }

    /// Adds or replaces a file in `repository`, which is `OWNER/NAME`.
    pub fn publish(&self, repository: &str, file: &str, bytes: Vec<u8>) {
        let size = bytes.len();
        self.publish_as_size(repository, file, bytes, size);
    }

    /// Claims `size` whatever the bytes are, so that a small file can pass for a huge one.
    pub fn publish_as_size(&self, repository: &str, file: &str, bytes: Vec<u8>, size: usize) {
        let path = format!("/{repository}/resolve/main/{file}");
        self.state.lock().files.insert(path, (Arc::new(bytes), size));
    }

    /// Publishes the files directly in the folder.
    pub fn publish_folder(&self, repository: &str, folder: &Path) {
        for entry in fs::read_dir(folder).unwrap().flatten().filter(|it| it.path().is_file()) {
            let bytes = fs::read(entry.path()).unwrap();
            self.publish(repository, entry.file_name().to_str().unwrap(), bytes);
        }
    }

    /// Queues faults, each for one of the next requests for weights.
    pub fn inject_faults(&self, faults: impl IntoIterator<Item = InjectedFault>) {
        self.state.lock().faults.extend(faults);
    }

    /// Returns the requests for files since the last call.
    pub fn take_requests(&self) -> Vec<FileRequest> {
        std::mem::take(&mut self.state.lock().requests)
    }
}

/// `storage` is `None` at the storage itself.
fn serve(mut stream: &TcpStream, state: &Mutex<State>, storage: Option<&str>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let path = head.split(' ').nth(1).unwrap_or_default();
    let mut answer = |status: u16, headers: String, length: usize, body: &[u8]| {
        let framing = format!("content-length: {length}\r\nconnection: close");
        stream
            .write_all(format!("HTTP/1.1 {status} -\r\n{headers}{framing}\r\n\r\n").as_bytes())?;
        stream.write_all(body)
    };
    let Some((bytes, size)) = state.lock().files.get(path).cloned() else {
        return answer(404, String::new(), 0, &[]);
    };
    let is_large = path.ends_with(".gguf") || path.ends_with(".safetensors");
    if let Some(storage) = storage.filter(|_| is_large) {
        let checksum = HEXLOWER.encode(&Sha256::digest(&*bytes));
        let linked = format!("x-linked-etag: \"{checksum}\"\r\nx-linked-size: {size}\r\n");
        return answer(302, format!("{linked}location: {storage}{path}\r\n"), 0, &[]);
    }
    if head.starts_with("HEAD") {
        let id = Sha1::new_with_prefix(format!("blob {size}\0")).chain_update(&*bytes).finalize();
        return answer(200, format!("etag: \"{}\"\r\n", HEXLOWER.encode(&id)), size, &[]);
    }

    let range = |line: &str| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok();
    let offset = head.lines().find_map(range).unwrap_or(0);
    let fault = {
        let mut state = state.lock();
        let file = path.rsplit('/').next().unwrap_or_default().to_owned();
        state.requests.push(FileRequest {
            file,
            offset,
            has_token: head.contains("authorization:"),
        });
        is_large.then(|| state.faults.pop_front()).flatten()
    };
    let offset = if matches!(fault, Some(InjectedFault::IgnoreRange)) { 0 } else { offset };
    let mut body = bytes[offset..].to_vec();
    match fault {
        Some(InjectedFault::DisconnectAfter(length) | InjectedFault::StallAfter(length)) => {
            body.truncate(length)
        }
        Some(InjectedFault::CorruptByte) => body[1000] ^= 1,
        _ => {}
    }
    answer(if offset > 0 { 206 } else { 200 }, String::new(), size - offset, &body)?;
    match fault {
        Some(InjectedFault::StallAfter(_)) => io::copy(&mut reader, &mut io::sink()).map(drop),
        _ => Ok(()),
    }
}
