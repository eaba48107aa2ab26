//! Plugins, as a person or a script sees them.

use agentos_protocol::{Failure, PluginName, ToolName, manifest::Manifest};
use agentos_registry::{
    BuildChanges, Digest, Grants, Pin, PluginConfig, PluginStatus, Registry, requested_permissions,
    unrequested_grants, warnings,
};

use crate::{
    output::{
        self, BOLD, GREEN, PLAIN,
        Stream::{self, Stderr, Stdout},
        YELLOW,
    },
    render::text,
};

/// A third party wrote these texts, so none may push the rest off the screen or pass for our own
/// lines.
const MAX_TEXT_CHARS: usize = 200;

pub(super) fn list(registry: &Registry, json: bool) -> Result<(), Failure> {
    let all: Vec<_> = registry.names()?.iter().map(|name| registry.status(name)).collect();
    if json {
        return all.iter().try_for_each(|status| output::json(&status.to_json()));
    }
    let rows =
        all.iter().map(|PluginStatus { name, plugin, problem, settings_problem, .. }| {
            let Some(plugin) = plugin else {
                return [name.to_string(), String::new(), "broken".into(), String::new()];
            };
            let state = match problem {
                _ if !plugin.config.enabled => "disabled".into(),
                Some(_) => "last good build".into(),
                None if settings_problem.is_some() => "wrong settings".into(),
                None => text::count(plugin.manifest.tools.len(), "tool"),
            };
            [
                name.to_string(),
                plugin.manifest.version.clone(),
                state,
                plugin.manifest.description.clone(),
            ]
        });
    Stdout.write(&text::table(rows, Stdout.width()));
    Ok(())
}

pub(super) fn inspect(registry: &Registry, name: &PluginName, json: bool) -> Result<(), Failure> {
    let plugin = registry.get(name)?;
    if json {
        return output::json(&registry.status(name).to_json());
    }
    let config = &plugin.config;
    describe(Stdout, name, &plugin.manifest, plugin.digest, &config.grants);
    Stdout.println(PLAIN, &grants(name, &config.grants));
    if let Some(added) = registry.project_grants(name) {
        Stdout.println(PLAIN, &format!("In this project, also: {}", added.flags().join(" ")));
    }
    Stdout.println(
        PLAIN,
        &format!("Source: {}", config.source.as_deref().unwrap_or("the plugins folder")),
    );
    provenance(Stdout, registry.pin_of(&plugin).as_ref(), config);
    Stdout.println(PLAIN, &format!("SHA-256: {}", plugin.digest));
    if config.read_only {
        Stdout.println(PLAIN, "It is read-only, whatever it is granted.");
    }
    if let Some(problem) = registry.status(name).settings_problem {
        Stdout.println(YELLOW, &problem.message);
    }
    if !config.enabled {
        Stdout
            .println(YELLOW, &format!("It is disabled. To use it: agentos plugins enable {name}"));
    }
    Ok(())
}

pub(super) fn title(name: &PluginName, manifest: &Manifest, digest: Digest) -> String {
    let version = text::one_line(&manifest.version, 40);
    format!("{name} {version}{}({digest:.12})", if version.is_empty() { "" } else { " " })
}

pub(super) fn grants(name: &PluginName, grants: &Grants) -> String {
    format!(
        "{name} is granted: {}",
        if grants.is_empty() { "nothing".into() } else { grants.flags().join(" ") }
    )
}

/// Prints a plugin's tools, then what it asks for, so that this is what is still on the screen at
/// the question.
pub(crate) fn describe(
    stream: Stream,
    name: &PluginName,
    manifest: &Manifest,
    digest: Digest,
    grants: &Grants,
) {
    stream.println(BOLD, &title(name, manifest, digest));
    if !manifest.description.is_empty() {
        stream.println(
            PLAIN,
            &format!("  {}", text::one_line(&manifest.description, MAX_TEXT_CHARS)),
        );
    }
    let tools = manifest.tools.iter().map(|tool| {
        let effect =
            format!("{}{}", tool.effect.as_str(), if tool.confirm { ", confirm" } else { "" });
        [
            String::new(),
            ToolName::join(name, &tool.name).to_string(),
            effect,
            text::one_line(&tool.description, MAX_TEXT_CHARS),
        ]
    });
    stream.println(PLAIN, if manifest.tools.is_empty() { "It has no tools." } else { "Tools:" });
    stream.write(&text::table(tools, stream.width()));
    if !manifest.left_out.is_empty() {
        stream.println(PLAIN, "Left out:");
    }
    for export in &manifest.left_out {
        stream
            .println(PLAIN, &format!("  {}", text::one_line(&export.to_string(), MAX_TEXT_CHARS)));
    }
    let permissions = requested_permissions(manifest, grants);
    stream.println(
        PLAIN,
        if permissions.is_empty() { "It asks for nothing." } else { "It asks to:" },
    );
    for permission in permissions {
        let verdict = match permission.granted {
            true if permission.flags.is_empty() => String::new(),
            true => stream.paint(GREEN, "  granted"),
            false => stream.paint(
                YELLOW,
                &format!("  not granted: {}", text::one_line(&permission.flags, MAX_TEXT_CHARS)),
            ),
        };
        stream.line(&format!("  {}{verdict}", text::one_line(&permission.words, MAX_TEXT_CHARS)));
    }
    for warning in warnings(manifest) {
        stream.line(&format!("{} {warning}", stream.paint(YELLOW.bold(), "warning:")));
    }
}

pub(super) fn provenance(stream: Stream, pin: Option<&Pin>, config: &PluginConfig) {
    let Some(Pin { tag, digest, .. }) = pin else { return };
    let tag = tag.as_ref().map(|tag| format!(", from the tag {tag}")).unwrap_or_default();
    stream.println(PLAIN, &format!("Pinned: {digest}{tag}"));
    let signer = config.signer.as_ref().map(|it| text::one_line(&it.to_string(), usize::MAX));
    stream.println(PLAIN, &format!("Signer: {}", signer.as_deref().unwrap_or("none is required")));
}

/// Prints how a new build differs from the one in use.
pub(crate) fn changes(name: &PluginName, changes: &BuildChanges) {
    if *changes == BuildChanges::default() {
        return Stderr.println(PLAIN, "Its tools and permissions are unchanged.");
    }
    Stderr.println(PLAIN, "Changes:");
    let line = |style, sign: char, text: String| {
        Stderr.println(style, &format!("  {sign} {}", text::one_line(&text, MAX_TEXT_CHARS)));
    };
    for (sign, tools) in [('+', &changes.added_tools), ('~', &changes.changed_tools)] {
        for tool in tools {
            line(PLAIN, sign, format!("tool {name}_{}: {}", tool.name, tool.details.join(", ")));
        }
    }
    changes.removed_tools.iter().for_each(|tool| line(PLAIN, '-', format!("tool {name}_{tool}")));
    changes.removed_permissions.iter().for_each(|it| line(PLAIN, '-', format!("asks to {it}")));
    for permission in &changes.added_permissions {
        let verdict = if permission.granted { "allowed already" } else { "not granted" };
        line(YELLOW, '+', format!("asks ({verdict}) to {}", permission.words));
    }
    changes.warnings.iter().for_each(|warning| line(YELLOW, '!', warning.clone()));
}

pub(crate) fn unused_grants(manifest: &Manifest, grants: &Grants) {
    let unused = unrequested_grants(manifest, grants);
    if !unused.is_empty() {
        output::notice(&format!(
            "this has no effect, since its manifest does not ask for it: {}",
            unused.flags().join(" ")
        ));
    }
}

/// Says what the project in use adds, which no command here changes.
pub(super) fn project_grants(registry: &Registry, name: &PluginName) {
    if let Some(added) = registry.project_grants(name) {
        output::notice(&format!(
            "in this project, {name} also has {}\n  To withdraw that, take it out of agentos.yaml, or run: agentos project forget",
            added.flags().join(" ")
        ));
    }
}
