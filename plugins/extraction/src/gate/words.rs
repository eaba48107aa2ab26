//! The words by which the gate recognises a message.

/// Words with spaces between them. `_` joins the words of a phrase, and `*` stands for any ending.
pub(super) struct WordList(&'static str);

impl WordList {
    pub(super) fn has(&self, word: &str) -> bool {
        self.0.split(' ').any(|pattern| fits(pattern, word))
    }

    pub(super) fn occurs_in(&self, words: &[String]) -> bool {
        self.0.split(' ').any(|phrase| {
            let mut runs = words.windows(phrase.split('_').count());
            runs.any(|run| phrase.split('_').zip(run).all(|(pattern, word)| fits(pattern, word)))
        })
    }
}

fn fits(pattern: &str, word: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == word, |start| word.starts_with(start))
}

/// Signs of a fact, a preference or a task, even in a sentence about code.
pub(super) const LASTING: WordList = WordList(
    "remind* remember forget note_that keep_in_mind fyi btw by_the_way to-do a_task deadline* \
    due appointment* meeting* birthday* schedule later tomorrow tonight morning afternoon evening \
    noon weekend next_week next_month next_year this_week end_of_the_day eod daily weekly monthly \
    every_day every_week* every_month monday* tuesday* wednesday* thursday* friday* saturday* \
    sunday* january february march april june july august september october november december \
    prefer* favo* always never usually from_now in_future going_forward call_me my_name \
    i_like i_love i_hate i_dislike i_use i_only i_live i_work i_moved i_own i_speak i_must \
    i_have_to i_have_a i've_got i_still_need i_promised i_don't_like i_don't_use i_don't_eat \
    i_can't_eat i_cannot_eat i_am_a i_am_an i'm_a i'm_an i'm_on i'm_using i_am_using i'm_new as_a_beginner \
    we_use we_only we_have_to we_must we_don't_use we_deploy we_follow our_team my_team our_company \
    allerg* vegan* vegetar* diabet* pregnan* blind deaf dyslex* \
    wife husband partner girlfriend boyfriend son daughter kid kids mum mom mother dad father \
    sister brother boss my_manager colleague* friend* assign* have_researcher have_coordinator \
    have_assistant a_note the_list to_list know_that is_called is_named your_answer* your_repl* your_response* \
    stop_using don't_use do_not_use this_project in_all convention*",
);

pub(super) const SELF: WordList =
    WordList("i i'm i've i'd i'll im my mine we we're we've our ours");

pub(super) const AUXILIARIES: WordList =
    WordList("am are can could did do does has have is may shall should was were will would");

/// After "I" or "we" in a sentence about code, these tell of the work in hand.
pub(super) const PASSING: WordList = WordList(
    "get got see saw think guess mean meant want wanted ran run tried try asked said changed added \
    expect expected should could can just still",
);

/// These start a question, an order, or a remark on the work in hand.
pub(super) const OPENERS: WordList = WordList(
    "what what's whats why how when where where's which who who's whose is isn't are aren't was were \
    do does doesn't did didn't can can't could should would will any it it's its that that's this \
    these those there there's you you're you've your looks seems sounds works same nothing let's \
    add analyse analyze apply build calculate change check clean commit compare continue convert \
    copy count create debug define delete describe document draft edit explain extract find fix \
    format generate give go help implement improve install list look make merge move open \
    optimise optimize print proceed push put read rebase refactor remove rename replace retry \
    revert review rewrite run search shorten show simplify sort split start suggest summarise \
    summarize tell translate try undo update write \
    bump handle set",
);

/// These may come before a sentence's first real word, or be the whole of it.
pub(super) const REMARKS: WordList = WordList(
    "ok okay yes yeah yep no nope not please thanks thank great good nice perfect cool fine right \
    hi hello hey hmm oh well now then and but so also just still again actually first next sorry \
    wait done much very a lot",
);

pub(super) const ENGLISH: WordList = WordList(
    "the a an of to in on at by for from with without into about after before instead than as or if \
    be been being get gets getting got all each some more only other one two new up out off here \
    them they their i i'm i've my me we our don't won't need needs want think see too because \
    use between under over every when while same",
);

/// The commonest words of other languages in the Latin script, less those that English has too.
pub(super) const FOREIGN: WordList = WordList(
    "ich mein* und nicht ist der das ein eine bitte morgen je j'* mon mes et est les une pas suis \
    demain yo mi soy tengo que el los las una por para pero eu meu minha sou nao uma io sono mio mia \
    che il ho ik mijn een het niet ben jag jeg och og ikke inte jestem mam nie jest olen saya aku \
    dan yang ako ang mimi mujhe mera meri hai hoon hun kal karo",
);

pub(super) const TECHNICAL: WordList = WordList(
    "` the_code this_code my_code function* method* variable* struct* enum* trait* module* import* parameter* argument* \
    tests test_case* the_test unit_test* failing_test a_test compil* build builds lint* clippy error* \
    warning* bug bugs exception* panic* crash* segfault* traceback stack_trace refactor* debug* \
    commit* rebase git diff merge_conflict* pull_request the_branch repo repository api endpoint* \
    json yaml sql query regex script* file files folder* directory dependenc* crate* npm cargo pip \
    docker* config* null undefined string strings array* loop async callback* parser* schema \
    output log logs cache thread* timeout readme docstring* type_annotation* ci \
    change changes instead logic",
);

pub(super) const EXTENSIONS: WordList = WordList(
    "rs py js jsx ts tsx go c h cc cpp cs java kt rb php swift sh sql html css json yaml yml toml \
    xml md txt csv lock log pdf docx xlsx",
);
