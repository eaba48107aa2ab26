//! Pulling plugins from OCI registries, and publishing them there.

use std::path::Path;

use agentos_oci::{Artifact, ContentDigest, Reference, Repository, Signer, tag_of_version};
use agentos_protocol::{Code, Failure, plugin_management::MAX_PLUGIN_BYTES};
use agentos_sandbox::Digest;
use tokio::runtime::Handle;

use crate::{Candidate, Pin, Registry};

pub(crate) const DEFAULT_TAG: &str = "latest";

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    Handle::current().block_on(future)
}

/// Returns an artifact's file. Its signature is checked first, so that no stranger's file is even
/// compiled.
pub(crate) fn pull(
    reference: &Reference,
    signer: Option<&Signer>,
) -> Result<(Vec<u8>, Pin), Failure> {
    block_on(async {
        let mut repository = Repository::new(reference)?;
        let default = || reference.digest.is_none().then(|| DEFAULT_TAG.to_owned());
        let tag = reference.tag.clone().or_else(default);
        let digest = match reference.digest {
            Some(digest) => digest,
            None => repository.resolve(tag.as_deref().unwrap_or(DEFAULT_TAG)).await?,
        };
        if let Some(signer) = signer {
            repository.verify(digest, signer).await?;
        }
        let bytes = repository.pull(digest, MAX_PLUGIN_BYTES).await?;
        let pin = Pin { tag, digest, sha256: Digest::of(&bytes), signer: signer.cloned() };
        Ok((bytes, pin))
    })
}

pub(crate) fn tag_moved(
    repository: &str,
    tag: &str,
    from: ContentDigest,
    to: ContentDigest,
) -> Failure {
    Failure::new(Code::CONFLICT, format!("the tag {tag} has moved from {from:.19} to {to:.19}"))
        .hint(format!("If you trust the new build, name it: {repository}:{tag}@{to}"))
}

impl Registry {
    /// Refuses a candidate that lacks its plugin's signer, or whose tag stood for another build.
    pub(crate) fn authenticate(
        &self,
        candidate: &mut Candidate,
        reference: Option<&Reference>,
    ) -> Result<(), Failure> {
        let folder = self.folder(&candidate.name);
        let required = folder.required_signer(candidate.config.source.as_deref())?;
        if let Some((reference, pin)) = reference.zip(candidate.pin.as_mut()) {
            let earlier = folder.pins().into_iter().find(|old| old.tag == pin.tag);
            let is_same_repository = crate::PluginConfig::read(&folder.config())
                .is_ok_and(|old| old.source == candidate.config.source);
            if let Some(Pin { tag: Some(tag), digest, .. }) = earlier
                && digest != pin.digest
                && is_same_repository
                && reference.digest.is_none()
            {
                return Err(tag_moved(&reference.repository(), &tag, digest, pin.digest));
            }
            if let Some(signer) = required.as_ref().filter(|_| pin.signer.is_none()) {
                block_on(Repository::new(reference)?.verify(pin.digest, signer))?;
                pin.signer = Some(signer.clone());
            }
        }
        candidate.config.signer = candidate.signer(&folder)?;
        Ok(())
    }

    /// Checks that a file is a plugin and pushes it. Returns its address with the digest. With no
    /// tag, it gets its version's.
    pub fn publish(&self, file: &Path, address: &str, replace: bool) -> Result<Reference, Failure> {
        let publish = || {
            let mut reference: Reference = address.parse()?;
            if reference.digest.is_some() {
                return Err(Failure::new(Code::INVALID_ARGUMENTS, "a digest cannot be chosen")
                    .hint("End the address with a tag."));
            }
            let Candidate { name, manifest, bytes, .. } = self.check_file(file)?;
            let tag = reference.tag.take().or_else(|| tag_of_version(&manifest.version));
            let tag = tag.ok_or_else(|| {
                Failure::new(Code::INVALID_ARGUMENTS, "it has no version to use as the tag")
                    .hint(format!("Name one, as in {address}:0.1.0"))
            })?;
            let artifact = Artifact {
                wasm: bytes,
                file_name: format!("{name}.wasm"),
                version: manifest.version,
                description: manifest.description,
            };
            let digest = block_on(Repository::new(&reference)?.push(&tag, artifact, replace))?;
            reference.tag = Some(tag);
            reference.digest = Some(digest);
            Ok(reference)
        };
        publish().map_err(|failure: Failure| {
            Failure::new(
                failure.code.clone(),
                format!("cannot publish {}: {failure}", file.display()),
            )
        })
    }
}
