//! `agentos plugins`.

mod develop;
mod install;
pub(super) mod show;
mod update;

use std::process::ExitCode;

use agentos_protocol::{Failure, PluginName, event_queue::EmitEvent};
use agentos_registry::{Grants, Registry};
use agentos_runtime::ServiceLevel;
use serde_json::json;
use tokio::task::block_in_place;

use super::{CommandResult, exit_code};
use crate::{
    app::App,
    arguments::{CallFlags, PluginsCommand, USAGE},
    output::{
        self, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::diff,
};

pub(super) async fn run(app: &mut App, command: PluginsCommand) -> CommandResult {
    let json = app.globals.json;
    match command {
        PluginsCommand::Install(flags) => install::run(app, *flags).await,
        PluginsCommand::Update { names } => update::run(app, names).await,
        PluginsCommand::New { name, language } => develop::new(name, language, json).await,
        PluginsCommand::Build { project } => develop::build(app, &project).await,
        PluginsCommand::Dev { project, replace, grants } => {
            develop::dev(app, &project, grants.into(), replace).await
        }
        PluginsCommand::Test(flags) => super::recordings::test(app, flags).await,
        PluginsCommand::Document { component, wit } => develop::document(&component, &wit, json),
        PluginsCommand::Emit { name, topic, payload } => {
            app.start(ServiceLevel::Tools).await?;
            let location = app.location().await?;
            let options = app.call_options(&location, CallFlags::default(), false);
            let changes = app
                .request(EmitEvent { plugin: name.clone(), topic: topic.clone(), payload, options })
                .await?;
            if json {
                output::json(&json!({"name": name, "topic": topic, "changes": changes}))?;
            } else {
                Stderr.write(&diff::preview(Stderr, &changes));
                Stdout.println(PLAIN, &format!("{name} handled {topic}"));
            }
            Ok(ExitCode::SUCCESS)
        }
        command => block_in_place(|| manage(&app.registry()?, command, json)),
    }
}

fn manage(registry: &Registry, command: PluginsCommand, json: bool) -> CommandResult {
    if matches!(command, PluginsCommand::List | PluginsCommand::Reload { .. }) {
        registry.ignored_files()?.iter().for_each(|note| output::notice(note));
    }
    let done = |name: &PluginName, text: String| report(registry, name, &text, json);
    match command {
        PluginsCommand::List => show::list(registry, json),
        PluginsCommand::Outdated => return update::outdated(registry, json),
        PluginsCommand::Publish { file, address, replace } => {
            output::status("checking and uploading");
            let address = registry.publish(&file, &address, replace)?;
            if json {
                let published = address.to_string();
                output::json(
                    &json!({"address": published, "tag": address.tag, "digest": address.digest}),
                )?;
            } else {
                Stdout.println(PLAIN, &format!("Published {address}"));
            }
            Ok(())
        }
        PluginsCommand::Inspect { name } => show::inspect(registry, &name, json),
        PluginsCommand::Remove { name, purge } => {
            let kept = registry.remove(&name, purge)?;
            if json {
                return output::json(&json!({"name": name, "kept_data": kept}))
                    .map(|()| ExitCode::SUCCESS);
            }
            Stdout.println(PLAIN, &format!("Removed {name}"));
            if let Some(folder) = kept {
                let delete = format!("To delete them: agentos plugins remove {name} --purge");
                output::notice(&format!(
                    "its data and settings are kept in {}\n  {delete}",
                    folder.display()
                ));
            }
            Ok(())
        }
        PluginsCommand::Enable { name } => {
            registry.set_enabled(&name, true)?;
            done(&name, format!("Enabled {name}"))
        }
        PluginsCommand::Disable { name } => {
            registry.set_enabled(&name, false)?;
            done(&name, format!("Disabled {name}"))
        }
        PluginsCommand::Reload { name } => {
            let names = name.map_or_else(|| registry.names(), |name| Ok([name].into()))?;
            let reload =
                |name| registry.reload(name).and_then(|_| done(name, format!("Reloaded {name}")));
            let failures =
                names.iter().filter_map(|name| reload(name).err()).inspect(output::error);
            return Ok(exit_code(failures.count() == 0));
        }
        PluginsCommand::Rollback { name } => {
            let plugin = registry.roll_back(&name, None)?;
            done(
                &name,
                format!("Rolled back to {}", show::title(&name, &plugin.manifest, plugin.digest)),
            )
        }
        PluginsCommand::Grant { name, grants } => {
            let grants = Grants::from(grants);
            if grants.is_empty() {
                return Err(Failure::new(USAGE, "name something to grant, such as --allow-read .")
                    .hint(format!("To see what it asks for: agentos plugins inspect {name}")));
            }
            registry.grant(&name, grants)?;
            let plugin = registry.get(&name)?;
            show::unused_grants(&plugin.manifest, &plugin.config.grants);
            done(&name, show::grants(&name, &plugin.config.grants))
        }
        PluginsCommand::Revoke { name, grants } => {
            show::project_grants(registry, &name);
            registry
                .revoke(&name, Some(Grants::from(grants)).filter(|grants| !grants.is_empty()))?;
            done(&name, show::grants(&name, &registry.get(&name)?.config.grants))
        }
        PluginsCommand::Install(_)
        | PluginsCommand::Update { .. }
        | PluginsCommand::New { .. }
        | PluginsCommand::Build { .. }
        | PluginsCommand::Dev { .. }
        | PluginsCommand::Test(_)
        | PluginsCommand::Document { .. }
        | PluginsCommand::Emit { .. } => Ok(()),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// Says what was done, or with `--json` how the plugin now stands.
fn report(registry: &Registry, name: &PluginName, text: &str, json: bool) -> Result<(), Failure> {
    if json {
        return output::json(&registry.status(name).to_json());
    }
    Stdout.println(PLAIN, text);
    Ok(())
}
