//! `agentos plugins outdated` and `agentos plugins update`.

use agentos_protocol::{Code, Failure, PluginName};
use agentos_registry::{BuildChanges, Registry, Update};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::{install::missing_grants, show};
use crate::{
    app::App,
    commands::{CommandResult, exit_code},
    output::{
        self, BOLD, PLAIN,
        Stream::{Stderr, Stdout},
    },
    render::text,
};

fn as_json(Update { name, installed, available }: &Update) -> Value {
    json!({
        "name": name,
        "source": available.repository(),
        "installed": {"tag": installed.tag, "digest": installed.digest},
        "available": {"tag": available.tag, "digest": available.digest},
    })
}

/// Returns the build in use and the new one, each as its tag and the start of its digest.
fn builds(Update { installed, available, .. }: &Update) -> [String; 2] {
    [(&installed.tag, Some(installed.digest)), (&available.tag, available.digest)].map(
        |(tag, digest)| {
            let digest = digest.map(|digest| format!(" ({digest:.19})")).unwrap_or_default();
            format!("{}{digest}", tag.as_deref().unwrap_or_default())
        },
    )
}

pub(super) fn outdated(registry: &Registry, json: bool) -> CommandResult {
    let mut updates = Vec::new();
    let mut succeeded = true;
    for name in registry.pulled_names()? {
        output::status(&format!("checking {name}"));
        match registry.find_update(&name) {
            Ok(update) => updates.extend(update),
            Err(failure) => {
                output::error(&failure);
                succeeded = false;
            }
        }
    }
    if json {
        updates.iter().try_for_each(|update| output::json(&as_json(update)))?;
    } else if updates.is_empty() && succeeded {
        Stdout.println(PLAIN, "No plugin has a newer build in a registry.");
    } else {
        let rows = updates.iter().map(|update| {
            let [installed, available] = builds(update);
            [
                update.name.to_string(),
                installed,
                "->".into(),
                available,
                update.available.repository(),
            ]
        });
        Stdout.write(&text::table(rows, Stdout.width()));
    }
    Ok(exit_code(succeeded))
}

pub(super) async fn run(app: &mut App, mut names: Vec<PluginName>) -> CommandResult {
    let registry = app.registry()?;
    if names.is_empty() {
        names = registry.pulled_names()?;
        if names.is_empty() {
            output::notice("none of your plugins came from a registry");
        }
        names.retain(|name| {
            registry.check_not_declared(name).inspect_err(|it| output::notice(&it.message)).is_ok()
        });
    }
    app.approvals(false, false);
    let mut succeeded = true;
    for name in &names {
        succeeded &= update(app, &registry, name).await.inspect_err(output::error).is_ok();
    }
    Ok(exit_code(succeeded))
}

async fn update(app: &App, registry: &Registry, name: &PluginName) -> Result<(), Failure> {
    let report = |json: Value, text: String| match app.globals.json {
        true => output::json(&json),
        false => {
            Stdout.println(PLAIN, &text);
            Ok(())
        }
    };
    output::status(&format!("checking {name}"));
    let Some(update) = block_in_place(|| registry.find_update(name))? else {
        return report(json!({"name": name, "updated": false}), format!("{name} is up to date"));
    };
    let (old, candidate) = block_in_place(|| {
        registry.get(name).and_then(|old| Ok((old, registry.examine_update(&update)?)))
    })?;
    let changes =
        BuildChanges::between(&old.manifest, &candidate.manifest, &candidate.config.grants);
    let [installed, available] = builds(&update);
    Stderr.println(BOLD, &format!("{name} {installed} -> {available}"));
    show::provenance(Stderr, candidate.pin.as_ref(), &candidate.config);
    show::changes(name, &changes);
    let answer = app.confirm(&format!("Update {name}? Its grants stay as they are.")).await;
    let mut json = as_json(&update);
    json["changes"] = json!(changes);
    json["updated"] = (answer == Some(true)).into();
    match answer {
        Some(true) => {
            let plugin = block_in_place(|| registry.install(&candidate))?;
            report(json, format!("Updated {name} to {available}"))?;
            missing_grants(&plugin);
            Ok(())
        }
        Some(false) => report(json, format!("{name} stays at {installed}")),
        None => {
            if app.globals.json {
                output::json(&json)?;
            }
            let problem = format!("{name} was not updated, since there is no terminal to ask at");
            Err(Failure::new(Code::APPROVAL_NEEDED, problem).hint("To go ahead, add --yes."))
        }
    }
}
