//! The list of skills in the system prompt, which stays within a budget however many there are.

use agentos_skills::Skill;

use super::{LOAD_TOOL, SEARCH_TOOL};

/// With the two tools, skills then add under 2,000 tokens to a request.
const MAX_TOKENS: usize = 1750;
/// The lengths that descriptions are cut to, in turn.
const DESCRIPTION_BYTES: [usize; 5] = [usize::MAX, 400, 250, 160, 110];
/// A shorter one would say too little, so past this some skills go without.
const MIN_DESCRIPTION_BYTES: usize = 70;

pub(crate) struct Listing {
    pub(crate) text: String,
    /// Descriptions were cut or left out, so the model needs a way to search them.
    pub(crate) is_abridged: bool,
}

pub(super) fn of(skills: &[&Skill]) -> Option<Listing> {
    if skills.is_empty() {
        return None;
    }
    let described = DESCRIPTION_BYTES.into_iter().find_map(|max_bytes| {
        let is_abridged = skills.iter().any(|skill| skill.description.len() > max_bytes);
        let lines: String = skills.iter().map(|skill| line(skill, max_bytes)).collect();
        (estimate_tokens(&lines) <= MAX_TOKENS).then_some((lines, is_abridged))
    });
    let (list, is_abridged) = described.unwrap_or_else(|| (mostly_names(skills), true));
    let search = match is_abridged {
        true => format!(" {SEARCH_TOOL} finds them by their full descriptions."),
        false => String::new(),
    };
    let text = format!(
        "Skills are instructions for particular tasks. When one fits the task, load it with \
         {LOAD_TOOL} first, and follow it.{search} The skills:{list}"
    );
    Some(Listing { text, is_abridged })
}

fn line(skill: &Skill, max_bytes: usize) -> String {
    let mut description = skill.description.clone();
    agentos_text::shorten(&mut description, max_bytes);
    format!("\n- {}: {description}", skill.name)
}

/// Names as many skills as fit, and counts the rest. Any room that is left goes to describing the
/// first, which are the project's.
fn mostly_names(skills: &[&Skill]) -> String {
    let mut tokens = 0;
    let mut fits = |more: usize| {
        tokens += more;
        tokens <= MAX_TOKENS
    };
    let name_tokens = |skill: &Skill| estimate_tokens(skill.name.as_str());
    let named = skills.iter().take_while(|skill| fits(name_tokens(skill))).count();
    let lines = skills.iter().map(|skill| (skill, line(skill, MIN_DESCRIPTION_BYTES)));
    let lines = lines.take_while(|(skill, line)| fits(estimate_tokens(line) - name_tokens(skill)));
    let mut lines: Vec<_> = lines.map(|(_, line)| line).collect();
    let names: Vec<_> = skills[lines.len()..named].iter().map(|it| it.name.as_str()).collect();
    lines.extend((!names.is_empty()).then(|| format!("\n{}", names.join(" "))));
    lines.extend((named < skills.len()).then(|| format!(" and {} more", skills.len() - named)));
    lines.concat()
}

/// Errs on the high side. Names have far more tokens to the byte than prose, since most tokenizers
/// give each hyphen and digit its own.
fn estimate_tokens(text: &str) -> usize {
    let words = text.split(|it: char| !it.is_ascii_alphabetic()).map(|word| word.len().div_ceil(5));
    let others = text.chars().filter(|it| *it != ' ' && !it.is_ascii_alphabetic());
    words.chain(others.map(|it| it.len_utf8().saturating_sub(1).max(1))).sum()
}
