//! Checks one signature, with no request to any server.
//!
//! A key is trusted by itself. A certificate lasts minutes, so for an identity `sigstore-verify`
//! also checks the chain, the certificate's log stamp and the transparency log's entry.

use std::collections::BTreeMap;

use agentos_protocol::Failure;
use data_encoding::{BASE64, HEXLOWER};
use serde_json::{Value, json};
use sigstore_verify::{
    VerificationPolicy,
    crypto::VerificationKey,
    trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot},
    types::{Bundle, DerCertificate, Sha256Hash, SignatureBytes, SignatureContent},
};

use super::{
    ring_provider,
    signer::{Signer, Trust},
};
use crate::ContentDigest;

const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// Any other predicate is an attestation, such as a scan's report, and approves nothing.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const SIMPLE_SIGNING_CLAIM: &str = "cosign container image signature";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const CERTIFICATE_ANNOTATION: &str = "dev.sigstore.cosign/certificate";
const LOG_ENTRY_ANNOTATION: &str = "dev.sigstore.cosign/bundle";

pub(super) enum Verifier {
    Key(VerificationKey),
    Identity(Box<sigstore_verify::Verifier>, VerificationPolicy),
}

fn other_artifact() -> Failure {
    Failure::denied("it is for another artifact")
}

fn check_key(
    key: &VerificationKey,
    message: &[u8],
    signature: &SignatureBytes,
) -> Result<(), Failure> {
    key.verify(message, signature).map_err(|_| Failure::denied("it was not made with that key"))
}

impl Verifier {
    pub(super) fn new(Signer(trust): &Signer) -> Result<Self, Failure> {
        ring_provider::install();
        match trust {
            Trust::Key(key) => VerificationKey::from_spki(key)
                .ok()
                .filter(|key| ring_provider::supports(key.scheme()))
                .map(Self::Key)
                .ok_or_else(|| {
                    Failure::failed("the signer's key is of a kind that cannot be used")
                        .hint("Use ECDSA P-256 or P-384, Ed25519, or RSA.")
                }),
            Trust::Identity { identity, issuer, trusted_root } => {
                let unusable = |error: &dyn std::fmt::Display| {
                    Failure::failed(format!("the trusted root cannot be used: {error}"))
                };
                let root = trusted_root.as_deref().unwrap_or(SIGSTORE_PRODUCTION_TRUSTED_ROOT);
                let root = TrustedRoot::from_json(root).map_err(|it| unusable(&it))?;
                let verifier = sigstore_verify::Verifier::new(&root).map_err(|it| unusable(&it))?;
                Ok(Self::Identity(verifier.into(), VerificationPolicy::new(identity, issuer)))
            }
        }
    }

    /// Checks a Sigstore bundle, which cosign 3 attaches as a referrer.
    pub(super) fn bundle(&self, json: &[u8], digest: ContentDigest) -> Result<(), Failure> {
        let bundle = Bundle::from_json(&String::from_utf8_lossy(json)).map_err(Failure::failed)?;
        let SignatureContent::DsseEnvelope(envelope) = &bundle.content else {
            return Err(Failure::denied("it holds no signed statement"));
        };
        let statement: Value =
            serde_json::from_slice(envelope.payload.as_bytes()).map_err(Failure::failed)?;
        if envelope.payload_type != STATEMENT_TYPE
            || statement["predicateType"] != SIGNATURE_PREDICATE
        {
            return Err(Failure::denied("it is an attestation, and not a signature"));
        }
        let hex = HEXLOWER.encode(&digest.0);
        let mut subjects = statement["subject"].as_array().into_iter().flatten();
        if !subjects.any(|subject| subject["digest"]["sha256"] == hex) {
            return Err(other_artifact());
        }
        match self {
            Self::Key(key) => check_key(key, &envelope.pae(), &envelope.signature.sig),
            Self::Identity(verifier, policy) => {
                let subject = Sha256Hash::from_hex(&hex).map_err(Failure::failed)?;
                verifier.verify(subject, &bundle, policy).map(drop).map_err(Failure::denied)
            }
        }
    }

    /// Checks a layer under the tag `sha256-HEX.sig`, which earlier releases of cosign write.
    pub(super) fn simple_signing(
        &self,
        payload: &[u8],
        annotations: &BTreeMap<String, String>,
        digest: ContentDigest,
    ) -> Result<(), Failure> {
        let claims: Value = serde_json::from_slice(payload).map_err(Failure::failed)?;
        let claims = &claims["critical"];
        if claims["type"] != SIMPLE_SIGNING_CLAIM
            || claims["image"]["docker-manifest-digest"] != digest.to_string()
        {
            return Err(other_artifact());
        }
        let signature = annotations.get(SIGNATURE_ANNOTATION).map_or("", String::as_str);
        match self {
            Self::Key(key) => {
                let signature = SignatureBytes::from_base64(signature).map_err(Failure::failed)?;
                check_key(key, payload, &signature)
            }
            Self::Identity(verifier, policy) => {
                let bundle = as_bundle(payload, signature, annotations)?;
                ring_provider::with_message(payload, || verifier.verify(payload, &bundle, policy))
                    .map(drop)
                    .map_err(Failure::denied)
            }
        }
    }
}

/// Puts a keyless signature's annotations in the form of the first version of bundles.
fn as_bundle(
    payload: &[u8],
    signature: &str,
    annotations: &BTreeMap<String, String>,
) -> Result<Bundle, Failure> {
    let annotation = |name: &str, what: &str| {
        annotations.get(name).ok_or_else(|| Failure::denied(format!("it has no {what}")))
    };
    let certificate = annotation(CERTIFICATE_ANNOTATION, "certificate")?;
    let certificate = DerCertificate::from_pem(certificate).map_err(Failure::failed)?;
    let logged = annotation(LOG_ENTRY_ANNOTATION, "entry in a transparency log")?;
    let logged: Value = serde_json::from_str(logged).map_err(Failure::failed)?;
    let entry = &logged["Payload"];
    let log = entry["logID"].as_str().unwrap_or_default();
    let log = HEXLOWER.decode(log.as_bytes()).map_err(Failure::failed)?;
    let hash = BASE64.encode(&ContentDigest::of(payload).0);
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle+json;version=0.1",
        "verificationMaterial": {
            "x509CertificateChain": {"certificates": [{"rawBytes": certificate.to_base64()}]},
            "tlogEntries": [{
                "logIndex": entry["logIndex"].to_string(),
                "logId": {"keyId": BASE64.encode(&log)},
                "kindVersion": {"kind": "hashedrekord", "version": "0.0.1"},
                "integratedTime": entry["integratedTime"].to_string(),
                "inclusionPromise": {"signedEntryTimestamp": logged["SignedEntryTimestamp"]},
                "canonicalizedBody": entry["body"],
            }],
        },
        "messageSignature": {
            "messageDigest": {"algorithm": "SHA2_256", "digest": hash},
            "signature": signature,
        },
    });
    Bundle::from_json(&bundle.to_string()).map_err(Failure::failed)
}
