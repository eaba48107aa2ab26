//! Requests to Hugging Face, or to the mirror that `HF_ENDPOINT` names.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use agentos_network::{cause, is_loopback};
use agentos_protocol::{Code, Failure};
use reqwest::{Client, Method, Response, StatusCode, header, redirect::Policy};
use serde::Deserialize;
use url::Url;

use super::{
    catalog::{SHARD_INDEX, is_plain},
    checksum::ExpectedFile,
};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A mirror may have to fetch a file before it can send the first byte.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 10;
/// An index has a line for each tensor, and real ones are far smaller.
const MAX_INDEX_BYTES: usize = 16 << 20;
/// The hub sends these headers when it redirects to a large file's storage.
const LINKED_SIZE: &str = "x-linked-size";
const LINKED_ETAG: &str = "x-linked-etag";

#[derive(Deserialize)]
struct ShardIndex {
    /// The file that holds each tensor.
    weight_map: BTreeMap<String, String>,
}

/// The client holds a token, so it is not `Debug`.
pub(super) struct HubClient {
    client: Client,
    endpoint: Url,
    token: Option<String>,
    repository: String,
}

impl HubClient {
    /// Blocks while the system's certificates load.
    pub(super) fn new(
        endpoint: Option<&str>,
        token: Option<String>,
        repository: String,
    ) -> Result<Self, Failure> {
        let endpoint = Url::parse(endpoint.unwrap_or(DEFAULT_ENDPOINT)).ok();
        let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint
            .ok_or_else(|| Failure::failed("HF_ENDPOINT must be an HTTP or HTTPS address"))?;
        let builder = agentos_network::client()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT)
            .redirect(Policy::none());
        let client = if is_loopback(&endpoint) { builder.no_proxy() } else { builder }.build();
        Ok(Self {
            client: client.map_err(|it| Failure::failed(cause(it)))?,
            endpoint,
            token,
            repository,
        })
    }

    pub(super) fn host(&self) -> &str {
        self.endpoint.host_str().unwrap_or_default()
    }

    pub(super) async fn file_metadata(&self, name: &str) -> Result<ExpectedFile, Failure> {
        let response = self.send(Method::HEAD, name, 0).await?;
        let first = |names: [&str; 2]| {
            names.into_iter().find_map(|name| response.headers().get(name)?.to_str().ok())
        };
        let size = first([LINKED_SIZE, "content-length"]).and_then(|size| size.parse().ok());
        let checksum = first([LINKED_ETAG, "etag"]).and_then(ExpectedFile::checksum_from_etag);
        let (size, checksum) = size.zip(checksum).ok_or_else(|| {
            Failure::failed(format!("{} gives no size and checksum for {name}", self.host()))
                .hint("Check HF_ENDPOINT, or name a copy under `local_models` in config.yaml.")
        })?;
        Ok(ExpectedFile { name: name.to_owned(), size, checksum })
    }

    /// Lists the files that hold a sharded model's weights.
    pub(super) async fn shards(&self) -> Result<Vec<ExpectedFile>, Failure> {
        let unusable =
            || Failure::failed(format!("{}/{SHARD_INDEX} lists no usable files", self.repository));
        let mut response = self.send(Method::GET, SHARD_INDEX, 0).await?;
        let mut bytes = Vec::new();
        let broken = |error| Failure::new(Code::UNAVAILABLE, cause(error));
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_INDEX_BYTES {
                return Err(unusable());
            }
        }
        let index: ShardIndex = serde_json::from_slice(&bytes).map_err(|_| unusable())?;
        let names: BTreeSet<_> = index.weight_map.into_values().collect();
        if names.is_empty() || !names.iter().all(|it| is_plain(it) && it.ends_with(".safetensors"))
        {
            return Err(unusable());
        }
        let mut files = Vec::new();
        for name in names {
            files.push(self.file_metadata(&name).await?);
        }
        Ok(files)
    }

    /// Returns the response and the offset that its body starts at, which is 0 from a server that
    /// cannot resume.
    pub(super) async fn get(&self, name: &str, offset: u64) -> Result<(Response, u64), Failure> {
        let response = self.send(Method::GET, name, offset).await?;
        let resumed = response.status() == StatusCode::PARTIAL_CONTENT;
        Ok((response, if resumed { offset } else { 0 }))
    }

    async fn send(&self, method: Method, name: &str, offset: u64) -> Result<Response, Failure> {
        let mut url = self.endpoint.clone();
        let root = self.endpoint.path().trim_end_matches('/');
        url.set_path(&format!("{root}/{}/resolve/main/{name}", self.repository));
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.client.request(method.clone(), url.clone());
            request = request.header(header::ACCEPT_ENCODING, "identity");
            if offset > 0 {
                request = request.header(header::RANGE, format!("bytes={offset}-"));
            }
            if let Some(token) =
                self.token.as_ref().filter(|_| url.origin() == self.endpoint.origin())
            {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(|error| {
                let problem = format!("cannot reach {}: {}", self.host(), cause(error));
                Failure::new(Code::UNAVAILABLE, problem)
                    .hint("Check the network, or set HF_ENDPOINT to a mirror.")
            })?;
            let status = response.status();
            let headers = response.headers();
            let describes = method == Method::HEAD && headers.contains_key(LINKED_SIZE);
            if status.is_success() || (status.is_redirection() && describes) {
                return Ok(response);
            }
            let next = headers.get(header::LOCATION).filter(|_| status.is_redirection());
            let next = next.and_then(|next| url.join(next.to_str().ok()?).ok());
            url = next.ok_or_else(|| self.status_failure(status, name))?;
        }
        Err(Failure::failed(format!("{} redirects {name} in a circle", self.host())))
    }

    fn status_failure(&self, status: StatusCode, name: &str) -> Failure {
        let problem = format!("{} answered {status} for {}/{name}", self.host(), self.repository);
        match status.as_u16() {
            401 | 403 => Failure::denied(problem)
                .hint("Check the name. A gated or private model needs HF_TOKEN, or `hf auth login`."),
            404 => Failure::new(Code::NOT_FOUND, problem).hint(
                "Check the name and HF_ENDPOINT. In a GGUF repository, name a file: OWNER/REPOSITORY/FILE.gguf",
            ),
            _ => Failure::new(Code::UNAVAILABLE, problem).hint("Try again later."),
        }
    }
}
