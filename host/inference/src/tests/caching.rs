//! What a model keeps on disk: quantised weights, and the starts of prompts.

use agentos_storage::files;

use super::*;

const INSTRUCTIONS: &str = "Keep every answer short. ";

/// Loads a model, and returns whether that quantised it.
fn load_cached(path: &Path, cache: &TempDir) -> (ChatModel, bool) {
    let options = LoadOptions { context_tokens: Some(700), cache: Some(cache.path().into()) };
    let mut quantised = false;
    (ChatModel::load(path, &options, |_| quantised = true).unwrap(), quantised)
}

fn instructed(ending: &str, question: &str) -> Prompt {
    let mut prompt = Prompt { shared_messages: 1, ..user_prompt(question) };
    let instructions = INSTRUCTIONS.repeat(12) + ending;
    prompt.messages.insert(0, json!({"role": "system", "content": instructions}));
    prompt
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = files::entries(folder).unwrap().into_iter();
    entries.flat_map(|it| if it.is_dir() { files_under(&it) } else { vec![it] }).collect()
}

fn saved_prompts(cache: &TempDir) -> Vec<PathBuf> {
    let all = files_under(cache.path()).into_iter();
    all.filter(|path| path.extension().is_some_and(|ending| ending == "kv")).collect()
}

#[test]
fn safetensors_are_quantised_once_and_again_when_they_change() {
    let [folder, cache] = [0, 1].map(|_| TempDir::new().unwrap());
    TinyModel::RANDOM.save(folder.path());
    let (chat, quantised) = load_cached(folder.path(), &cache);
    let tokens = tokenize(&chat, &user_prompt("Hello"));
    let exact = logits(&load(folder.path(), None).unwrap(), &tokens, 8);
    assert_close(&logits(&chat, &tokens, 8), &exact, 0.3);
    assert_eq!([quantised, load_cached(folder.path(), &cache).1], [true, false]);
    let size = |folder: &TempDir| -> u64 {
        files_under(folder.path()).iter().map(|it| it.metadata().unwrap().len()).sum()
    };
    let copy_bytes = size(&cache);
    assert!(copy_bytes < size(&folder) / 3);

    TinyModel::GREETER.save(folder.path());
    let (mut chat, quantised) = load_cached(folder.path(), &cache);
    assert_eq!((quantised, generate(&mut chat, &user_prompt("Who?")).0), (true, "Hi".into()));
    assert_eq!(size(&cache), copy_bytes, "the old copy is removed");
}

#[test]
fn new_process_reads_only_what_is_not_saved_and_answers_the_same() {
    let (_folder, path) = temp_gguf(&TinyModel::RANDOM.gguf(true));
    let cache = TempDir::new().unwrap();
    let ask = |prompt: &Prompt| generate(&mut load_cached(&path, &cache).0, prompt);
    let (_, first) = ask(&instructed("", "My PIN is 1234"));
    let [saved] = &saved_prompts(&cache)[..] else { panic!("one prompt is saved") };
    let tokens = crate::decoder::read_tokens(&fs::File::open(saved).unwrap()).unwrap();
    let text = load_cached(&path, &cache).0.vocabulary.text(&tokens);
    assert!(text.ends_with("short. <|im_end|>\n<|im_start|>user\n"), "{text}");

    let question = instructed("", "My PIN is 1234. Right?");
    let (answer, second) = ask(&question);
    assert_eq!([first.usage.cached_tokens, second.usage.cached_tokens], [0, tokens.len() as u64]);
    assert_eq!(answer, generate(&mut load(&path, Some(700)).unwrap(), &question).0);

    let (_, changed) = ask(&instructed("And be kind.", "Hello"));
    assert!(changed.usage.cached_tokens > 200, "{changed:?}");
}

#[test]
fn damaged_prompt_is_read_afresh_and_replaced() {
    let (_folder, path) = temp_gguf(&TinyModel::GREETER.gguf(true));
    let cache = TempDir::new().unwrap();
    let ask = || generate(&mut load_cached(&path, &cache).0, &instructed("", "Who?"));
    ask();
    let saved = saved_prompts(&cache).remove(0);
    let whole = fs::read(&saved).unwrap();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for bytes in [Vec::new(), whole[..9000].to_vec(), flipped(2), flipped(900), flipped(50_000)] {
        fs::write(&saved, bytes).unwrap();
        let (text, reply) = ask();
        assert_eq!((text.as_str(), reply.usage.cached_tokens), ("Hi", 0));
        assert!(fs::read(&saved).unwrap() == whole);
    }
}
