//! The checks before a call: its schema, the agent's tool list, and its grants, in that order.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_home::text;
use agentos_overlay::{
    Errno, Error, Kind, Locator, MAX_PATH_BYTES, MAX_PATH_DEPTH, Need, Scope, governed_folder,
};
use agentos_protocol::{
    Code, Failure, PluginName, ToolName,
    manifest::{Access, Effect, Tool},
    tool::{MAX_ARGUMENT_BYTES, ToolCall, arguments_too_large},
};
use agentos_registry::{Plugin, World};
use agentos_sandbox::Mounts;
use serde_json::Value;

use crate::{
    arguments,
    audit::Check,
    folders,
    job::{Job, Setting, Work},
    limits, refusal,
};

pub(crate) const EXTERNAL: &str = "it acts outside the sandbox";
const RESHAPES: &str = "it may move or delete a folder or link";

pub(crate) struct Refused {
    pub(crate) check: Check,
    pub(crate) failure: Failure,
}

pub(crate) fn at(check: Check) -> impl Fn(Failure) -> Refused {
    move |failure| Refused { check, failure }
}

/// A plugin with its folders resolved.
#[derive(Clone)]
struct Placed {
    plugin: Arc<Plugin>,
    grant: Scope,
    mounts: Mounts,
}

/// Prepares calls between which no folder or link moves.
pub(crate) struct Preparer<'a> {
    setting: &'a Setting,
    locator: Locator,
    plugins: HashMap<PluginName, Result<Placed, Failure>>,
}

impl<'a> Preparer<'a> {
    pub(crate) fn new(setting: &'a Setting) -> Self {
        Self { setting, locator: Locator::new(setting.dry_run.as_deref()), plugins: HashMap::new() }
    }

    pub(crate) fn call(&mut self, call: &ToolCall) -> Result<Job, Refused> {
        let (placed, index) = self.find(&call.tool).map_err(at(Check::Schema))?;
        let plugin = placed.plugin.clone();
        let tool = &plugin.manifest.tools[index];
        let validator = plugin.arguments_validator(index).map_err(at(Check::Schema))?;
        let mut arguments =
            arguments::check(&call.tool, &call.arguments, &tool.parameters, validator)
                .map_err(at(Check::Schema))?;
        limits::check_tool(self.setting, &call.tool).map_err(at(Check::Tools))?;

        let mut job = self.job(placed, call.clone(), effect_of(tool, &arguments));
        job.confirm = tool.confirm || tool.confirm_when.iter().any(|it| !arguments[it].is_null());
        if !tool.paths.is_empty() {
            self.narrow(&mut job, tool, &mut arguments).map_err(at(Check::Grants))?;
        }
        job.work = work(&plugin, tool, arguments).map_err(at(Check::Schema))?;
        Ok(finish_footprint(job))
    }

    /// An event's handler gets the plugin's whole grant.
    pub(crate) fn event(
        &mut self,
        plugin: &PluginName,
        call: ToolCall,
        topic: &str,
        work: Work,
    ) -> Result<Job, Failure> {
        let placed = self.place(plugin)?;
        let effect = placed.plugin.handler(topic).ok_or_else(|| {
            Failure::new(Code::NOT_FOUND, format!("{plugin} does not subscribe to {topic}"))
                .hint(format!("To see what it takes: agentos plugins inspect {plugin}"))
        })?;
        Ok(finish_footprint(Job { work, ..self.job(placed, call, effect) }))
    }

    fn find(&mut self, name: &ToolName) -> Result<(Placed, usize), Failure> {
        let Some((plugin, tool)) = name.split() else { return Err(self.unknown(name)) };
        let placed = match self.place(&plugin) {
            Err(failure) if failure.code == Code::NOT_FOUND => return Err(self.unknown(name)),
            other => other?,
        };
        let index = placed.plugin.manifest.tools.iter().position(|known| known.name == tool);
        Ok((placed, index.ok_or_else(|| self.unknown(name))?))
    }

    fn place(&mut self, name: &PluginName) -> Result<Placed, Failure> {
        let Setting { orchestrator, options, .. } = self.setting;
        let place = || {
            let plugin = orchestrator.registry.runnable(name)?;
            let mounts = folders::mounts(self.setting, &plugin)?;
            let grant = limits::narrow(self.setting, plugin.folders(&options.folder));
            Ok(Placed { grant, plugin, mounts })
        };
        self.plugins.entry(name.clone()).or_insert_with(place).clone()
    }

    fn unknown(&self, name: &ToolName) -> Failure {
        let plugins = self.setting.orchestrator.registry.enabled().unwrap_or_default();
        let named = |plugin: &Arc<Plugin>| -> Vec<_> {
            plugin
                .manifest
                .tools
                .iter()
                .map(|tool| ToolName::join(&plugin.name, &tool.name))
                .collect()
        };
        let known: Vec<_> =
            plugins.iter().flat_map(named).filter(|it| self.setting.caller.may_use(it)).collect();
        no_such_tool(name, &known)
    }

    /// A job with the plugin's whole grant, and no work yet.
    fn job(&self, Placed { plugin, grant, mounts }: Placed, call: ToolCall, effect: Effect) -> Job {
        let mut rights = folders::rights(self.setting, &plugin, &mounts, grant.clone(), effect);
        if folders::has_knowledge(&plugin) {
            rights.add_own(mounts.knowledge.clone());
        }
        let alone = (effect != Effect::Read && !grant.write.is_empty()).then_some(RESHAPES);
        let work = Work::Program { argv: Vec::new(), stdin: String::new() };
        Job {
            call,
            plugin,
            work,
            effect,
            confirm: false,
            rights,
            mounts,
            footprint: grant,
            alone,
            allowed: Default::default(),
            on_record: Default::default(),
        }
    }

    /// Confines the job to the paths in its arguments, and puts them in the guest's terms.
    fn narrow(&mut self, job: &mut Job, tool: &Tool, arguments: &mut Value) -> Result<(), Failure> {
        let mut reach = Scope::default();
        (job.footprint, job.alone) = (Scope::default(), None);
        for (name, access) in &tool.paths {
            let writes = *access == Access::Write && job.effect != Effect::Read;
            let mut omitted = Value::from(".");
            let values = match arguments.get_mut(name) {
                None | Some(Value::Null) => std::slice::from_mut(&mut omitted),
                Some(Value::Array(values)) => values,
                Some(value) => std::slice::from_mut(value),
            };
            for value in values {
                *value = self.admit(job, &mut reach, name, value, writes)?.into();
            }
        }
        job.rights.narrow(reach);
        Ok(())
    }

    fn admit(
        &mut self,
        job: &mut Job,
        reach: &mut Scope,
        name: &str,
        value: &Value,
        writes: bool,
    ) -> Result<String, Failure> {
        let wrong = |problem: &str| {
            Failure::new(
                Code::INVALID_ARGUMENTS,
                format!("wrong arguments for {}: `{name}` {problem}", job.call.tool),
            )
        };
        let given = value.as_str().ok_or_else(|| wrong("must be a path"))?;
        let found = self.locator.locate(&job.mounts.folder, &on_host(given));
        let found = found.map_err(|error| match error {
            Error::Os(Errno::NAMETOOLONG) => wrong(&format!(
                "is over the limit of {MAX_PATH_DEPTH} parts, {MAX_PATH_BYTES} bytes, or 255 bytes in a name"
            )),
            error => wrong(&format!("cannot be followed: {error}")),
        })?;
        let guest = job.mounts.to_guest(&found.entry).into_os_string().into_string();
        let mut guest = guest.map_err(|_| wrong("leads to a name that is not UTF-8"))?;
        // The slash says that it must be a folder. On a link it would mean the link's target.
        if given.ends_with('/') && found.kind != Some(Kind::Link) && guest != "." {
            guest.push('/');
        }
        let need = if writes { Need::Write } else { Need::Read };
        job.rights
            .check(&found.entry, need)
            .map_err(|error| refusal::explain(self.setting, job, &error, Some(need)))?;

        let named = [found.entry, found.target];
        reach.read.extend(found.links.iter().cloned());
        job.footprint.read.extend(found.links);
        if !writes {
            reach.read.extend(named.clone());
            job.footprint.read.extend(named.into_iter().chain(found.missing));
            return Ok(guest);
        }
        if matches!(found.kind, Some(Kind::Folder | Kind::Link)) {
            job.alone = Some(RESHAPES);
        }
        reach.write.extend(named.clone());
        // It may create missing parents, and other calls read the ignore files above their paths.
        let widened = |path: PathBuf| governed_folder(&path).map_or(path.clone(), PathBuf::from);
        job.footprint.write.extend(named.into_iter().chain(found.missing).map(widened));
        Ok(guest)
    }
}

pub(crate) fn no_such_tool(name: &ToolName, known: &[ToolName]) -> Failure {
    let hint = match text::closest(name.as_str(), known.iter().map(ToolName::as_str)) {
        Some(likely) => format!("Did you mean {likely}? To see them all: agentos tools"),
        None => "To see them all: agentos tools".into(),
    };
    Failure::new(Code::NOT_FOUND, format!("no tool is called {name}")).hint(hint)
}

/// Adds what is not narrowed: the plugin's data, and its memory, timers and order of events.
fn finish_footprint(mut job: Job) -> Job {
    let asked = &job.plugin.manifest.capabilities;
    let footprint = &mut job.footprint;
    if folders::has_knowledge(&job.plugin) {
        footprint.write.push(job.mounts.knowledge.clone());
    }
    if job.effect == Effect::Read {
        footprint.read.append(&mut footprint.write);
    }
    let has_state = asked.data || asked.timers || !asked.publish.is_empty();
    if job.plugin.world == World::Service || (has_state && job.effect != Effect::Read) {
        footprint.write.push(job.mounts.data.clone());
    } else if asked.data {
        footprint.read.push(job.mounts.data.clone());
    }
    if job.effect == Effect::External {
        job.alone = Some(EXTERNAL);
    }
    job
}

fn on_host(given: &str) -> PathBuf {
    match (Path::new(given).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => Mounts::to_host(Path::new(given)),
    }
}

fn effect_of(tool: &Tool, arguments: &Value) -> Effect {
    let reads = tool.read_when.iter().all(|(name, values)| values.contains(&arguments[name]));
    if reads && !tool.read_when.is_empty() { Effect::Read } else { tool.effect }
}

/// A program whose tool has parameters of its own gets the tool's name, and them as JSON on its input.
fn work(plugin: &Plugin, tool: &Tool, arguments: Value) -> Result<Work, Failure> {
    let json = arguments.to_string();
    if json.len() > MAX_ARGUMENT_BYTES {
        return Err(arguments_too_large());
    }
    if plugin.world != World::Program {
        return Ok(Work::Tool { name: tool.name.clone(), arguments: json });
    }
    let mut names = tool.parameters["properties"]
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.keys());
    if !names.all(|name| name == "args" || name == "stdin") {
        return Ok(Work::Program {
            argv: vec![plugin.name.to_string(), tool.name.clone()],
            stdin: json,
        });
    }
    let words = arguments["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let argv = [plugin.name.as_str()].into_iter().chain(words).map(String::from).collect();
    Ok(Work::Program { argv, stdin: arguments["stdin"].as_str().unwrap_or_default().into() })
}
