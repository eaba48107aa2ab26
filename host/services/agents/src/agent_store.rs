//! The folder `agents/`: the agents, the last good version of each, and drafts.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_home::{
    Home, STARTER_AGENTS,
    project::{PROJECT_FILE, Project},
    yaml,
};
use agentos_protocol::{
    AgentName, Code, Failure, ThreadId,
    agent_files::{AgentListing, AgentStatus, LoadAgent},
};
use agentos_storage::files::{self, remove};
use agentos_text as text;
use serde::Serialize;

use crate::definition::Definition;

const DRAFTS: &str = "drafts";
const LAST_GOOD: &str = ".last-good";

#[derive(Clone)]
pub(crate) struct AgentStore {
    folder: PathBuf,
    home: Home,
}

pub(crate) struct LoadedAgent {
    pub(crate) definition: Definition,
    /// What is wrong with the file, if this is its last good version.
    pub(crate) problem: Option<Failure>,
}

impl LoadedAgent {
    pub(crate) fn warning(&self, name: &AgentName) -> Option<String> {
        let problem = self.problem.clone()?;
        Some(problem.hint(format!("Until that is mended, {name} stays as it was.")).message)
    }
}

impl AgentStore {
    pub(crate) fn new(home: &Home) -> Self {
        Self { folder: home.agents(), home: home.clone() }
    }

    /// Returns the project and the accepted YAML of an agent that the project brings.
    fn declared(&self, name: &AgentName) -> Option<(&Project, &String)> {
        self.home.project().and_then(|project| Some((project, project.accepted.agents.get(name)?)))
    }

    /// Returns the file in which an agent is defined.
    fn source(&self, name: &AgentName) -> PathBuf {
        let declared = self.declared(name).map(|(it, _)| it.accepted.root.join(PROJECT_FILE));
        declared.unwrap_or_else(|| self.file("", name))
    }

    fn check_not_declared(&self, name: &AgentName) -> Result<(), Failure> {
        self.declared(name).map_or(Ok(()), |_| {
            Err(Failure::denied(format!("{} defines {name}", self.source(name).display()))
                .hint("Change it there, and then: agentos project accept"))
        })
    }

    /// Loads an agent. The file is read each time, so an edit applies at once in every process.
    pub(crate) fn find(&self, name: &AgentName) -> Result<LoadedAgent, Failure> {
        if let Some((project, text)) = self.declared(name) {
            project.check()?;
            let definition = yaml::parse(text, &self.source(name))?;
            return Ok(LoadedAgent { definition, problem: None });
        }
        let file = self.file("", name);
        let last_good = self.file(LAST_GOOD, name);
        if !file.exists() {
            remove(&last_good)?;
            return Err(self.missing(name));
        }
        match read(&file) {
            Ok((text, definition)) => {
                if fs::read(&last_good).ok().as_deref() != Some(text.as_bytes()) {
                    files::write(&last_good, text.as_bytes())?;
                }
                Ok(LoadedAgent { definition, problem: None })
            }
            Err(problem) => match read(&last_good) {
                Ok((_, definition)) => Ok(LoadedAgent { definition, problem: Some(problem) }),
                Err(_) => Err(problem),
            },
        }
    }

    pub(crate) fn list(&self, only: Option<AgentName>) -> Result<Vec<AgentListing>, Failure> {
        let wanted = |name: &AgentName| only.as_ref().is_none_or(|only| only == name);
        let agents = self.names("")?.into_iter().filter(wanted).map(|name| self.status(name));
        let drafts = self.names(DRAFTS)?.into_iter().filter(wanted).map(|name| {
            let file = self.file(DRAFTS, &name);
            let found =
                read(&file).map(|(_, definition)| LoadedAgent { definition, problem: None });
            AgentListing { status: AgentStatus::Draft, ..status(name, file, found) }
        });
        let all: Vec<_> = agents.chain(drafts).collect();
        match only {
            Some(name) if all.is_empty() => Err(self.missing(&name)),
            _ => Ok(all),
        }
    }

    pub(crate) fn load(&self, request: LoadAgent) -> Result<AgentListing, Failure> {
        let LoadAgent { source, name, replace } = request;
        // A bare name is never a file, so nothing in the working folder can pass for a draft.
        let known = source.to_str().and_then(|word| word.parse::<AgentName>().ok());
        let draft = known.as_ref().map(|it| self.file(DRAFTS, it)).filter(|it| it.exists());
        let text = match (&known, &draft) {
            (_, Some(draft)) => read(draft)?.0,
            (Some(known), None) => self.text_of(known)?,
            (None, None) => read(&source)?.0,
        };
        let name = name.map_or_else(|| name_of(&source), Ok)?;
        self.check_not_declared(&name)?;
        let file = self.file("", &name);
        if text::read(&file).ok().as_ref() != Some(&text) {
            if replace {
                files::write(&file, text.as_bytes())?;
            } else if !files::write_new(&file, text.as_bytes())? {
                return Err(Failure::new(Code::CONFLICT, format!("agent {name} already exists"))
                    .hint("To replace it: --replace. To keep both: --name NAME"));
            }
        }
        draft.as_deref().map_or(Ok(()), remove)?;
        Ok(self.status(name))
    }

    pub(crate) fn remove(&self, name: &AgentName) -> Result<PathBuf, Failure> {
        let draft = self.file(DRAFTS, name);
        let file = self.file("", name);
        if draft.exists() {
            return remove(&draft).map(|()| draft);
        }
        self.check_not_declared(name)?;
        if !file.exists() {
            return Err(self.missing(name));
        }
        remove(&file).and_then(|()| remove(&self.file(LAST_GOOD, name))).map(|()| file)
    }

    /// Writes a draft. Only its own thread may rewrite a draft, since the person may have read it
    /// and be about to load it.
    pub(crate) fn draft(
        &self,
        name: &AgentName,
        contents: &impl Serialize,
        thread: &ThreadId,
    ) -> Result<(), Failure> {
        // `agent load NAME` brings a starter back, and must not bring a draft in its place.
        if starter(name).is_some() && !self.file("", name).exists() {
            return Err(Failure::new(Code::CONFLICT, format!("{name} is a starter agent's name"))
                .hint("Choose another name."));
        }
        let file = self.file(DRAFTS, name);
        let header = format!("# Drafted in thread {thread}.\n");
        let text = format!("{header}{}", yaml::render(contents, &file)?);
        yaml::parse::<Definition>(&text, &file)?;
        if text::read(&file).is_ok_and(|earlier| earlier.starts_with(&header)) {
            return files::write(&file, text.as_bytes());
        }
        files::write_new(&file, text.as_bytes())?.then_some(()).ok_or_else(|| {
            Failure::new(Code::CONFLICT, format!("another draft called {name} is waiting"))
                .hint("Choose another name.")
        })
    }

    fn status(&self, name: AgentName) -> AgentListing {
        let file = self.source(&name);
        let found = self.find(&name);
        let mut status = status(name, file, found);
        let others = status.profile.iter().flat_map(|it| it.workers.iter().chain(&it.handoffs));
        let unknown = others.into_iter().find(|other| !self.source(other).exists()).map(|other| {
            format!("{} passes work to {other}, but there is no such agent", status.name)
        });
        status.problem = status.problem.take().or(unknown);
        status
    }

    /// Returns the YAML of an agent that is there, or of a starter agent that was removed.
    fn text_of(&self, name: &AgentName) -> Result<String, Failure> {
        let file = self.file("", name);
        if file.exists() {
            return Ok(read(&file)?.0);
        }
        starter(name).map(str::to_owned).ok_or_else(|| {
            Failure::new(Code::NOT_FOUND, format!("there is no draft or agent {name}"))
                .hint(format!("To load a file, give its path, such as ./{name}.yaml"))
        })
    }

    fn file(&self, subfolder: &str, name: &AgentName) -> PathBuf {
        self.folder.join(subfolder).join(format!("{name}.yaml"))
    }

    fn names(&self, subfolder: &str) -> Result<Vec<AgentName>, Failure> {
        let name = |it: &PathBuf| it.file_name()?.to_str()?.strip_suffix(".yaml")?.parse().ok();
        let mut names: Vec<_> =
            files::entries(&self.folder.join(subfolder))?.iter().filter_map(name).collect();
        if let Some(project) = self.home.project().filter(|_| subfolder.is_empty()) {
            names.retain(|name| self.declared(name).is_none());
            names.extend(project.accepted.agents.keys().cloned());
        }
        Ok(names)
    }

    fn missing(&self, name: &AgentName) -> Failure {
        let mut failure = Failure::new(Code::NOT_FOUND, format!("there is no agent {name}"));
        let names = self.names("").unwrap_or_default();
        let names: Vec<_> = names.iter().map(AgentName::as_str).collect();
        if !names.is_empty() {
            failure = failure.hint(format!("The agents are: {}", names.join(", ")));
        }
        let file = self.file("", name);
        failure.hint(match text::closest(name.as_str(), names) {
            _ if self.file(DRAFTS, name).exists() => {
                format!("It is only a draft. To accept it: agentos agent load {name}")
            }
            _ if starter(name).is_some() => {
                format!("To bring it back: agentos agent load {name}")
            }
            _ if file.with_extension("yml").exists() => {
                format!("Rename {name}.yml to {}", file.display())
            }
            Some(likely) => format!("Did you mean {likely}?"),
            None => format!("To create it, write its `instructions:` in {}", file.display()),
        })
    }
}

fn starter(name: &AgentName) -> Option<&'static str> {
    STARTER_AGENTS.iter().find(|(starter, _)| *starter == name.as_str()).map(|(_, text)| *text)
}

fn read(file: &Path) -> Result<(String, Definition), Failure> {
    let text = text::read(file)?;
    let definition = yaml::parse(&text, file)?;
    Ok((text, definition))
}

fn name_of(source: &Path) -> Result<AgentName, Failure> {
    let stem = source.file_stem().unwrap_or_default().to_string_lossy().parse::<AgentName>();
    stem.map_err(|invalid| Failure::from(invalid).hint("To give it another: --name NAME"))
}

fn status(name: AgentName, file: PathBuf, found: Result<LoadedAgent, Failure>) -> AgentListing {
    let (status, problem, definition) = match found {
        Ok(LoadedAgent { definition, problem: None }) => {
            (AgentStatus::Ready, None, Some(definition))
        }
        Ok(LoadedAgent { definition, problem }) => (AgentStatus::Stale, problem, Some(definition)),
        Err(problem) => (AgentStatus::Broken, Some(problem), None),
    };
    let problem = problem.map(|it| it.message);
    let profile = definition.map(Definition::into_profile);
    AgentListing { name, status, file, problem, profile }
}
