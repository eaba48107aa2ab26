use super::*;
use crate::Embedder;

fn load_error(path: &Path) -> String {
    load(path, None).err().unwrap().message.replace(path.to_str().unwrap(), "MODEL")
}

#[test]
fn cut_file_is_called_damaged_wherever_it_ends() {
    let whole = TinyModel::RANDOM.gguf(true);
    for length in [0, 3, 30, 2000, 6000, whole.len() / 2, whole.len() - 100] {
        let message = load_error(&temp_gguf(&whole[..length]).1);
        assert!(message.starts_with("MODEL is damaged, or is not a model: "), "{message}");
    }
}

#[test]
fn changed_byte_in_the_header_never_panics() {
    let whole = TinyModel::GREETER.gguf(true);
    let mut random = fastrand::Rng::with_seed(1);
    let outcomes = (0..150).map(|_| {
        let mut bytes = whole.clone();
        bytes[random.usize(..8000)] = random.u8(..);
        let chat = load(&temp_gguf(&bytes).1, Some(64));
        chat.and_then(|mut chat| chat.generate(&user_prompt("Who?"), |_| true))
    });
    let refused = outcomes.filter(Result::is_err).count();
    assert!((20..150).contains(&refused), "{refused}");
}

#[test]
fn weights_that_are_not_numbers_are_called_damaged() {
    let mut bytes = TinyModel::RANDOM.gguf(false);
    let end = bytes.len();
    bytes[end - 5000..].fill(0xff);
    assert_eq!(
        load_error(&temp_gguf(&bytes).1),
        "MODEL is damaged, or is not a model: its weights give results that are not numbers\n  \
        Download or copy it again."
    );
}

#[test]
fn what_is_wrong_in_a_folder_is_named() {
    for (file, contents, expected) in [
        ("model.safetensors", "<html>Sign in</html>", "its weights have no index"),
        ("config.json", "{", "config.json: EOF"),
        ("config.json", r#"{"model_type": "mamba"}"#, r#"it has the architecture "mamba""#),
        (
            "config.json",
            r#"{"model_type": "granite", "num_local_experts": 8}"#,
            "mixture of experts",
        ),
        (
            "config.json",
            r#"{"model_type": "llama", "num_attention_heads": 0}"#,
            "bad num_attention",
        ),
        ("tokenizer.json", "{}", "tokenizer.json: "),
        ("tokenizer_config.json", "{}", "it has no chat template"),
        ("chat_template.jinja", "{% for", "a chat template that fails"),
    ] {
        let folder = TempDir::new().unwrap();
        TinyModel::RANDOM.save(folder.path());
        fs::write(folder.path().join(file), contents).unwrap();
        let message = load_error(folder.path());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn window_shrinks_to_the_free_memory_until_it_is_too_small() {
    let (_folder, path) = temp_gguf(&TinyModel::RANDOM.gguf(false));
    let within = |mib: u64| {
        let chat = ChatModel::load_within(&path, &LoadOptions::default(), mib << 20, &mut |_| {});
        chat.map(|chat| chat.context_tokens())
    };
    assert_eq!(within(1024).unwrap(), 8192);
    assert!((2048..8192).contains(&within(274).unwrap()));
    let message = within(264).unwrap_err().into_failure(&path).message;
    assert!(
        message.starts_with("too little memory: ") && message.contains("MiB more than is free")
    );
}

#[test]
fn chat_model_is_refused_for_embeddings() {
    let failure = Embedder::load(&temp_gguf(&TinyModel::RANDOM.gguf(true)).1).err().unwrap();
    assert!(failure.message.contains("no BERT network"), "{failure}");
}
