//! `agentos skills`.

use std::{path::Path, process::ExitCode};

use agentos_protocol::Failure;
use agentos_runtime::ServiceLevel;
use agentos_skills::{AddedSkill, Catalog, Skill, SkillSource, Skills};
use serde_json::json;

use super::CommandResult;
use crate::{
    app::App,
    arguments::SkillsCommand,
    output::{self, PLAIN, Stream::Stdout},
    render::text,
};

pub(super) async fn run(app: &mut App, command: SkillsCommand) -> CommandResult {
    app.start(ServiceLevel::Workspace).await?;
    let folder = app.location().await?.folder;
    let skills = Skills::open(&app.home)?;
    let json = app.globals.json;
    match command {
        SkillsCommand::List => list(app, &folder)?,
        SkillsCommand::Add { source, only, replace } => {
            let added = skills.add(&source, &only, replace, output::notice)?;
            for AddedSkill { skill, files } in &added {
                match json {
                    true => output::json(skill)?,
                    false => Stdout.println(PLAIN, &added_line(skill, *files)),
                }
            }
            let catalog = skills.catalog(&folder);
            let is_added = |it: &&Skill| added.iter().any(|added| added.skill.name == it.name);
            let lost = catalog.shadowed.iter().filter(|it| it.source == SkillSource::Home);
            lost.filter(is_added).for_each(|skill| report_shadowed(skill, &catalog));
        }
        SkillsCommand::Remove { name } => match skills.remove(&name, &folder)? {
            removed if json => {
                output::json(&json!({"name": name, "removed": removed.to_string_lossy()}))?
            }
            removed => Stdout.println(PLAIN, &format!("removed {}", removed.display())),
        },
    }
    Ok(ExitCode::SUCCESS)
}

fn added_line(Skill { name, folder, .. }: &Skill, files: usize) -> String {
    format!(
        "added {name}, with {}, in {}\n  To see what it would change: agentos run --dry-run /{name}",
        text::count(files, "file"),
        folder.display()
    )
}

pub(super) fn catalog(app: &App, folder: &Path) -> Result<Catalog, Failure> {
    Ok(Skills::open(&app.home)?.catalog(folder))
}

pub(super) fn list(app: &App, folder: &Path) -> Result<(), Failure> {
    let catalog = catalog(app, folder)?;
    if app.globals.json {
        catalog.skills.iter().try_for_each(output::json)?;
    } else if catalog.skills.is_empty() {
        output::notice("there are no skills here. To add one: agentos skills add FOLDER");
    } else {
        let rows = catalog.skills.iter().map(|skill| {
            let source = match skill.source {
                SkillSource::Project => "project",
                SkillSource::Home => "home",
                SkillSource::User => "user",
            };
            [skill.name.to_string(), source.to_owned(), skill.description.clone()]
        });
        Stdout.write(&text::table(rows, Stdout.width()));
    }
    catalog.shadowed.iter().for_each(|skill| report_shadowed(skill, &catalog));
    catalog.problems.iter().for_each(|problem| output::notice(&problem.message));
    Ok(())
}

fn report_shadowed(Skill { name, folder, .. }: &Skill, catalog: &Catalog) {
    if let Some(used) = catalog.get(name.as_str()) {
        let used = used.folder.display();
        output::notice(&format!(
            "{} is not used here, since {used} has its name",
            folder.display()
        ));
    }
}
