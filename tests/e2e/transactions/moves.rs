//! How a move is shown.

use crate::support::{World, assert_contains};

#[test]
fn move_is_one_line_in_a_call_a_question_the_history_and_an_undo() {
    for (from, to, slash) in [("a.txt", "b.txt", ""), ("old", "new", "/")] {
        let world = World::new();
        for name in ["a.txt", "old/one.txt", "old/deep/two.txt"] {
            world.write(name, "the same\n");
        }
        let line = format!("moved {from}{slash} → {to}{slash}\n");
        let paths = [format!("from={from}"), format!("to={to}")];
        let call = |flags: &[&str], input| {
            world.pipe(&[&["call", "files_move", &paths[0], &paths[1]], flags].concat(), input)
        };
        assert_contains(&call(&["--dry-run"], "").ok().stdout, "\nrename from ");
        assert_contains(
            &call(&["--interactive"], "n\n").stderr,
            &format!("files\n{line}Allow it?"),
        );
        assert_eq!(call(&[], "").ok().stderr, format!("  {line}"));

        let history = world.run(&["history"]).ok().stdout;
        assert!(history.ends_with(&line) && history.lines().count() == 3, "{history}");
        let entry = world.run(&["history", "--json"]).ok().json().remove(0);
        let kinds = entry["changes"].as_array().unwrap().iter().map(|it| it["kind"].as_str());
        assert_eq!(
            kinds.filter(|it| *it == Some("deleted")).count(),
            if from == "old" { 4 } else { 1 }
        );
        let back = format!("with 1 change\n  moved {to}{slash} → {from}{slash}\n");
        assert_contains(&world.run(&["undo"]).ok().stdout, &back);
    }
}
