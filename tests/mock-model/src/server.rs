//! The server: its threads, its script and its records.

use std::{
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

use crate::{Reply, Request, http, routes::State};

/// The timeout allows for a first run that compiles plugins on a busy machine.
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// A model that the server lists. The default is `mock`, with tools. One whose name starts with
/// `cloud` is an Ollama cloud model, at `cloud.example`.
#[derive(Clone, Debug)]
pub struct Installed {
    /// The model's name, without a provider.
    pub name: &'static str,
    /// The capabilities, as Ollama names them. Without `tools`, the Ollama side refuses a request
    /// that offers any.
    pub capabilities: &'static [&'static str],
    /// The context window that the server claims for the model.
    pub context_tokens: u64,
    /// The window that Ollama gives the model when a request sets none.
    pub own_window: u64,
    /// The number of weights.
    pub parameters: u64,
}

impl Default for Installed {
    fn default() -> Self {
        Self {
            name: "mock",
            capabilities: &["completion", "tools"],
            context_tokens: 131_072,
            own_window: 4096,
            parameters: 30_000_000_000,
        }
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

/// A scripted model server on loopback. Dropping it fails the test if it refused a request.
pub struct MockModel {
    address: SocketAddr,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

impl MockModel {
    /// Starts a server. Each chat request, in any dialect, takes the script's next reply.
    pub fn start(script: impl IntoIterator<Item = Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let address = listener.local_addr().expect("the listener's address");
        let shared = Arc::<Shared>::default();
        let served = shared.clone();
        let acceptor = Some(thread::spawn(move || accept(&listener, &served)));
        let server = Self { address, shared, acceptor };
        server.install([Installed::default()]);
        server.extend(script);
        server
    }

    /// Adds to the end of the script.
    pub fn extend(&self, script: impl IntoIterator<Item = Reply>) {
        self.shared.state.lock().script.extend(script);
    }

    /// Has `respond` make each reply from its request, once the script has ended.
    pub fn respond_with(&self, respond: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.shared.state.lock().responder = Some(Box::new(respond));
    }

    /// Gives a script of their own to the requests whose instructions or first message start with
    /// this text. Agents that work at once need that, since they ask in any order.
    pub fn when(&self, start: &str, script: impl IntoIterator<Item = Reply>) {
        self.shared
            .state
            .lock()
            .side_scripts
            .push((start.to_owned(), script.into_iter().collect()));
    }

    /// Returns the requests for a summary or a reflection. They get a stock reply unless
    /// [`Self::when`] gives another, and are not among [`Self::requests`].
    pub fn chores(&self) -> Vec<Request> {
        self.shared.state.lock().background_requests.clone()
    }

    /// The next requests for embeddings get these replies instead of their vectors.
    pub fn override_embeddings(&self, replies: impl IntoIterator<Item = Reply>) {
        self.shared.state.lock().embedding_overrides.extend(replies);
    }

    /// Queues the items for `what`. A request to extract gets the next list of each subject. Such
    /// requests take nothing from the script, and are not among [`Self::requests`].
    pub fn extract(&self, what: &str, items: serde_json::Value) {
        self.shared.state.lock().extracted.entry(what.to_owned()).or_default().push_back(items);
    }

    /// Returns the requests so far of the kind that [`Self::extract`] answers.
    pub fn extractions(&self) -> Vec<Request> {
        self.shared.state.lock().extractions.clone()
    }

    /// Replaces the models that are listed. Only the Ollama side refuses other names.
    pub fn install(&self, models: impl IntoIterator<Item = Installed>) {
        self.shared.state.lock().installed = models.into_iter().collect();
    }

    /// Answers every request for this path with this JSON, such as a provider's facts on a model.
    pub fn serve(&self, path: &str, document: serde_json::Value) {
        self.shared.state.lock().documents.insert(path.to_owned(), document);
    }

    /// Returns the requests that [`Self::serve`] has answered.
    pub fn served(&self) -> Vec<Request> {
        self.shared.state.lock().document_requests.clone()
    }

    /// Returns the server's URL, with no path. The OpenAI side is under `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Returns the variables that point `ollama/mock`, `openai/mock` and `anthropic/mock` here.
    pub fn environment(&self) -> [(&'static str, String); 5] {
        [
            ("OLLAMA_HOST", self.url()),
            ("OPENAI_BASE_URL", format!("{}/v1", self.url())),
            ("OPENAI_API_KEY", "mock-secret-key".to_owned()),
            ("ANTHROPIC_BASE_URL", self.url()),
            ("ANTHROPIC_API_KEY", "mock-secret-key".to_owned()),
        ]
    }

    /// Returns the chat requests so far.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.state.lock().requests.clone()
    }

    /// Returns the path of every request so far, of any kind.
    pub fn paths(&self) -> Vec<String> {
        self.shared.state.lock().paths.clone()
    }

    /// Returns the requests for embeddings so far, none of which is among [`Self::requests`].
    pub fn embedding_requests(&self) -> Vec<Request> {
        self.shared.state.lock().embedding_requests.clone()
    }

    /// Blocks until this many chat requests have come in all.
    pub fn wait_for_requests(&self, count: usize) {
        self.wait("a request", |state| state.requests.len() >= count);
    }

    /// Blocks until no client is connected, such as when one has given up on a hanging reply.
    pub fn wait_until_idle(&self) {
        self.wait("the client to leave", |state| state.connections.is_empty());
    }

    fn wait(&self, what: &str, done: impl Fn(&State) -> bool) {
        let mut state = self.shared.state.lock();
        self.shared.changed.wait_while_for(&mut state, |state| !done(state), WAIT_TIMEOUT);
        assert!(done(&state), "the mock model waited in vain for {what}");
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        self.shared.state.lock().stopping = true;
        // Only a connection wakes a thread that is blocked in `accept`.
        let woken = TcpStream::connect(self.address).ok();
        let clean = woken.zip(self.acceptor.take()).is_some_and(|(_, it)| it.join().is_ok());
        let violations = self.shared.state.lock().violations.join("\n");
        if !thread::panicking() {
            assert!(violations.is_empty(), "the mock model refused a request: {violations}");
            assert!(clean, "the mock model did not stop cleanly");
        }
    }
}

fn accept(listener: &TcpListener, shared: &Shared) {
    thread::scope(|scope| {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let mut state = shared.state.lock();
            if state.stopping {
                for connection in state.connections.values() {
                    // It fails only when the client has already left.
                    connection.shutdown(Shutdown::Both).ok();
                }
                return;
            }
            state.connections.insert(number, stream.try_clone().expect("a second handle"));
            scope.spawn(move || {
                if let Ok(request) = http::read(&stream) {
                    let (dialect, reply) = shared.state.lock().answer(request);
                    shared.changed.notify_all();
                    // A client may leave at any point, and tests of cancellation do.
                    http::write(&stream, &reply, dialect).ok();
                }
                shared.state.lock().connections.remove(&number);
                shared.changed.notify_all();
            });
        }
    });
}
