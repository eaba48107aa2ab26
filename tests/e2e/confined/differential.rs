//! Random scripts leave the same tree confined as unconfined, and undo gives back the first.

use agentos_test_trees::populate;
use fastrand::Rng;

use crate::support::World;

const START: &[&str] = &[
    "a/",
    "a/a/",
    "a/a/a=1",
    "a/a/b=2@755",
    "a/b=3@600",
    "a/c->b",
    "b/@750",
    "b/a/",
    "b/b=4@444",
    "c=5",
];

fn path(random: &mut Rng) -> String {
    let names = (0..random.usize(1..=3)).map(|_| random.choice(["a", "b", "c"]).unwrap());
    names.collect::<Vec<_>>().join("/")
}

fn step(random: &mut Rng) -> String {
    let [first, second] = [(); 2].map(|()| path(random));
    let text = random.u16(..);
    match random.u8(..13) {
        0 => format!("echo {text} > {first}"),
        1 => format!("echo {text} >> {first}"),
        2 => format!("truncate -s {} {first}", text % 9),
        3 => format!("chmod {} {first}", random.choice(["755", "700", "555", "500"]).unwrap()),
        4 => format!(
            "test -f {first} && chmod {} {first}",
            random.choice(["644", "600", "444"]).unwrap()
        ),
        5 => format!("ln -sn {second} {first}"),
        // A later command would part the two names, as an editor's save does.
        6 => format!("test -f {first} && ln {first} linked && echo {text} >> linked; rm -f linked"),
        7 | 8 => format!("mv -fT {first} {second}"),
        9 => format!("rm -rf {first}; mkdir {first}; echo {text} > {first}/b"),
        10 => format!("rm -rf {first}; echo {text} > {first}"),
        11 => format!("mkdir -p {first} && touch {first}/{{1..110}}"),
        _ => format!("rm -rf {first}"),
    }
}

#[test]
fn random_scripts_leave_the_same_tree_and_undo_gives_back_the_first() {
    let seed =
        std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    let rounds = std::env::var("ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    for _ in 0..rounds {
        let [confined, plain] = [(); 2].map(|()| World::new());
        [&confined, &plain].iter().for_each(|world| populate(&world.folder, START));
        let mut trees = vec![confined.snapshot()];
        let mut scripts = Vec::new();
        for _ in 0..3 {
            let steps: Vec<_> =
                (0..12).map(|_| format!("({}) 2>/dev/null; echo $?", step(&mut random))).collect();
            let script = steps.join("\n");
            scripts.push(script.clone());
            assert_eq!(
                confined.sh(&script),
                plain.unconfined(&script),
                "SEED={seed}: {scripts:#?}"
            );
            assert_eq!(confined.snapshot(), plain.snapshot(), "SEED={seed}: {scripts:#?}");
            trees.push(confined.snapshot());
        }
        trees.dedup();
        for tree in trees.iter().rev().skip(1) {
            let output = confined.run(&["undo"]);
            assert_eq!(confined.snapshot(), *tree, "SEED={seed}: {scripts:#?}\n{}", output.stderr);
        }
        [confined, plain]
            .iter()
            .for_each(|world| agentos_overlay::remove_tree(&world.folder).unwrap());
    }
}
