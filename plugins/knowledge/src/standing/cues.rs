//! The words that tell what an entry is about, in the languages that are most written.
//!
//! `_` joins the words of a phrase, `*` stands for the rest of a word, and `^` for the entry's start.

use agentos_sdk::Result;
use aho_corasick::{AhoCorasick, AhoCorasickKind};
use text_util::fold;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cue {
    User,
    Health,
    Identity,
    Habit,
    Taste,
    Secret,
}

/// The first person, "the user", and the starts of a note that leaves its subject out.
const USER: &str = "i my me we our user ^is ^has ^likes ^loves ^prefer* ^hates ^dislikes ^lives \
    ^works ^speaks ^uses ^wants ^takes ^does_not ^allergic ^vegetarian ^vegan ^name ^always ^never \
    ^use ^answer ^reply ^do_not ^don_t ^avoid \
    ich mein* wir unser* nutzer* benutzer* je j mon ma mes nous notre utilisat* yo mi mis soy tengo \
    vivo prefiero usuari* eu meu minha sou tenho moro prefiro io mio mia sono ho abito preferisco \
    utente ik mijn jag jeg jestem mam mój moja mieszkam olen saya я мой моя мои меня мне пользовател* \
    أنا אני मैं मुझे मेरा मेरी *我* *用户* *私* *僕* *ユーザー* 나는 저는 내 제 사용자*";
const HEALTH: &str = "allerg* alerg* intoleran* anaphyla* vegetar* vegan* pescatarian kosher halal \
    gluten* lactos* coeliac celiac* diet diabet* asthma* asma epilep* pregnan* medication* medicine* \
    prescri* insulin blood_pressure heart_condition pacemaker migraine* arthritis disease disorder \
    chronic disab* wheelchair am_blind is_blind color_blind colour_blind colorblind colourblind deaf hard_of_hearing dyslex* adhd autis* alcohol* \
    sober teetotal* not_eat t_eat cannot_eat never_eat not_drink t_drink \
    *allergi* *unverträglich* schwanger enceinte embarazada grávida incinta wegetar* uczul* \
    аллерг* вегетариан* веган* диабет* беремен* حساسية نباتي* אלרגי* צמחוני* एलर्जी शाकाहारी \
    *过敏* *過敏* *素食* *吃素* *糖尿病* *アレルギー* *ベジタリアン* *ビーガン* *알레르기* *채식*";
const IDENTITY: &str = "my_name s_name ^name call_me go_by pronouns years_old i_was_born my_birthday \
    live lives based_in moved_to time_zone timezone i_work user_works ^works my_job i_am_a i_am_an \
    i_m_a i_m_an user_is_a user_is_an retired student speak speaks native wife husband my_partner \
    s_partner son daughter my_children my_kids afraid scared terrified *phobi* muslim jewish hindu \
    christian buddhist \
    heiße wohne* lebe arbeite m_appelle habite travaille llamo vivo trabajo chamo moro trabalho \
    chiamo abito lavoro heet woon mieszkam зовут живу работаю *住在* *我叫* *住んで* *名前* 살고 이름*";
const HABIT: &str = "prefer* always never avoid rather answer* reply replies units metric i_use \
    user_uses ^use ^uses ^do_not ^don_t bevorzug* immer nie lieber toujours jamais prefier* siempre \
    nunca prefir* sempre altijd nooit liever предпочита* всегда никогда *总是* *いつも* 항상";
const TASTE: &str = "like likes love loves enjoy* hate hates dislike* favo* want wants mag liebe \
    hasse aime adore déteste gusta* encanta* odio gosto piace lubię люблю нравится *喜欢* *好き* *嫌い* \
    좋아*";
const SECRET: &str = "password* passcode passphrase pin code_is combination iban ssn token api_key \
    secret *passwort kennwort mot_de_passe contraseña senha wachtwoord hasło пароль *密码* *パスワード* \
    비밀번호*";
/// So many digits are an account's or a document's number, and no date.
const MIN_SECRET_DIGITS: usize = 9;

pub(super) struct CueFinder {
    automaton: AhoCorasick,
    /// Each pattern's cue.
    cues: Vec<Cue>,
}

impl CueFinder {
    pub(super) fn new() -> Result<Self> {
        let lists = [
            (Cue::User, USER),
            (Cue::Health, HEALTH),
            (Cue::Identity, IDENTITY),
            (Cue::Habit, HABIT),
            (Cue::Taste, TASTE),
            (Cue::Secret, SECRET),
        ];
        let all =
            lists.iter().flat_map(|(cue, list)| list.split(' ').map(|it| (*cue, pattern(it))));
        let (cues, patterns): (Vec<_>, Vec<_>) = all.unzip();
        // This kind is the quickest to build, and it is built for each message.
        let automaton =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(patterns)?;
        Ok(Self { automaton, cues })
    }

    pub(super) fn find(&self, text: &str) -> Vec<Cue> {
        let folded = fold(text);
        let words =
            folded.split(|it: char| it.is_whitespace() || it.is_ascii_punctuation() || it == '’');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let text = format!("^ {} ", words.join(" "));
        let found = self.automaton.find_overlapping_iter(&text);
        let mut cues: Vec<_> = found.map(|it| self.cues[it.pattern().as_usize()]).collect();
        let mut numbers = folded.split(|it: char| !it.is_ascii_digit() && !matches!(it, ' ' | '-'));
        if numbers.any(|it| it.bytes().filter(u8::is_ascii_digit).count() >= MIN_SECRET_DIGITS) {
            cues.push(Cue::Secret);
        }
        cues
    }
}

fn pattern(cue: &str) -> String {
    format!(" {} ", fold(cue).replace('_', " "))
        .replace(" ^", "^ ")
        .replace(" *", "")
        .replace("* ", "")
}
