//! Random values of every WIT type go into a real component, and come back the same.

use agentos_runtime::ServiceLevel;
use proptest::{
    collection::vec,
    num::{f32 as single, f64 as double},
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, TestRunner},
};
use serde_json::{Value, json};

use crate::support::{Hosted, World, hosted};

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..8).prop_map(String::from_iter)
}

fn point() -> impl Strategy<Value = Value> {
    any::<(i32, i32)>().prop_map(|(x, y)| json!({"x": x, "y": y}))
}

fn shape() -> impl Strategy<Value = Value> {
    prop_oneof![
        Just(json!("empty")),
        point().prop_map(|point| json!({"dot": point})),
        (point(), point()).prop_map(|ends| json!({"line": ends})),
        any::<u64>().prop_map(|id| json!({"id": id})),
    ]
}

fn everything() -> impl Strategy<Value = Value> {
    let numbers = (
        any::<(u8, i8, u16, i16, u32, i32)>(),
        any::<(u64, i64)>(),
        single::NORMAL | single::SUBNORMAL | single::ZERO | single::POSITIVE | single::NEGATIVE,
        double::NORMAL | double::SUBNORMAL | double::ZERO | double::POSITIVE | double::NEGATIVE,
    );
    let outcome = prop_oneof![
        point().prop_map(|point| json!({"ok": point})),
        text().prop_map(|text| json!({"err": text})),
    ];
    let choices = (
        select(&["small", "large"]),
        subsequence(&["bold", "italic", "underlined"], 0..=3),
        proptest::option::of(text()),
        any::<Option<Option<u8>>>(),
        outcome,
        select(&["ok", "err"]),
    );
    let rest = (any::<(bool, char)>(), text(), vec(any::<u8>(), 0..8), vec(shape(), 0..4));
    (numbers, choices, rest).prop_map(|(numbers, choices, rest)| {
        let (small, (unsigned, signed), single, double) = numbers;
        let (size, style, maybe, twice, outcome, bare) = choices;
        let ((truth, letter), text, bytes, shapes) = rest;
        // As a person would write it, with no more digits than it has.
        let single: f64 = single.to_string().parse().unwrap();
        json!({
            "truth": truth, "small": small, "unsigned": unsigned, "signed": signed,
            "single": single, "double": double, "letter": letter, "text": text, "bytes": bytes,
            "shapes": shapes, "size": size, "style": style, "maybe": maybe,
            "twice": twice.map(|inner| json!({"some": inner})), "outcome": outcome, "bare": bare,
        })
    })
}

#[test]
fn random_values_come_back_unchanged() {
    let world = World::new();
    world.install("typed", &[]);
    let host = Hosted::start(&world.home, &hosted::shared_cache(), ServiceLevel::Tools);
    let mut runner =
        TestRunner::new(Config { failure_persistence: None, ..Config::with_cases(500) });
    let outcome = runner.run(&everything(), |value| {
        // Through text both ways, as a model's call and its result go.
        let arguments = json!({"value": value}).to_string().parse().unwrap();
        let result = host.run(&world.folder, &[("typed_echo", arguments)]).remove(0);
        prop_assert_eq!(result.text().parse::<Value>().ok(), Some(value), "{}", result.text());
        Ok(())
    });
    outcome.unwrap();
}
