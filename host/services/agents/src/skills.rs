//! The skills of one turn: what a model is told of them, and which of them it has loaded.

mod listing;

use std::{collections::HashSet, path::Path, sync::Arc};

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{Failure, SkillName, skill::LoadedSkill};
use agentos_skills::{Instructions, Skill, Skills, no_such_skill};
use parking_lot::Mutex;

use crate::{blocking, bm25};

pub(crate) const LOAD_TOOL: &str = "skills_load";
pub(crate) const SEARCH_TOOL: &str = "skills_search";
const MAX_FOUND_SKILLS: usize = 8;

/// The problems that this process has reported. A chat would otherwise repeat them at each turn.
static REPORTED: Mutex<Option<HashSet<String>>> = Mutex::new(None);

#[derive(Default)]
pub(crate) struct TurnSkills {
    reader: Option<Arc<Skills>>,
    all: Vec<Skill>,
    /// The paragraph of the system prompt, unless no skill is on offer.
    pub(crate) listing: Option<listing::Listing>,
    /// It outlasts a summary of the messages that loaded them.
    loaded: Mutex<Vec<LoadedSkill>>,
}

impl TurnSkills {
    pub(crate) async fn find(
        home: &Home,
        folder: &Path,
        context: &Context,
    ) -> Result<Self, Failure> {
        let home = home.clone();
        let folder = folder.to_owned();
        let (reader, catalog) = blocking(move || {
            let reader = Skills::open(&home)?;
            let catalog = reader.catalog(&folder);
            Ok((reader, catalog))
        })
        .await?;
        for Failure { message, .. } in catalog.problems {
            if REPORTED.lock().get_or_insert_default().insert(message.clone()) {
                context.notify(message);
            }
        }
        let mut skills =
            Self { reader: Some(reader.into()), all: catalog.skills, ..Self::default() };
        skills.listing = listing::of(&skills.offered().collect::<Vec<_>>());
        Ok(skills)
    }

    fn offered(&self) -> impl Iterator<Item = &Skill> {
        self.all.iter().filter(|skill| !skill.manual)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Skill> {
        self.all.iter().find(|skill| skill.name.as_str() == name)
    }

    /// Returns a skill that a model may load: one on offer, or one that the person has started.
    pub(crate) fn get_for_model(&self, name: &str) -> Result<&Skill, Failure> {
        let found = self.get(name).ok_or_else(|| no_such_skill(name, self.offered()))?;
        if found.manual && !self.is_loaded(&found.name) {
            return Err(Failure::denied(format!("only the user can start the skill {name}"))
                .hint(format!("They can type /{name}.")));
        }
        Ok(found)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.listing.is_none() && self.loaded.lock().is_empty()
    }

    fn is_loaded(&self, name: &SkillName) -> bool {
        self.loaded.lock().iter().any(|skill| skill.name == *name)
    }

    /// Lets the turn's commands read the skill's files.
    pub(crate) fn mark_loaded(&self, Skill { name, folder, .. }: &Skill) {
        if !self.is_loaded(name) {
            self.loaded.lock().push(LoadedSkill { name: name.clone(), folder: folder.clone() });
        }
    }

    pub(crate) fn loaded(&self) -> Vec<LoadedSkill> {
        self.loaded.lock().clone()
    }

    /// Returns a skill's instructions as the model reads them, or else one of its files.
    pub(crate) async fn load(
        &self,
        skill: &Skill,
        file: Option<String>,
    ) -> Result<String, Failure> {
        let reader = self.reader.clone().ok_or_else(|| no_such_skill(skill.name.as_str(), []))?;
        let wanted = skill.clone();
        let text = blocking(move || match file {
            None => Ok(present(&wanted.name, reader.instructions(&wanted)?)),
            Some(file) => {
                let file = Path::new(&file);
                reader.read_file(
                    &wanted,
                    file.strip_prefix(wanted.name.mount_point()).unwrap_or(file),
                )
            }
        })
        .await?;
        self.mark_loaded(skill);
        Ok(text)
    }

    /// Returns the best matches, each with its whole description.
    pub(crate) fn search(&self, query: &str) -> String {
        let lines: Vec<_> =
            self.offered().map(|it| format!("{}: {}", it.name, it.description)).collect();
        let mut ranked: Vec<_> = bm25::scores(&lines, query).into_iter().zip(&lines).collect();
        ranked.retain(|(score, _)| *score > 0.0);
        ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
        let best: Vec<_> =
            ranked.iter().take(MAX_FOUND_SKILLS).map(|(_, line)| line.as_str()).collect();
        if best.is_empty() { "No skill matches. Try other words.".into() } else { best.join("\n") }
    }
}

fn present(name: &SkillName, Instructions { body, files, has_more_files }: Instructions) -> String {
    let mut text = format!("<skill name=\"{name}\">\n{body}\n</skill>");
    if !files.is_empty() {
        let folder = name.mount_point();
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        text += &format!(
            "\nThe skill's own paths start from {folder}, which commands can read but not change. \
             Run its scripts by their full path, from the working folder. Read its other files with \
             {LOAD_TOOL} and `file`. It has: {}{}",
            files.join(", "),
            if has_more_files { ", and more" } else { "" },
        );
    }
    text
}
