//! The API that the tutorials call, on loopback.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use serde_json::json;

pub(super) const KEY: &str = "open-sesame";

/// Gives `127.0.0.1:PORT`.
pub(super) fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    // A client that leaves early is for the test to notice.
    thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(answer(&it))));
    host
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let city = head.strip_prefix("GET /forecast?city=").and_then(|rest| rest.split(' ').next());
    let (status, body) = match city {
        _ if !head.contains(&format!("authorization: Bearer {KEY}\r\n")) => {
            (401, json!({"error": "no key"}))
        }
        Some(city) => (200, json!({"city": city, "summary": "sunny", "celsius": 21})),
        None => (404, json!({"error": "no such path"})),
    };
    let body = body.to_string();
    let headers = format!("content-type: application/json\r\ncontent-length: {}", body.len());
    write!(stream, "HTTP/1.1 {status} -\r\n{headers}\r\nconnection: close\r\n\r\n{body}")
}
