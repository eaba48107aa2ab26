//! Orders tools by how well they match a query.

use agentos_protocol::tool::ToolInfo;

use crate::bm25;

/// A name says more than a description does.
const NAME_WEIGHT: usize = 3;
/// The rest of a long description is examples and caveats, which match too much.
const MAX_DESCRIPTION_BYTES: usize = 400;
/// Each row's verbs mean the same in a tool's name, so all count as its first.
const VERBS: [&[&str]; 7] = [
    &["create", "add", "new", "make", "insert"],
    &["delete", "remove", "erase", "drop", "destroy"],
    &["update", "edit", "change", "modify", "set"],
    &["get", "fetch", "retrieve", "view", "show"],
    &["search", "find", "lookup", "query"],
    &["send", "post"],
    &["run", "execute", "trigger"],
];

/// Returns the tools that match, the best first. One that the query names in full is the best.
pub(crate) fn rank<'a>(tools: &'a [ToolInfo], query: &str) -> Vec<&'a ToolInfo> {
    let texts: Vec<_> = tools.iter().map(searchable_text).collect();
    let words: Vec<_> = query.split(|c: char| c.is_whitespace() || ",;:`'\"".contains(c)).collect();
    let scores = bm25::scores(&texts, &normalized(query)).into_iter().zip(tools);
    let scores = scores.map(|(score, tool)| match words.contains(&tool.name.as_str()) {
        true => (f64::INFINITY, tool),
        false => (score, tool),
    });
    let mut matches: Vec<_> = scores.filter(|(score, _)| *score > 0.0).collect();
    matches.sort_by(|left, right| right.0.total_cmp(&left.0));
    matches.into_iter().map(|(_, tool)| tool).collect()
}

fn searchable_text(tool: &ToolInfo) -> String {
    let name = format!("{} ", tool.name).repeat(NAME_WEIGHT);
    let about = &tool.description[..tool.description.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
    let parameters = tool.parameters["properties"].as_object().into_iter().flat_map(|it| it.keys());
    let parameters = parameters.map(String::as_str).collect::<Vec<_>>().join(" ");
    normalized(&format!("{name} {about} {parameters}"))
}

/// Splits `camelCase`, keeping the whole too, and gives each verb its usual form.
fn normalized(text: &str) -> String {
    let mut words = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        let humps = word.char_indices().zip(word.chars().skip(1));
        let humps = humps.filter(|((_, this), next)| this.is_lowercase() && next.is_uppercase());
        let mut start = 0;
        for end in humps.map(|((at, this), _)| at + this.len_utf8()) {
            words.push(&word[start..end]);
            start = end;
        }
        words.extend((start > 0).then(|| &word[start..]).into_iter().chain([word]));
    }
    let usual = words.into_iter().map(|word| {
        let row = VERBS.iter().find(|row| row.iter().any(|verb| verb.eq_ignore_ascii_case(word)));
        row.map_or(word, |row| row[0])
    });
    usual.collect::<Vec<_>>().join(" ")
}
