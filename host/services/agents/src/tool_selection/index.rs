//! Tells a model what there is to search for, in a few hundred bytes.

use std::collections::BTreeMap;

use agentos_protocol::tool::ToolInfo;

use super::source_and_name;

/// Room for the bundled tools' names, and for some dozens of plugins or servers.
const MAX_BYTES: usize = 900;

/// Names each tool as `git_{diff,log}`. Where that is too long, the largest sources are given only
/// by their number of tools, and then the last are left out.
pub(super) fn outline(tools: &[&ToolInfo]) -> String {
    let mut sources: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (source, name) in tools.iter().map(|tool| source_and_name(tool)) {
        sources.entry(source).or_default().push(name);
    }
    let render = |max_names: usize| {
        let entries = sources.iter().map(|(source, names)| match &names[..] {
            _ if names.len() > max_names => format!("{source} ({})", names.len()),
            [name] => format!("{source}_{name}"),
            _ => format!("{source}_{{{}}}", names.join(",")),
        });
        entries.collect::<Vec<_>>().join(", ")
    };
    let outlines = [usize::MAX, 32, 16, 8, 4, 2].into_iter().map(render);
    let mut outline = outlines.into_iter().find(|it| it.len() <= MAX_BYTES).unwrap_or(render(0));
    agentos_text::shorten(&mut outline, MAX_BYTES);
    outline
}
