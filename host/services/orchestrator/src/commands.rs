//! Native commands: confined and inside the call's transaction, or outside once that is allowed.
//!
//! `launch` starts one and `process` follows it to its end. A `session` is what the commands of one
//! thread share: their `/tmp`, and their background `jobs`.

mod denial_notes;
mod jobs;
mod launch;
mod network_policy;
mod output;
mod output_log;
mod process;
mod request;
mod session;
mod skills;

use std::sync::Arc;

use agentos_bus::Subscription;
use agentos_confine::SpawnError;
use agentos_overlay::{ImportError, Overlay};
use agentos_protocol::{Code, Failure, Notification, manifest::Effect, tool::ToolEvent};
use agentos_sandbox::CommandOutput;
use agentos_storage::files::PathContext;
use agentos_text as text;
use serde::Serialize;

use self::{
    output::OutputKind,
    process::{Ended, Process},
    request::{CommandRequest, JobRequest},
};
use crate::{
    grant_checks::{GrantChecker, denials},
    plugin_tool::PluginCall,
    request::RequestContext,
};

pub(crate) use launch::check_confinement;
pub(crate) use session::Sessions;

/// As a shell reports a program that is missing, and one that cannot be run.
const NOT_FOUND_STATUS: i32 = 127;
const NOT_RUNNABLE_STATUS: i32 = 126;

/// Runs the commands of one call.
pub(crate) struct CommandRunner<'a> {
    pub(crate) request: &'a Arc<RequestContext>,
    pub(crate) call: &'a Arc<PluginCall>,
    pub(crate) grants: &'a GrantChecker,
}

/// The reply to `shell` and to `job`.
#[derive(Default, Serialize)]
struct ShellReply {
    /// `None` while a job is running.
    status: Option<i32>,
    stdout: String,
    stderr: String,
    /// The two texts are not all that was written, apart from colours.
    truncated: bool,
    /// The file in the plugin's cache that has the whole output, if that is long.
    log: Option<String>,
    job: Option<u32>,
    /// What the sandbox refused, stopped or discarded, for the model to read.
    notes: Vec<String>,
}

impl CommandRunner<'_> {
    /// Serves `commands.run`, which gives the output as it is.
    pub(crate) async fn run(
        &self,
        json: &str,
        stdin: Vec<u8>,
        overlay: &mut Overlay,
    ) -> Result<CommandOutput, Failure> {
        let command = CommandRequest::for_run(json, &self.request.options.folder)?;
        let started = self.start(&command, OutputKind::Bytes, overlay)?;
        let mut process = started.path_context("run", command.program())?;
        process.feed(stdin);
        let ended = process.wait(command.timeout()?, None).await?;
        let status = ended.exit.status;
        let [stdout, mut stderr] = ended.output.lock().take_tails();
        let notes = self.settle(ended, &stdout, &stderr, overlay)?;
        stderr.extend(
            notes
                .iter()
                .filter(|_| status != 0)
                .flat_map(|it| format!("agentos: {it}\n").into_bytes()),
        );
        Ok(CommandOutput { status, stdout, stderr })
    }

    /// Serves `commands.shell`, which gives the output as text for a model.
    pub(crate) async fn shell(&self, json: &str, overlay: &mut Overlay) -> Result<String, Failure> {
        let mut command = CommandRequest::for_shell(json, &self.request.options.folder)?;
        let is_attached = self.request.options.attached.is_some();
        let must_confine = is_attached || self.request.options.always_confined;
        command.confined = self.uses_skill(&command)
            || !command.outside
                && (must_confine || !self.grants.runs_outside_unasked(&command.argv));
        let session =
            self.request.orchestrator.sessions.get(self.request, &self.call.plugin.name)?;
        if command.background {
            session.jobs.check_room()?;
        }
        session.jobs.update_views();
        let keys = is_attached.then(|| self.request.context.subscribe());
        let timeout = if is_attached { None } else { command.timeout()? };
        let reply = match self.start(&command, OutputKind::Text, overlay)? {
            Ok(process) if command.background => {
                let job = session.jobs.add(process, &command, self.request, timeout);
                self.report_on(&session, &job, &JobRequest::first_look(job.id), overlay).await?
            }
            Ok(mut process) => {
                process.feed(Vec::new());
                let ended = process.wait(timeout, None).await?;
                if keys.is_some_and(ended_by_ctrl_c) {
                    return Err(
                        Failure::cancelled().hint("None of the command's changes were kept.")
                    );
                }
                self.reply_for(ended, overlay)?
            }
            Err(error) => {
                let is_missing = error.kind() == std::io::ErrorKind::NotFound;
                let why = if is_missing { "command not found".into() } else { error.to_string() };
                let stderr = format!("{}: {why}\n", command.program().display());
                let status = Some(if is_missing { NOT_FOUND_STATUS } else { NOT_RUNNABLE_STATUS });
                ShellReply { status, stderr, ..ShellReply::default() }
            }
        };
        serde_json::to_string(&reply).map_err(Failure::failed)
    }

    /// Serves `commands.job`.
    pub(crate) async fn job(&self, json: &str, overlay: &mut Overlay) -> Result<String, Failure> {
        let asked = JobRequest::parse(json)?;
        if self.call.effect() == Effect::Read {
            return Err(self
                .grants
                .deny("use a job", "Its effect is `read`, and that takes `write`.".into()));
        }
        let session =
            self.request.orchestrator.sessions.get(self.request, &self.call.plugin.name)?;
        let job = session.jobs.get(asked.id)?;
        if asked.input.is_some() {
            self.grants.check_input(&job.argv, &job.agent_grants)?;
            if !job.is_confined() {
                self.call.record_external(self.request, "")?;
            }
        }
        session.jobs.update_views();
        serde_json::to_string(&self.report_on(&session, &job, &asked, overlay).await?)
            .map_err(Failure::failed)
    }

    async fn report_on(
        &self,
        session: &session::Session,
        job: &jobs::Job,
        asked: &JobRequest,
        overlay: &mut Overlay,
    ) -> Result<ShellReply, Failure> {
        self.call.forbid_rerun();
        let reply = match job.act(asked, self.request).await? {
            Some(ended) => {
                session.jobs.remove(job.id);
                self.reply_for(ended?, overlay)?
            }
            None => ShellReply { notes: job.take_refusals(), ..job.output.lock().take_reply() },
        };
        Ok(ShellReply { job: Some(job.id), ..reply })
    }

    fn reply_for(&self, ended: Ended, overlay: &mut Overlay) -> Result<ShellReply, Failure> {
        let reply =
            ShellReply { status: Some(ended.exit.status), ..ended.output.lock().take_reply() };
        let notes =
            self.settle(ended, reply.stdout.as_bytes(), reply.stderr.as_bytes(), overlay)?;
        Ok(ShellReply { notes, ..reply })
    }

    /// Starts a command once it is allowed. The inner error is for a program that cannot be run.
    fn start(
        &self,
        command: &CommandRequest,
        kind: OutputKind,
        overlay: &mut Overlay,
    ) -> Result<std::io::Result<Process>, Failure> {
        let mut needs = Effect::External;
        if command.confined {
            let is_granted = self.grants.check_confined(&command.argv)?;
            match launch::confined(self, command, kind, is_granted, overlay)? {
                Ok(process) => return Ok(Ok(process)),
                Err(SpawnError::Io(error)) => return Ok(Err(error)),
                Err(SpawnError::Unavailable(why)) => {
                    launch::announce(&self.request.orchestrator, &why)
                }
            }
            // The tool's effect did not foresee this, so the grant or the person alone decides.
            needs = Effect::Read;
        }
        let command = &self.with_real_skill_paths(command);
        self.grants.check_command(&command.argv, needs, kind == OutputKind::Text)?;
        self.call.record_external(self.request, "")?;
        self.grants.note_external_effect();
        launch::outside(self, command, kind)
    }

    /// Adds a confined command's changes to the call's. Returns the notes on how it went.
    fn settle(
        &self,
        ended: Ended,
        stdout: &[u8],
        stderr: &[u8],
        overlay: &mut Overlay,
    ) -> Result<Vec<String>, Failure> {
        let Ended { exit, argv, folder, confinement, .. } = ended;
        let mut notes =
            Vec::from_iter(exit.left_processes.then(|| denial_notes::LEFT_PROCESSES.to_owned()));
        let Some(confinement) = confinement else { return Ok(notes) };
        let Some(layers) = confinement.layers.lock().take() else { return Ok(notes) };
        if confinement.policy.was_cut_short_by_dry_run() {
            self.grants.note_left_out();
        }
        let evidence = denial_notes::Evidence {
            exit: &exit,
            argv: &argv,
            folder: &folder,
            outputs: [stdout, stderr],
            view: &confinement.view,
            layers: &layers,
        };
        notes.extend(confinement.policy.take_refusals());
        notes.extend(denial_notes::notes(self, &evidence));

        let folder = &self.request.options.folder;
        let imported = match denial_notes::removed_hidden(&evidence) {
            Some(error) => Err(ImportError::Overlay(error)),
            None => overlay.import(layers),
        };
        let failure = match imported {
            Ok(overwritten) => {
                notes.extend(overwritten.first().map(|first| {
                    let files = text::count(overwritten.len(), "file");
                    let first = first.strip_prefix(folder).unwrap_or(first).display();
                    format!("It replaced {files} of build output that something else had changed meanwhile, such as {first}.")
                }));
                return Ok(notes);
            }
            Err(ImportError::Overlay(error)) => denials::explain(
                self.request,
                self.call,
                &error,
                Some(agentos_overlay::AccessMode::Write),
            ),
            Err(ImportError::Conflict(path)) => agentos_overlay::conflict(&path, folder),
        };
        if failure.code == Code::CONFLICT {
            self.grants.note_conflict(failure.clone());
        }
        let failure = failure.hint(format!(
            "None of the command's changes were kept. Its exit status was {}.",
            exit.status
        ));
        Err(failure.hint(output::quote(stdout)).hint(output::quote(stderr)))
    }
}

/// A command can catch Ctrl-C and exit as it likes, and a shell can carry on after it. So what counts
/// is whether that was the last key.
fn ended_by_ctrl_c(mut events: Subscription) -> bool {
    let keys = std::iter::from_fn(|| events.try_next()).filter_map(|event| match event.body {
        Notification::Tool(ToolEvent::CommandInterrupted { is_latest_input }) => {
            Some(is_latest_input)
        }
        _ => None,
    });
    keys.last().unwrap_or(false)
}
