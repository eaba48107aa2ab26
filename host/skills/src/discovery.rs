//! Finds the skills of a working folder, of the home and of the user.

use std::path::{Path, PathBuf};

use agentos_home::project::governing_folders;
use agentos_os::files::MetadataExt;
use agentos_protocol::{Code, Failure, SkillName};
use agentos_storage::files::{self, PathContext};

use crate::{FILE_NAME, Skill, SkillSource, Skills};

const SHARED_FOLDER: &str = ".agents/skills";
/// Each turn reads every skill's front matter.
const MAX_SKILLS_IN_FOLDER: usize = 2000;

/// What a search found.
#[derive(Debug, Default)]
pub struct Catalog {
    /// The skills that can be used, by source and then by folder.
    pub skills: Vec<Skill>,
    /// The skills whose name an earlier one has.
    pub shadowed: Vec<Skill>,
    /// Why each other one was left out.
    pub problems: Vec<Failure>,
}

impl Catalog {
    /// Returns the skill that has this name.
    pub fn get(&self, name: &str) -> Option<&Skill> {
        self.skills.iter().find(|skill| skill.name.as_str() == name)
    }
}

impl Skills {
    /// Finds the skills for a working folder. One that is broken costs no other its place.
    pub fn catalog(&self, working_folder: &Path) -> Catalog {
        let user = self.home.user_folder();
        let projects = governing_folders(working_folder).filter(|it| Some(*it) != user);
        let mut places: Vec<_> =
            projects.map(|it| (SkillSource::Project, it.join(SHARED_FOLDER), Some(it))).collect();
        places.push((SkillSource::Home, self.home.skills(), None));
        places.extend(user.map(|it| (SkillSource::User, it.join(SHARED_FOLDER), None)));

        let mut catalog = Catalog::default();
        for (source, place, project) in places {
            let folders = skill_folders(&place).unwrap_or_else(|failure| {
                catalog.problems.push(failure);
                Vec::new()
            });
            for folder in folders {
                let checked =
                    project.map_or(Ok(()), |it| check_inside(&folder, it, working_folder));
                match checked.and_then(|()| self.describe(&folder, source)) {
                    Ok(skill) => match catalog.get(skill.name.as_str()) {
                        None => catalog.skills.push(skill),
                        Some(first) if first.folder == skill.folder => {}
                        Some(_) => catalog.shadowed.push(skill),
                    },
                    Err(failure) => {
                        let name = folder.file_name().unwrap_or_default().display();
                        let left_out = Failure::failed(format!("the skill {name} was left out"));
                        catalog.problems.push(left_out.hint(failure));
                    }
                }
            }
        }
        catalog
    }

    /// Reads a skill's front matter. Without a usable `name`, its folder's name stands in.
    pub(crate) fn describe(&self, folder: &Path, source: SkillSource) -> Result<Skill, Failure> {
        let real = folder.canonicalize().path_context("read", folder)?;
        if source != SkillSource::Home && self.rules.why_hidden(&real).is_some() {
            return Err(Failure::denied(format!("{} is hidden", real.display())));
        }
        let file = self.read_skill_file(&real, source)?;
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let name: SkillName = match file.name.as_deref().map(str::parse) {
            Some(Ok(name)) => name,
            Some(Err(invalid)) => folder_name.parse().map_err(|_| invalid)?,
            None => folder_name.parse()?,
        };
        Ok(Skill { name, description: file.description, source, folder: real, manual: file.manual })
    }
}

/// Returns the folders in `place` that have a `SKILL.md`.
pub(crate) fn skill_folders(place: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut folders = if place.is_dir() { files::entries(place)? } else { Vec::new() };
    if folders.len() > MAX_SKILLS_IN_FOLDER {
        let problem = format!("the skills in {} were left out", place.display());
        return Err(Failure::new(Code::LIMIT, problem)
            .hint(format!("It has over {MAX_SKILLS_IN_FOLDER} entries. Move some away.")));
    }
    folders.retain(|folder| {
        let is_dotted = folder.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
        !is_dotted && folder.join(FILE_NAME).symlink_metadata().is_ok()
    });
    Ok(folders)
}

/// A project may be untrusted, and its links must not open the rest of the disk.
fn check_inside(folder: &Path, project: &Path, working_folder: &Path) -> Result<(), Failure> {
    let real = folder.canonicalize().path_context("read", folder)?;
    if real == project || !real.starts_with(project) {
        return Err(Failure::denied(format!("{} leads out of the project", folder.display()))
            .hint(format!("To use it anyway: agentos skills add {}", real.display())));
    }
    // Anyone can put a repository and a skill above a folder in /tmp.
    let owner = |path: &Path| path.metadata().path_context("read", path).map(|it| it.uid());
    if project != working_folder && owner(&real)? != owner(working_folder)? {
        return Err(Failure::denied("it belongs to another user than the working folder does"));
    }
    Ok(())
}
