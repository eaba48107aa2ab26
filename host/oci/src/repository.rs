//! The distribution API of one repository: manifests, blobs, tags and referrers.

use agentos_protocol::{Code, Failure};
use agentos_text as text;
use bytes::Bytes;
use reqwest::{
    Method, Response, StatusCode,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LINK, LOCATION},
};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    ContentDigest, Reference,
    client::{Client, cut_short, excerpt, read_body},
    manifest::{Descriptor, INDEX_TYPE, MANIFEST_TYPE, Manifest},
    reference::is_tag,
};

/// The size up to which the specification asks clients to take a manifest.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;
/// At the usual hundred entries a page, more tags than any repository has.
const MAX_PAGES: usize = 200;
const DOCKER_TYPES: &str = "application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

/// A connection to a repository. It logs in when the registry asks.
pub struct Repository {
    client: Client,
}

fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, Failure> {
    serde_json::from_slice(bytes).map_err(|error| {
        Failure::failed(format!("{what} cannot be read: {}", excerpt(&error.to_string())))
            .hint("Check that the host is an OCI registry.")
    })
}

fn check_digest(bytes: &[u8], expected: ContentDigest, what: &str) -> Result<(), Failure> {
    let found = ContentDigest::of(bytes);
    if found == expected {
        return Ok(());
    }
    Err(Failure::failed(format!("{what} has been changed: its digest is {found}, not {expected}"))
        .hint("The registry's copy is damaged, or someone has tampered with it."))
}

fn next_page(response: &Response) -> Option<String> {
    let links = response.headers().get(LINK)?.to_str().ok()?;
    let next = links.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(next.split_once('>')?.0.into())
}

impl Repository {
    /// Sends nothing yet.
    pub fn new(reference: &Reference) -> Result<Self, Failure> {
        Ok(Self { client: Client::new(reference)? })
    }

    /// Returns `None` for what the registry does not have.
    async fn get(&mut self, route: &str) -> Result<Option<Response>, Failure> {
        let url = self.client.url(route)?;
        let accepted = format!("{MANIFEST_TYPE}, {INDEX_TYPE}, {DOCKER_TYPES}, */*");
        let response =
            self.client.send(Method::GET, &url, |it| it.header(ACCEPT, &accepted)).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        self.client.check(response).await.map(Some)
    }

    /// Returns the manifest with a tag or a digest, and the digest of the bytes that came.
    pub(crate) async fn manifest(
        &mut self,
        name: &str,
    ) -> Result<Option<(Manifest, ContentDigest)>, Failure> {
        let what = "the manifest";
        let Some(response) = self.get(&format!("manifests/{name}")).await? else { return Ok(None) };
        let bytes = read_body(response, MAX_MANIFEST_BYTES, what).await?;
        if let Ok(expected) = name.parse() {
            check_digest(&bytes, expected, what)?;
        }
        Ok(Some((parse(&bytes, what)?, ContentDigest::of(&bytes))))
    }

    pub(crate) async fn required_manifest(
        &mut self,
        name: &str,
    ) -> Result<(Manifest, ContentDigest), Failure> {
        if let Some(found) = self.manifest(name).await? {
            return Ok(found);
        }
        // The list only improves the hint.
        let mut tags = self.tags().await.unwrap_or_default();
        tags.retain(|tag| !tag.starts_with("sha256-"));
        let hint = match tags.is_empty() {
            true => "Check the repository's name.".into(),
            false => format!("Its tags are: {}", excerpt(&tags.join(", "))),
        };
        Err(Failure::new(Code::NOT_FOUND, format!("the repository has no {name}")).hint(hint))
    }

    /// Returns the digest that a tag stands for now.
    pub async fn resolve(&mut self, tag: &str) -> Result<ContentDigest, Failure> {
        Ok(self.required_manifest(tag).await?.1)
    }

    /// Downloads a blob, and checks its size and its digest.
    pub(crate) async fn blob(
        &mut self,
        blob: &Descriptor,
        limit: u64,
        what: &str,
    ) -> Result<Vec<u8>, Failure> {
        if blob.size > limit {
            let problem = format!("{what} is over the limit of {}", text::size(limit));
            return Err(Failure::new(Code::LIMIT, problem));
        }
        let response = self.get(&format!("blobs/{}", blob.digest)).await?.ok_or_else(|| {
            Failure::failed(format!("the registry has lost {what}, {}", blob.digest))
        })?;
        let bytes = read_body(response, blob.size, what).await.map_err(|failure| {
            match failure.code == Code::LIMIT {
                true => Failure::failed(format!(
                    "{what} has been changed: it is larger than its manifest says"
                )),
                false => failure,
            }
        })?;
        if (bytes.len() as u64) < blob.size {
            let expected = format!("its manifest says {}", text::size(blob.size));
            return Err(cut_short(what, bytes.len(), &expected));
        }
        check_digest(&bytes, blob.digest, what).map(|()| bytes)
    }

    /// Returns every page of a list, or `None` if the registry has no such route.
    async fn pages<T: DeserializeOwned>(
        &mut self,
        route: &str,
        what: &str,
    ) -> Result<Option<Vec<T>>, Failure> {
        let mut pages = Vec::new();
        let mut route = route.to_owned();
        let mut left = 4 * MAX_MANIFEST_BYTES;
        while pages.len() < MAX_PAGES {
            let Some(response) = self.get(&route).await? else { return Ok(None) };
            let next = next_page(&response).and_then(|next| response.url().join(&next).ok());
            let bytes = read_body(response, left, what).await?;
            left -= bytes.len() as u64;
            pages.push(parse(&bytes, what)?);
            match next {
                Some(next) => route = next.into(),
                None => return Ok(Some(pages)),
            }
        }
        Err(Failure::new(Code::LIMIT, format!("{what} has more than {MAX_PAGES} pages")))
    }

    /// Returns the repository's tags.
    pub async fn tags(&mut self) -> Result<Vec<String>, Failure> {
        #[derive(Deserialize)]
        struct TagList {
            tags: Option<Vec<String>>,
        }

        let pages = self.pages::<TagList>("tags/list", "the list of tags").await?;
        let tags = pages.into_iter().flatten().filter_map(|page| page.tags).flatten();
        Ok(tags.filter(|tag| is_tag(tag)).collect())
    }

    /// Returns the manifests that name `subject` as theirs.
    pub(crate) async fn referrers(
        &mut self,
        subject: ContentDigest,
    ) -> Result<Vec<Descriptor>, Failure> {
        let route = format!("referrers/{subject}");
        let indexes = match self.pages::<Manifest>(&route, "the list of referrers").await {
            Ok(Some(pages)) => pages,
            // Registries without the route refuse it in many ways.
            unlisted => match self.manifest(&subject.as_tag()).await? {
                Some((index, _)) => vec![index],
                None => unlisted?.unwrap_or_default(),
            },
        };
        Ok(indexes.iter().flat_map(Manifest::manifests).cloned().collect())
    }

    pub(crate) async fn put_blob(
        &mut self,
        blob: &Descriptor,
        bytes: Bytes,
    ) -> Result<(), Failure> {
        let url = self.client.url("blobs/uploads/")?;
        let started =
            self.client.send(Method::POST, &url, |it| it.header(CONTENT_LENGTH, 0)).await?;
        let started = self.client.check(started).await?;
        let location = started.headers().get(LOCATION).and_then(|it| it.to_str().ok());
        let location = location.and_then(|it| started.url().join(it).ok());
        let location =
            location.ok_or_else(|| Failure::failed("the registry gave no address to upload to"))?;
        let mut url = self.client.url(location.as_str())?;
        url.query_pairs_mut().append_pair("digest", &blob.digest.to_string());
        self.put(&url, "application/octet-stream", bytes).await
    }

    pub(crate) async fn put_manifest(&mut self, tag: &str, bytes: Bytes) -> Result<(), Failure> {
        self.put(&self.client.url(&format!("manifests/{tag}"))?, MANIFEST_TYPE, bytes).await
    }

    async fn put(&mut self, url: &url::Url, media_type: &str, bytes: Bytes) -> Result<(), Failure> {
        let fill = |request: reqwest::RequestBuilder| {
            request.header(CONTENT_TYPE, media_type).body(bytes.clone())
        };
        let response = self.client.send(Method::PUT, url, fill).await?;
        self.client.check(response).await.map(drop)
    }
}
