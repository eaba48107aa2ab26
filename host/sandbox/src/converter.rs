//! Runs a document converter: a WASI program that has its input and nothing else.
//!
//! Its arguments are the operation, the request and the input's length. It prints frames, each after
//! its length as four little-endian bytes: a failure's code and message, or else an empty frame, the
//! data and any files. `plugins/converters/common` is the other side.

use std::{iter, sync::Arc, time::Duration};

use agentos_protocol::{Code, Failure, limits::Limits};
use tokio::{runtime::Handle, sync::Semaphore};
use tokio_util::sync::CancellationToken;
use wasmtime_wasi::I32Exit;

use crate::{
    CallContext, GuestExport, Instance, NoCapabilities, Program, ProgramInput,
    capabilities::plugin::types, engine::MAX_CONVERSIONS, instance::Execution, outcome::TimedOut,
};

/// Some programs put a few lines before a PDF's header. A tar archive's first file starts here.
const MAX_PDF_HEADER_OFFSET: usize = 512;

static SLOTS: Semaphore = Semaphore::const_new(MAX_CONVERSIONS as usize);

/// The programs behind the `documents` import. They are apart so that a first use compiles little.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Converter {
    /// Reads PDF files.
    Pdf,
    /// Reads Office and OpenDocument files, and archives.
    Office,
    /// Writes xlsx and docx files.
    Writer,
    /// Reads the date of a photo or a document.
    Metadata,
}

impl Converter {
    /// Returns the name of the converter's package.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pdf => "pdf-converter",
            Self::Office => "office-converter",
            Self::Writer => "writer-converter",
            Self::Metadata => "metadata-converter",
        }
    }

    pub(crate) fn reading(file: &[u8]) -> Self {
        let has_header = file.windows(5).take(MAX_PDF_HEADER_OFFSET).any(|it| it == b"%PDF-");
        let is_archive = file.starts_with(b"PK") || file.starts_with(b"\x1f\x8b");
        if has_header && !is_archive { Self::Pdf } else { Self::Office }
    }
}

/// Returns the data and the files. A failure's message calls the document "it".
pub(crate) async fn run(
    program: Program,
    operation: &str,
    request: String,
    input: Vec<u8>,
    time: Duration,
) -> Result<(String, Vec<Vec<u8>>), Failure> {
    if time.is_zero() {
        return Err(out_of_time());
    }
    let slot = SLOTS.acquire().await.map_err(Failure::failed)?;
    let argv = ["converter".into(), operation.into(), request, input.len().to_string()].into();
    let input = ProgramInput { argv, environment: Vec::new(), stdin: input.into() };
    let cancellation = CancellationToken::new();
    let _stop_with_caller = cancellation.clone().drop_guard();
    let call = CallContext { files: None, host: Arc::new(NoCapabilities), cancellation, time };
    let convert = move || {
        let _slot = slot;
        // The output goes to the caller's memory, not to a model.
        let limits = program.0.limits;
        let limits = Limits { output_kib: limits.memory_mib.saturating_mul(1024), ..limits };
        let mut instance = Instance::with_limits(&program, limits);
        outcome(Handle::current().block_on(instance.execute(GuestExport::Run(&input), call, None)))
    };
    tokio::task::spawn_blocking(convert).await.map_err(Failure::failed)?
}

fn outcome(execution: Execution) -> Result<(String, Vec<Vec<u8>>), Failure> {
    let Execution { ended, out_of_memory, call_state } = execution;
    let error = ended.err();
    if error.as_ref().is_some_and(|error| error.is::<TimedOut>()) {
        return Err(out_of_time());
    }
    if let Some(failure) = out_of_memory {
        return Err(failure);
    }
    let has_finished = matches!(error.as_ref().and_then(|it| it.downcast_ref()), Some(I32Exit(0)));
    let mut frames = frames(&call_state.stdout);
    let mut text = || frames.next().map(|frame| String::from_utf8_lossy(frame).into_owned());
    match text().zip(text()).filter(|_| has_finished) {
        Some((code, data)) if code.is_empty() => Ok((data, frames.map(Vec::from).collect())),
        Some((code, message)) => Err(types::Failure { code, message }.into()),
        None => {
            Err(Failure::failed("it is damaged, or has something that the parser cannot handle")
                .hint("If another program opens it, save a new copy from there."))
        }
    }
}

fn frames(mut output: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let (length, rest) = output.split_first_chunk()?;
        let (frame, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        output = rest;
        Some(frame)
    })
}

fn out_of_time() -> Failure {
    Failure::new(Code::TIMEOUT, "the call's time for documents ran out")
        .hint("Ask for fewer files or pages, or raise limits.call_seconds in config.yaml.")
}
