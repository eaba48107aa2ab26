//! Starts a command: its streams, its environment and, if it is confined, its view.

use std::{fs::File, io, path::Path, sync::Arc};

use agentos_confine::{
    CacheLayers, Command, Limits, Network, RepositoryData, Sandbox, SpawnError, Unavailable, View,
    environment, spawn,
};
use agentos_os::{
    process::{Pipes, is_on_path, pipes},
    terminal,
};
use agentos_overlay::{CommandLayers, Kind, Locator, Overlay, PathSet, Permissions};
use agentos_protocol::{Code, Failure, manifest::Effect, tool::AttachedStreams};
use agentos_storage::files::{self, PathContext};
use parking_lot::Mutex;

use super::{
    CommandRunner,
    network_policy::NetworkPolicy,
    output::{Output, OutputKind},
    process::{Confinement, Process},
    request::CommandRequest,
};
use crate::{Orchestrator, commit};

pub(super) fn outside(
    runner: &CommandRunner<'_>,
    asked: &CommandRequest,
    kind: OutputKind,
) -> Result<io::Result<Process>, Failure> {
    let (command, pipes) =
        prepare(runner, asked, kind, environment::outside(&runner.request.mask))?;
    Ok(match spawn(command) {
        Ok(child) => Ok(Process::new(child, pipes, Output::new(runner, asked, kind), asked, None)),
        Err(SpawnError::Io(error)) => Err(error),
        Err(SpawnError::Unavailable(why)) => Err(io::Error::other(why.reason)),
    })
}

/// A command that the user has granted, and so would trust outside, also reads the repository that
/// the working folder is a part of.
pub(super) fn confined(
    runner: &CommandRunner<'_>,
    asked: &CommandRequest,
    kind: OutputKind,
    is_granted: bool,
    overlay: &mut Overlay,
) -> Result<Result<Process, SpawnError>, Failure> {
    let CommandRunner { request, call, .. } = runner;
    let orchestrator = &request.orchestrator;
    let folder = &request.options.folder;
    let config = orchestrator.home.config();
    let variables = environment::confined(&config.commands.environment, folder, &request.mask);
    let (mut command, pipes) = prepare(runner, asked, kind, variables)?;
    let session = orchestrator.sessions.get(request, &call.plugin.name)?;

    let RepositoryData { own, mut enclosing } = RepositoryData::find(folder);
    let reach = overlay.permissions().reach_of_commands();
    let covers = |paths: &[std::path::PathBuf]| paths.iter().any(|it| folder.starts_with(it));
    let mut repository = PathSet::default();
    match own {
        // Only in a folder of this name are hooks and config known for what they are.
        Some(own) if covers(&reach.write) && own.iter().any(|name| name == ".git") => {
            repository.write.push(own)
        }
        Some(own) if covers(&reach.read) || covers(&reach.write) => repository.read.push(own),
        _ => {}
    }
    if is_granted && (covers(&reach.read) || covers(&reach.write)) {
        repository.read.append(&mut enclosing);
    }
    let (layers, mut view) =
        match export(orchestrator, folder, repository, session.temporary(), overlay)? {
            Ok(exported) => exported,
            Err(why) => return Ok(Err(SpawnError::Unavailable(why))),
        };
    // One plugin's commands must not plant code for another's.
    let owner = folder.join(format!("\0{}", call.plugin.name));
    let keeps_writes = request.dry_run.is_none() && call.effect() != Effect::Read;
    let store = orchestrator.home.command_caches();
    let caches = CacheLayers::open(&store, &owner, keeps_writes, layers.scratch())?;
    caches.add_to(&mut view)?;
    view.add_start_folder(folder);
    runner.mount_skills(&mut view)?;
    view.apply_rules(&orchestrator.plugins.rules);
    if let Some(AttachedStreams { terminal: Some(device) }) = &request.options.attached {
        view.add_terminal(device);
    }

    let max_disk_bytes = u64::from(config.limits.command_disk_mib) << 20;
    let limits = Limits { processes: config.limits.command_processes, file_bytes: max_disk_bytes };
    let policy = Arc::new(NetworkPolicy::new(request, call));
    let network =
        Network::Private { shared: session.jobs.network(request), policy: policy.clone() };
    command.sandbox = Some(Sandbox { view: view.clone(), network, limits: Some(limits) });
    Ok(spawn(command).map(|child| {
        let written_folders = vec![layers.scratch().into(), session.temporary().into()];
        let layers = Arc::new(Mutex::new(Some(layers)));
        let confinement =
            Confinement { layers, caches, view, policy, written_folders, max_disk_bytes };
        Process::new(child, pipes, Output::new(runner, asked, kind), asked, Some(confinement))
    }))
}

fn export(
    orchestrator: &Orchestrator,
    folder: &Path,
    repository: PathSet,
    temporary: &Path,
    overlay: &mut Overlay,
) -> Result<Result<(CommandLayers, View), Unavailable>, Failure> {
    if let Err(why) = agentos_confine::check_folder(folder) {
        return Ok(Err(why));
    }
    let scratch = orchestrator.committer.journal.scratch_folder()?;
    let root = scratch.path().join("root");
    files::create_folder(&root)?;
    let layers =
        match overlay.export(scratch, folder, repository, &orchestrator.home.hidden_indexes()) {
            Ok(layers) => layers,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied
                ) =>
            {
                return Ok(Err(Unavailable { reason: format!("cannot make its layers: {error}") }));
            }
            Err(error) => return Err(error).path_context("prepare a command in", folder),
        };
    let mut view = View::empty(root);
    view.add_layers(&layers);
    view.add_system(temporary);
    Ok(Ok((layers, view)))
}

fn prepare(
    runner: &CommandRunner<'_>,
    asked: &CommandRequest,
    kind: OutputKind,
    mut environment: environment::Variables,
) -> Result<(Command, Option<Pipes>), Failure> {
    let request = runner.request;
    let folder = asked.folder.clone().unwrap_or_default();
    let found = Locator::new(request.dry_run.as_deref()).locate(Path::new("/"), &folder);
    if !found.is_ok_and(|it| it.kind == Some(Kind::Folder)) {
        return Err(Failure::new(
            Code::NOT_FOUND,
            format!("cannot run a command in {}: there is no such folder", folder.display()),
        ));
    }
    let attached = request.options.attached.as_ref();
    let is_models = kind == OutputKind::Text && attached.is_none();
    if is_models {
        environment.extend(environment::unattended());
    }
    environment.push(("PWD".into(), folder.clone().into()));
    let mut argv = asked.argv.clone();
    // Models write for bash, and grants name `sh`.
    if is_models && argv.len() == 3 && argv[..2] == ["sh", "-c"] && is_on_path("bash") {
        argv[0] = "bash".into();
    }
    let (streams, pipes) = open_streams(attached).path_context("run", asked.program())?;
    let has_terminal = attached.is_some_and(|it| it.terminal.is_some());
    Ok((Command { argv, environment, folder, streams, has_terminal, sandbox: None }, pipes))
}

fn open_streams(attached: Option<&AttachedStreams>) -> io::Result<([File; 3], Option<Pipes>)> {
    match attached {
        Some(AttachedStreams { terminal }) => {
            Ok((terminal::streams_for_child(terminal.as_deref())?, None))
        }
        None => pipes().map(|(streams, pipes)| (streams, Some(pipes))),
    }
}

/// Says that commands cannot be confined, unless this home has been told of that reason already.
pub(super) fn announce(orchestrator: &Orchestrator, why: &Unavailable) {
    let marker = orchestrator.home.confinement_notice();
    if std::fs::read(&marker).is_ok_and(|said| said == why.reason.as_bytes()) {
        return;
    }
    orchestrator.notify(format!(
        "commands cannot be confined here, so each one asks first and cannot be undone: {}\n  For the fix: agentos doctor",
        why.reason
    ));
    // If this fails, it is only said again.
    files::write(&marker, why.reason.as_bytes()).ok();
}

/// Confines a command that does nothing in `folder`, and fails with the remedy if that is refused.
pub(crate) async fn check_confinement(
    orchestrator: Arc<Orchestrator>,
    folder: std::path::PathBuf,
) -> Result<(), Failure> {
    let unavailable = |why: Unavailable| {
        let problem =
            format!("commands cannot be confined, so each one asks first: {}", why.reason);
        Failure::new(Code::UNAVAILABLE, problem).hint(why.remedy())
    };
    let start = move || {
        let temporary = orchestrator.committer.journal.scratch_folder()?;
        let grant = PathSet { read: Vec::new(), write: vec![folder.clone()] };
        let permissions = Permissions::new(orchestrator.plugins.rules.clone(), grant, true);
        let mut overlay = Overlay::new(permissions, commit::staging_quota(&orchestrator.home));
        let exported =
            export(&orchestrator, &folder, PathSet::default(), temporary.path(), &mut overlay)?;
        let (_layers, view) = exported.map_err(unavailable)?;
        let (streams, _pipes) = pipes().path_context("run", Path::new("sh"))?;
        let sandbox = Some(Sandbox { view, network: Network::None, limits: None });
        let argv = ["/bin/sh", "-c", ":"].map(String::from).into();
        match spawn(Command {
            argv,
            environment: Vec::new(),
            folder: "/".into(),
            streams,
            has_terminal: false,
            sandbox,
        }) {
            Ok(_child) => Ok(()),
            Err(SpawnError::Unavailable(why)) => Err(unavailable(why)),
            Err(SpawnError::Io(error)) => Err(error).path_context("run", Path::new("/bin/sh")),
        }
    };
    agentos_bus::blocking(start).await
}
