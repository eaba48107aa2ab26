//! Words that say little. A few dozen notes are too few to learn them from.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::{Weight, is_han};

/// These have no accents, as terms have none. A word that means something in English is left out.
const STOP_WORDS: &str = "\
    a about after again all also am an and any are as at be because been before being both but by \
    can could d did didn do does doesn doing don each else for from get give go got had has have he \
    hello her here hers hey hi him his how i if in into is isn it its just know let ll m may me \
    might more most much must my need no nor not now of off ok okay on once only or our ours out \
    over please re s shall she should so some such t tell than thank thanks that the their them then \
    there these they this those to too up us ve very want was we were what when where which while who \
    whom whose why will with would yes you your yours \
    aber auch auf aus bei bin das dass dem den der des du ein eine einen er es fur habe ich ihr im \
    ist mein meine mich mir mit nicht oder sich sie sind und von wer wie wir wo zu \
    au aux avec ce cette dans de elle en est et il j je l la le les ma mes mon ne nous ou pas qu que \
    quel quelle qui sont sur tu un une vous \
    al como con cual del donde el esta lo las los mi mis para pero por quien se su una y yo \
    che di e gli mia mio non per sono ao da dos em eu meu minha na nao o os um uma \
    een het ik mijn niet op te voor wat zijn \
    а бы был в вы где да для если же за и из или к как кто меня мне мой моя мы на не нет но о он она \
    они от по с так то ты у что это я";
const HAN_STOP_CHARACTERS: &str =
    "的了是我你他她它们們在有和吗嗎呢吧啊这這那什么麼个個不就也都很请請一私何好";

/// The plugin's own file names and headings, and words that fit nearly any entry or request.
const WEAK_WORDS: &str = "\
    fact facts contact contacts procedure procedures journal summary other user \
    add called check find help like list make name named new one read show today use write";

pub(super) fn weight(word: &str) -> Weight {
    type Set = LazyLock<FxHashSet<&'static str>>;
    static STOP_SET: Set = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    static WEAK_SET: Set = LazyLock::new(|| WEAK_WORDS.split(' ').collect());

    let is_grammar = |letter| matches!(letter, 'ぁ'..='ゟ') || HAN_STOP_CHARACTERS.contains(letter);
    let is_small_number = word.len() <= 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    // Pairs of letters in Thai and its neighbours are parts of many words.
    let is_fragment = word.starts_with(|letter| {
        matches!(letter, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
    });
    let is_lone_letter = word.chars().count() == 1 && !word.starts_with(is_han);
    if STOP_SET.contains(word) || word.chars().all(is_grammar) {
        Weight::Nothing
    } else if WEAK_SET.contains(word) || is_small_number || is_fragment || is_lone_letter {
        Weight::Half
    } else {
        Weight::Whole
    }
}
