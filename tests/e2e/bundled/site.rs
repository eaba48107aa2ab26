//! A server on loopback with fixed pages.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

/// A path, a status and a header as in `200 content-type: text/plain`, and a body.
pub(super) type Page = (&'static str, String, Vec<u8>);

pub(super) fn page(path: &'static str, kind: &str, body: impl Into<Vec<u8>>) -> Page {
    (path, format!("200 content-type: {kind}"), body.into())
}

pub(super) fn redirect(path: &'static str, target: &str) -> Page {
    (path, format!("302 location: {target}"), Vec::new())
}

pub(super) struct Site {
    pub(super) host: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// The server listens until the tests end, so that its port can never become another test's.
    pub(super) fn start(pages: impl Into<Vec<Page>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let pages = pages.into();
        let site =
            Self { host: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = site.requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                serve(&stream, &pages, &requests).ok();
            }
        });
        site
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// Returns each request, with its head and body.
    pub(super) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(mut stream: &TcpStream, pages: &[Page], requests: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut request = String::new();
    while reader.read_line(&mut request)? > "\r\n".len() {}
    let length = request.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    requests.lock().unwrap().push(request.clone());

    let missing = ("", "404 content-type: text/html".to_owned(), b"<p>No such page".to_vec());
    let path = request.split([' ', '?']).nth(1);
    let (_, head, body) = pages.iter().find(|page| Some(page.0) == path).unwrap_or(&missing);
    let (status, header) = head.split_once(' ').unwrap();
    let framing = format!("content-length: {}\r\nconnection: close", body.len());
    write!(stream, "HTTP/1.1 {status} -\r\n{header}\r\n{framing}\r\n\r\n")?;
    stream.write_all(body)
}
