//! Finds cosign's signatures of an artifact, in both of the layouts that it writes.

mod ring_provider;
mod signer;
mod verify;

use agentos_protocol::Failure;
pub use signer::{Signer, SignerOptions};

use crate::{ContentDigest, Repository, client::excerpt, manifest::Descriptor};

const BUNDLE_TYPE_PREFIX: &str = "application/vnd.dev.sigstore.bundle";
const SIMPLE_SIGNING_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
/// A bundle with its proofs takes about 10 KiB. A larger one is an attestation.
const MAX_SIGNATURE_BYTES: u64 = 1 << 20;
/// Bounds the requests that a registry can make us send.
const MAX_SIGNATURES: usize = 100;
const MAX_CAUSES_SHOWN: usize = 3;

impl Repository {
    /// Fails unless `signer` has signed the artifact with this digest.
    pub async fn verify(&mut self, digest: ContentDigest, signer: &Signer) -> Result<(), Failure> {
        let verifier = verify::Verifier::new(signer)?;
        let mut causes = Vec::new();
        let tagged = self.manifest(&format!("{}.sig", digest.as_tag())).await?;
        let layers = tagged.iter().flat_map(|(manifest, _)| manifest.layers());
        for layer in layers.filter(|it| it.media_type == SIMPLE_SIGNING_TYPE).take(MAX_SIGNATURES) {
            let payload = self.signature(layer).await;
            match payload.and_then(|it| verifier.simple_signing(&it, &layer.annotations, digest)) {
                Ok(()) => return Ok(()),
                Err(cause) => causes.push(cause),
            }
        }
        // The type in the list of referrers is often the config's, so each manifest is read.
        for referrer in self.referrers(digest).await?.iter().take(MAX_SIGNATURES) {
            let manifest = self.manifest(&referrer.digest.to_string()).await?;
            let mut layers = manifest.iter().flat_map(|(manifest, _)| manifest.layers());
            if let Some(layer) = layers.find(|it| it.media_type.starts_with(BUNDLE_TYPE_PREFIX)) {
                match self.signature(layer).await.and_then(|it| verifier.bundle(&it, digest)) {
                    Ok(()) => return Ok(()),
                    Err(cause) => causes.push(cause),
                }
            }
        }
        if causes.is_empty() {
            return Err(Failure::denied(format!("it has no signature, and needs one by {signer}"))
                .hint(format!("Ask its publisher to sign {digest} with cosign.")));
        }
        causes.dedup();
        let refusal = Failure::denied(format!("it is not signed by {signer}"));
        Err(causes.iter().take(MAX_CAUSES_SHOWN).fold(refusal, |refusal, cause| {
            refusal.hint(format!("A signature was refused: {}", excerpt(&cause.message)))
        }))
    }

    async fn signature(&mut self, layer: &Descriptor) -> Result<Vec<u8>, Failure> {
        self.blob(layer, MAX_SIGNATURE_BYTES, "the signature").await
    }
}
