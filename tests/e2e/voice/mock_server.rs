//! A scripted server with OpenAI's transcription and Realtime APIs.
//!
//! Like the real one it keeps each session's items, and refuses an event about one that it lacks.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use data_encoding::BASE64;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{
    Message, WebSocket, handshake::derive_accept_key, protocol::Role,
};

/// The audio of every spoken answer, one second long.
pub(super) static SOUND: [u8; 48_000] = [7; 48_000];

#[derive(Clone, Copy, Default)]
pub(super) struct ScriptedResponse {
    pub(super) text: Option<&'static str>,
    /// A tool's name, and its arguments.
    pub(super) call: Option<(&'static str, &'static str)>,
    pub(super) end: ResponseEnd,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum ResponseEnd {
    #[default]
    Completed,
    /// The server cancels the response.
    Cancelled,
    /// The response ends only when the client cancels it.
    Never,
    Disconnected,
}

#[derive(Default)]
pub(super) struct ServerState {
    transcripts: VecDeque<&'static str>,
    answers: VecDeque<ScriptedResponse>,
    uploads: Vec<Vec<u8>>,
    /// The HTTP request head of each WebSocket.
    pub(super) heads: Vec<String>,
    pub(super) received: Vec<Value>,
    pub(super) sent: Vec<Value>,
    /// The items that each response was asked about.
    pub(super) conversations: Vec<Vec<Value>>,
}

pub(super) struct MockSpeechServer {
    pub(super) url: String,
    pub(super) state: Arc<Mutex<ServerState>>,
}

impl MockSpeechServer {
    /// Starts a server that listens until the tests end, so that its port can never become another
    /// test's.
    pub(super) fn with_transcripts(transcripts: &[&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state =
            ServerState { transcripts: transcripts.to_vec().into(), ..ServerState::default() };
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(state));
        let server = Self { url, state: state.clone() };
        thread::spawn(move || {
            for (stream, state) in listener.incoming().flatten().zip(std::iter::repeat(state)) {
                thread::spawn(move || serve(stream, &state));
            }
        });
        server
    }

    pub(super) fn with_answers(self, answers: &[ScriptedResponse]) -> Self {
        self.state.lock().unwrap().answers.extend(answers);
        self
    }

    pub(super) fn uploads(&self) -> Vec<Vec<u8>> {
        self.state.lock().unwrap().uploads.clone()
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<ServerState>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let mut head = String::new();
    while reader.read_line(&mut head).ok()? > "\r\n".len() {}
    let header = |name: &str| head.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(": "));
    if head.starts_with("POST /v1/audio/transcriptions ") {
        let mut body = vec![0; header("content-length")?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        let mut state = state.lock().unwrap();
        state.uploads.push(body);
        let reply = json!({"text": state.transcripts.pop_front()?});
        return write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{reply}").ok();
    }
    let accept = derive_accept_key(header("sec-websocket-key")?.as_bytes());
    let upgrade =
        format!("connection: Upgrade\r\nupgrade: websocket\r\nsec-websocket-accept: {accept}");
    write!(stream, "HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\n\r\n").ok()?;
    state.lock().unwrap().heads.push(head);

    let mut socket = WebSocket::from_raw_socket(stream, Role::Server, None);
    let mut session = Session::default();
    session.emit("session.created", json!({"session": {"type": "realtime"}}));
    loop {
        for event in std::mem::take(&mut session.outbox) {
            state.lock().unwrap().sent.push(event.clone());
            socket.send(Message::text(event.to_string())).ok()?;
        }
        (!session.is_over).then_some(())?;
        let event: Value = serde_json::from_str(socket.read().ok()?.to_text().ok()?).ok()?;
        let mut state = state.lock().unwrap();
        state.received.push(event.clone());
        if session.take(&event, &mut state).is_none() {
            let error =
                json!({"type": "invalid_request_error", "message": format!("cannot do {event}")});
            session.emit("error", json!({"error": error}));
        }
    }
}

#[derive(Default)]
struct Session {
    items: Vec<Value>,
    outbox: Vec<Value>,
    /// The output of the response that is in progress.
    output: Option<Vec<Value>>,
    speaks: bool,
    buffered: usize,
    count: usize,
    is_over: bool,
}

impl Session {
    fn id(&mut self, kind: &str) -> String {
        self.count += 1;
        format!("{kind}_{}", self.count)
    }

    fn emit(&mut self, kind: &str, mut event: Value) {
        event["type"] = json!(kind);
        event["event_id"] = json!(self.id("event"));
        self.outbox.push(event);
    }

    fn find(&self, key: &str, value: &Value) -> Option<usize> {
        self.items.iter().position(|item| item[key] == *value)
    }

    /// Handles a client event. Returns `None` to refuse it.
    fn take(&mut self, event: &Value, state: &mut ServerState) -> Option<()> {
        match event["type"].as_str()? {
            "session.update" => {
                self.speaks |= event["session"]["output_modalities"] == json!(["audio"]);
                self.emit("session.updated", json!({"session": event["session"]}));
            }
            "input_audio_buffer.append" => {
                self.buffered += BASE64.decode(event["audio"].as_str()?.as_bytes()).ok()?.len();
            }
            "input_audio_buffer.commit" => {
                let id = self.id("item");
                let transcript = state.transcripts.pop_front()?;
                let seconds = std::mem::take(&mut self.buffered) as f64 / SOUND.len() as f64;
                let content = json!([{"type": "input_audio", "transcript": transcript}]);
                self.items
                    .push(json!({"id": id, "type": "message", "role": "user", "content": content}));
                self.emit("input_audio_buffer.committed", json!({"item_id": id}));
                let usage = json!({"type": "duration", "seconds": seconds});
                let done = json!({"item_id": id, "content_index": 0, "transcript": transcript, "usage": usage});
                self.emit("conversation.item.input_audio_transcription.completed", done);
            }
            "conversation.item.create" => {
                let item = &event["item"];
                if item["type"] == "function_call_output" {
                    self.find("call_id", &item["call_id"])?;
                }
                let index = match &event["previous_item_id"] {
                    Value::Null => self.items.len(),
                    id if id == "root" => 0,
                    id => self.find("id", id)? + 1,
                };
                self.items.insert(index, item.clone());
                self.emit("conversation.item.added", json!({"item": item}));
            }
            "conversation.item.delete" => {
                drop(self.items.remove(self.find("id", &event["item_id"])?))
            }
            "conversation.item.truncate" => {
                self.find("id", &event["item_id"])
                    .filter(|_| event["audio_end_ms"].as_u64() <= Some(1000))?;
            }
            "response.create" if self.output.is_none() => {
                state.conversations.push(self.items.clone());
                self.respond(state.answers.pop_front()?);
            }
            "response.cancel" => self.end("cancelled")?,
            _ => return None,
        }
        Some(())
    }

    fn respond(&mut self, ScriptedResponse { text, call, end }: ScriptedResponse) {
        let response = self.id("resp");
        let mut output = Vec::new();
        self.emit(
            "response.created",
            json!({"response": {"id": response, "status": "in_progress"}}),
        );
        if let Some((name, arguments)) = call {
            let id = self.id("item");
            let call = self.id("call");
            let item = json!({"id": id, "type": "function_call", "call_id": call, "name": name, "arguments": arguments});
            self.emit(
                "response.output_item.done",
                json!({"response_id": response, "output_index": 0, "item": item}),
            );
            output.push(item);
        }
        if let Some(text) = text {
            let id = self.id("item");
            let index = output.len();
            let delta = |delta: &str| json!({"response_id": response, "item_id": id, "output_index": index, "content_index": 0, "delta": delta});
            let content = if self.speaks {
                self.emit("response.output_audio_transcript.delta", delta(text));
                self.emit("response.output_audio.delta", delta(&BASE64.encode(&SOUND)));
                json!({"type": "output_audio", "transcript": text})
            } else {
                self.emit("response.output_text.delta", delta(text));
                json!({"type": "output_text", "text": text})
            };
            output.push(
                json!({"id": id, "type": "message", "role": "assistant", "content": [content]}),
            );
        }
        self.items.extend(output.clone());
        self.output = Some(output);
        self.is_over = end == ResponseEnd::Disconnected;
        match end {
            ResponseEnd::Completed => self.end("completed"),
            ResponseEnd::Cancelled => self.end("cancelled"),
            ResponseEnd::Never | ResponseEnd::Disconnected => None,
        };
    }

    fn end(&mut self, status: &str) -> Option<()> {
        let output = self.output.take()?;
        let usage = json!({"input_tokens": 30, "output_tokens": 5});
        self.emit(
            "response.done",
            json!({"response": {"status": status, "output": output, "usage": usage}}),
        );
        Some(())
    }
}
