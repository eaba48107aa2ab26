//! What to tell the person when a plugin's files have changed.

use agentos_protocol::{PluginName, manifest::Manifest};

use crate::{Plugin, PluginConfig, requested_permissions};

pub(crate) fn change_notice(old: Option<&Plugin>, new: &Plugin, watched: bool) -> Option<String> {
    let what = match old {
        None if watched => "was added",
        Some(old) if old.config.enabled && !new.config.enabled => "was disabled",
        Some(old) if !old.config.enabled && new.config.enabled => "was enabled",
        Some(old) if old.digest != new.digest || old.manifest != new.manifest => "was reloaded",
        Some(old) if old.config.grants != new.config.grants => "has new grants",
        Some(old) if old.config != new.config => "has new settings",
        _ => return None,
    };
    let requests =
        new_requests_notice(old.map(|old| &old.manifest), &new.manifest, &new.name, &new.config);
    Some(format!("{} {what}{}", new.name, requests.unwrap_or_default()))
}

/// Returns indented lines on what `new` asks for that `old` did not, and that is not granted.
pub(crate) fn new_requests_notice(
    old: Option<&Manifest>,
    new: &Manifest,
    name: &PluginName,
    config: &PluginConfig,
) -> Option<String> {
    let before = old.map(|old| requested_permissions(old, &config.grants)).unwrap_or_default();
    let mut more = requested_permissions(new, &config.grants);
    more.retain(|request| !request.granted && !before.contains(request));
    let words: Vec<_> = more.iter().map(|request| request.words.as_str()).collect();
    let flags: Vec<_> = more.iter().map(|request| request.flags.as_str()).collect();
    (!more.is_empty()).then(|| {
        let words = words.join("; ");
        let flags = flags.join(" ");
        let lead = if old.is_some() { "Its grants are unchanged, but it" } else { "It" };
        format!(
            "\n  {lead} asks to {words}.\n  To allow that: agentos plugins grant {name} {flags}"
        )
    })
}
