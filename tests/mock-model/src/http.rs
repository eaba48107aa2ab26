//! Just enough HTTP/1.1, by hand, so that a script decides where each chunk ends.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use crate::{Dialect, Gate, Reply, Request, reply::Ending};

pub(crate) fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let path = first.split(' ').nth(1).unwrap_or_default().to_owned();
    let mut headers = BTreeMap::new();
    for line in lines {
        let line = line?;
        let Some((name, value)) = line.split_once(':') else { break };
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Request { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

pub(crate) fn write(mut stream: &TcpStream, reply: &Reply, dialect: Dialect) -> io::Result<()> {
    let content_type = match (reply.status, dialect) {
        (200, Dialect::Ollama) => "application/x-ndjson",
        (200, _) => "text/event-stream",
        _ => "application/json",
    };
    let mut head =
        format!("HTTP/1.1 {} Scripted\r\ncontent-type: {content_type}\r\n", reply.status);
    for (name, value) in &reply.headers {
        head.push_str(&format!("{name}: {value}\r\n"));
    }
    head.push_str("transfer-encoding: chunked\r\nconnection: close\r\n\r\n");
    stream.set_nodelay(true)?;
    stream.write_all(head.as_bytes())?;
    // An empty chunk would end the body.
    for chunk in reply.body(dialect).iter().filter(|chunk| !chunk.is_empty()) {
        let size = format!("{:x}\r\n", chunk.len());
        stream.write_all(&[size.as_bytes(), chunk, b"\r\n"].concat())?;
        reply.gate.iter().for_each(Gate::wait);
    }
    match reply.ending {
        Ending::Disconnect => Ok(()),
        Ending::Hang => io::copy(&mut stream, &mut io::sink()).map(drop),
        Ending::Finished | Ending::Truncated | Ending::Bare => stream.write_all(b"0\r\n\r\n"),
    }
}
