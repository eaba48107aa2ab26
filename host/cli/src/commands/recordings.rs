//! `agentos call --record` and `agentos plugins test`.

use std::path::{Path, PathBuf};

use agentos_devkit::{Mismatch, Project, find_recordings, read_recording, write_recording};
use agentos_protocol::{Code, Failure, PluginName, recording::Recording};
use agentos_registry::Installation;
use serde_json::json;
use tokio::task::block_in_place;

use super::{CommandResult, exit_code};
use crate::{
    app::App,
    arguments::TestFlags,
    output::{
        self, GREEN, PLAIN, RED,
        Stream::{self, Stderr, Stdout},
    },
    render::text,
};

/// Enough of a request to know it by.
const MAX_REQUEST_CHARS: usize = 300;

/// Stores a recording, and replays it at once, so that one which could never pass is known now.
pub(super) async fn save(
    app: &App,
    file: &Path,
    recording: Result<Recording, Failure>,
) -> Result<(), Failure> {
    let recording = recording.map_err(|failure| Failure {
        message: format!("the call has run, and was not recorded: {failure}"),
        ..failure
    })?;
    write_recording(file, &recording)?;
    let build = block_in_place(|| app.registry()?.copy_of(&recording.plugin()?))?;
    let replayed = app.runtime.replay(build, recording.clone()).await?;
    if let Some(mismatch) = Mismatch::between(&recording.expected, &replayed) {
        describe(Stderr, &mismatch);
        return Err(Failure::failed(format!(
            "{} is recorded, but its replay differs",
            file.display()
        ))
        .hint("A replay has other random numbers, and no files outside the working folder.")
        .hint("Commands, and tools that are not bundled, change no files in it.")
        .hint("If a setting or an argument was masked and is no secret, add --no-mask NAME."));
    }
    output::notice(&format!(
        "recorded in {}, with {}. Read it before you share it",
        file.display(),
        text::count(recording.files.len(), "path")
    ));
    Ok(())
}

pub(super) async fn test(
    app: &App,
    TestFlags { project, plugin, update }: TestFlags,
) -> CommandResult {
    let mut files = find_recordings(&project)?;
    let from_file =
        |file: &Path| Installation { source: file.display().to_string(), ..Default::default() };
    let installed = plugin.as_ref().filter(|it| !Path::new(it).is_file());
    let installed = installed.and_then(|name| name.parse::<PluginName>().ok());
    let build = match (&installed, plugin) {
        (Some(name), _) => block_in_place(|| app.registry()?.copy_of(name))?,
        (None, Some(file)) => from_file(Path::new(&file)),
        (None, None) => from_file(&Project::open(&project)?.build(app.home.cache()).await?),
    };
    let own_name = || block_in_place(|| app.registry()?.check_file(build.source.as_ref())).ok();
    if let Some(name) = installed.clone().or_else(|| own_name().map(|it| it.name)) {
        let owner = |file: &PathBuf| read_recording(file).and_then(|it| it.plugin()).ok();
        let (others, own): (Vec<_>, Vec<_>) =
            files.iter().cloned().partition(|file| owner(file).is_some_and(|it| it != name));
        // A file may have been installed under any name when it was recorded.
        if installed.is_some() || !own.is_empty() {
            for file in others {
                output::notice(&format!("{} is left out: it is not {name}'s", file.display()));
            }
            files = own;
        }
        if files.is_empty() {
            return Err(Failure::new(Code::NOT_FOUND, format!("no recording is a call to {name}")));
        }
    }
    let mut failed = 0;
    for file in &files {
        let outcome = run_one(app, file, build.clone(), update).await;
        let is_passed = matches!(outcome, Ok(Verdict::Passed | Verdict::Updated));
        failed += usize::from(!is_passed);
        report(file, is_passed, &outcome, app.globals.json)?;
    }
    if !app.globals.json {
        Stdout.println(PLAIN, &format!("{} passed, {failed} failed", files.len() - failed));
    }
    Ok(exit_code(failed == 0))
}

enum Verdict {
    Passed,
    Updated,
    Failed(Mismatch),
}

async fn run_one(
    app: &App,
    file: &Path,
    build: Installation,
    update: bool,
) -> Result<Verdict, Failure> {
    let recording = read_recording(file)?;
    let replayed = app.runtime.replay(build, recording.clone()).await?;
    Ok(match Mismatch::between(&recording.expected, &replayed) {
        None => Verdict::Passed,
        Some(mismatch) if update && mismatch.is_only_in_outcome() => {
            write_recording(file, &Recording { expected: replayed.outcome, ..recording })?;
            Verdict::Updated
        }
        Some(mismatch) => Verdict::Failed(mismatch),
    })
}

fn report(
    file: &Path,
    is_passed: bool,
    outcome: &Result<Verdict, Failure>,
    json: bool,
) -> Result<(), Failure> {
    let is_updated = matches!(outcome, Ok(Verdict::Updated));
    let mismatch = match outcome {
        Ok(Verdict::Failed(mismatch)) => Some(mismatch),
        _ => None,
    };
    let error = outcome.as_ref().err();
    if json {
        let file = file.to_string_lossy();
        return output::json(
            &json!({"file": file, "ok": is_passed, "updated": is_updated, "mismatch": mismatch, "error": error}),
        );
    }
    let (style, mark) = if is_passed { (GREEN, "✓") } else { (RED, "✗") };
    Stdout.println(
        style,
        &format!("{mark} {}{}", file.display(), if is_updated { " (updated)" } else { "" }),
    );
    error.into_iter().for_each(output::error);
    if let Some(mismatch) = mismatch {
        describe(Stdout, mismatch);
        let fix = match mismatch.is_only_in_outcome() {
            true => "If the new result is right, run again with --update.",
            false => "If the new requests are right, record the call again.",
        };
        Stdout.println(PLAIN, fix);
    }
    Ok(())
}

fn describe(stream: Stream, Mismatch { diff, unanswered, unasked }: &Mismatch) {
    for (words, requests) in
        [("Asked for, and not recorded:", unanswered), ("Recorded, and not asked for:", unasked)]
    {
        for request in requests {
            let request = text::one_line(&request.to_string(), MAX_REQUEST_CHARS);
            stream.println(PLAIN, &format!("{words} {request}"));
        }
    }
    diff.lines().for_each(|line| stream.println(PLAIN, line));
}
