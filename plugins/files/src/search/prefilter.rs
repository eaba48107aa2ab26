//! Rules a file out by the literals that any match must hold.
//!
//! The regex engine has SIMD in WebAssembly only for one exact literal. So without this, a choice of
//! words or `(?i)` runs its automaton over every byte, and `\b` has every file checked for UTF-8 first.

use grep_matcher::Matcher;
use memchr::{memchr, memchr3, memrchr};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::{Pattern, needle::Needle};

/// Each literal is a pass over the file, and this many cost about as much as the automaton.
const MAX_LITERALS: usize = 8;
/// Nearly every file has a shorter one.
const MIN_LITERAL_BYTES: usize = 3;
/// The last bytes of the Kelvin sign and the long s, which `(?i)` takes for k and s.
const FOLDED_ENDINGS: [u8; 2] = [0xaa, 0xbf];

pub(super) struct Prefilter {
    needles: Vec<Needle>,
    /// A needle has a letter that a character outside ASCII can match.
    has_folded_letter: bool,
}

impl Prefilter {
    /// Returns `None` if the pattern needs no literal that is worth a pass.
    pub(super) fn new(pattern: &str) -> Option<Self> {
        let Literals { mut any_of, ignores_case } = required(&regex_syntax::parse(pattern).ok()?)?;
        if ignores_case {
            any_of.iter_mut().for_each(|literal| literal.make_ascii_lowercase());
        }
        let has_folded_letter =
            ignores_case && any_of.iter().flatten().any(|it| b"ks".contains(it));
        let needles = any_of.into_iter().map(|literal| Needle::new(literal, ignores_case));
        Some(Self { needles: needles.collect::<Option<_>>()?, has_folded_letter })
    }

    /// Returns by how much two chunks of a file must overlap.
    pub(super) fn overlap(&self) -> usize {
        self.needles.iter().map(|needle| needle.text.len()).max().unwrap_or_default()
    }

    /// Returns whether `bytes` are text that has no match. Binary files and UTF-16 never are.
    /// The bytes may start or end within a line.
    pub(super) fn rules_out(&self, pattern: &Pattern, bytes: &[u8]) -> bool {
        let unusual = match self.has_folded_letter {
            true => memchr3(0, FOLDED_ENDINGS[0], FOLDED_ENDINGS[1], bytes),
            false => memchr(0, bytes),
        };
        unusual.is_none() && self.needles.iter().all(|it| no_line_matches(it, pattern, bytes))
    }
}

/// Tries the pattern on each line that has the needle. That settles it only for a whole line in ASCII.
fn no_line_matches(needle: &Needle, pattern: &Pattern, bytes: &[u8]) -> bool {
    let mut from = 0;
    while let Some(found) = needle.find(&bytes[from..]).map(|offset| from + offset) {
        let (Some(before), Some(after)) =
            (memrchr(b'\n', &bytes[..found]), memchr(b'\n', &bytes[found..]))
        else {
            return false;
        };
        from = found + after + 1;
        let line = &bytes[before + 1..from - 1];
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if !line.is_ascii() || pattern.matcher.is_match(line).unwrap_or(true) {
            return false;
        }
    }
    true
}

/// ASCII texts, which are the same bytes in UTF-8 and in Windows-1252.
#[derive(Debug, Default, PartialEq)]
struct Literals {
    any_of: Vec<Vec<u8>>,
    ignores_case: bool,
}

impl Literals {
    fn shortest(&self) -> usize {
        self.any_of.iter().map(Vec::len).min().unwrap_or_default()
    }
}

/// Returns the best set of literals of which every match holds one.
fn required(hir: &Hir) -> Option<Literals> {
    let mut choices = Vec::new();
    let mut run = Literals::default();
    collect(hir, &mut run, &mut choices);
    choices.push(run);
    choices.retain(|it| it.shortest() >= MIN_LITERAL_BYTES && it.any_of.len() <= MAX_LITERALS);
    choices.into_iter().max_by_key(|it| it.shortest() * MAX_LITERALS / it.any_of.len())
}

/// Extends `run`, the one literal that has matched up to here, and moves it to `choices` where it ends.
fn collect(hir: &Hir, run: &mut Literals, choices: &mut Vec<Literals>) {
    fn push(run: &mut Literals, byte: u8) {
        run.any_of.resize_with(1, Vec::new);
        run.any_of[0].push(byte);
    }
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Capture(_) | HirKind::Concat(_) => {
            hir.kind().subs().iter().for_each(|part| collect(part, run, choices));
        }
        HirKind::Literal(literal) => literal.0.iter().for_each(|byte| match byte.is_ascii() {
            true => push(run, *byte),
            false => choices.push(std::mem::take(run)),
        }),
        HirKind::Class(class) if let Some(letter) = caseless_letter(class) => {
            push(run, letter);
            run.ignores_case = true;
        }
        kind => {
            choices.push(std::mem::take(run));
            choices.extend(match kind {
                HirKind::Repetition(repetition) if repetition.min > 0 => required(&repetition.sub),
                HirKind::Alternation(branches) => {
                    branches.iter().try_fold(Literals::default(), |mut all, branch| {
                        let one = required(branch)?;
                        all.any_of.extend(one.any_of);
                        all.ignores_case |= one.ignores_case;
                        Some(all)
                    })
                }
                _ => None,
            });
        }
    }
}

/// Returns the letter whose cases are all that `class` matches.
fn caseless_letter(class: &Class) -> Option<u8> {
    let Class::Unicode(class) = class else { return None };
    let mut members = class.iter().flat_map(|range| range.start()..=range.end());
    let letter = members.next().filter(char::is_ascii_alphabetic)?.to_ascii_lowercase();
    let is_case = |it: char| it == letter || matches!((letter, it), ('k', '\u{212a}') | ('s', 'ſ'));
    members.all(is_case).then_some(letter as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn literals(pattern: &str) -> Option<Vec<String>> {
        let needles = Prefilter::new(pattern)?.needles;
        Some(needles.into_iter().map(|it| String::from_utf8(it.text).unwrap()).collect())
    }

    #[test]
    fn best_required_literals_are_chosen() {
        assert_eq!(literals(r"fn (call|instantiate)_async\b").unwrap(), ["_async"]);
        assert_eq!(literals(r"(?i)\bFixMe\b.*\w+").unwrap(), ["fixme"]);
        assert_eq!(literals(r"(apple|pear)s?").unwrap(), ["apple", "pear"]);
        assert_eq!(literals("café noir").unwrap(), [" noir"]);
        for pattern in ["(long)?x", r"apple|\d+", "(abc)*", "é+", ""] {
            assert_eq!(literals(pattern), None, "{pattern}");
        }
    }

    #[test]
    fn no_text_with_a_match_is_ruled_out() {
        let atoms =
            ["ask", "(?i:task)", "é", "(sk|Ta)", "k?", "(ask)+", "[Tt]", r"\b", ".", "|", "(?i)"];
        let words = ["", "ask", "TASK", "ta\u{17f}\u{212a}", "é", "T", "k ", "sk"];
        let product = |parts: &[&str]| {
            let pairs = parts.iter().flat_map(|a| parts.iter().map(move |b| format!("{a}{b}")));
            pairs.flat_map(|ab| parts.iter().map(move |c| format!("{ab}{c}"))).collect::<Vec<_>>()
        };
        let texts = product(&words);
        let mut ruled_out = 0;
        for pattern in product(&atoms) {
            let Some(prefilter) = Prefilter::new(&pattern) else { continue };
            let regex = regex::Regex::new(&pattern).unwrap();
            let pattern = Pattern::new(&pattern).unwrap();
            let is_ruled_out =
                |text: &&String| prefilter.rules_out(&pattern, format!("\n{text}\n").as_bytes());
            for text in texts.iter().filter(is_ruled_out) {
                assert!(!regex.is_match(text), "{regex} matches {text}");
                ruled_out += 1;
            }
        }
        assert!(ruled_out > 10_000, "{ruled_out}");
    }

    #[test]
    fn fuzz_search_prefilter() {
        let seeds = ["(?i)ta(sk|x)s+\nTASKS", "\\bfn (a|b)_async\\b\nx\nfn c_async\nfn a_async\n"];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let Ok(text) = str::from_utf8(bytes) else { return };
            let Some((pattern, lines)) = text.split_once('\n') else { return };
            if regex::RegexBuilder::new(pattern).size_limit(1 << 16).build().is_err() {
                return;
            }
            let (Ok(whole), Some(prefilter)) = (Pattern::new(pattern), Prefilter::new(pattern))
            else {
                return;
            };
            let has_match = lines.lines().any(|line| whole.is_match(line));
            assert!(!(has_match && prefilter.rules_out(&whole, lines.as_bytes())));
        });
    }
}
