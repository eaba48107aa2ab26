use serde_json::json;

use super::repository::Repository;
use crate::support::assert_contains;

fn changed_lines(diff: &str) -> Vec<&str> {
    let is_header = |line: &&str| line.starts_with("+++") || line.starts_with("---");
    diff.lines().filter(|line| line.starts_with(['+', '-']) && !is_header(line)).collect()
}

#[test]
fn status_diff_and_log_run_unasked() {
    let repository = Repository::new(
        "echo one > a; echo same > old; save First; echo two > a; save Second
         echo three > a; git mv old new; echo staged > 'é *'; git add 'é *'; touch loose",
    );
    let status = "On branch main\nStaged:\n  renamed: old -> new\n  added: é *\n\
                  Not staged:\n  modified: a\nUntracked:\n  loose\n";
    assert_eq!(repository.call("status", json!({})).text(), status);

    for (arguments, lines) in [
        (json!({}), &["-two", "+three", "+staged"][..]),
        (json!({"staged": true}), &["+staged"]),
        (json!({"path": repository.folder.join("a"), "commit": ""}), &["-two", "+three"]),
        (json!({"commit": "HEAD"}), &["-one", "+two"]),
        (json!({"commit": "HEAD~1"}), &["+one", "+same"]),
        (json!({"commit": "HEAD~1..main"}), &["-one", "+two"]),
    ] {
        assert_eq!(changed_lines(repository.call("diff", arguments).text()), lines);
    }

    let log = |arguments| repository.call("log", arguments).text().to_owned();
    let expected = repository.shell("git log --format='%h 2026-01-02 Ada: %s'");
    let (second, first) = expected.split_at(expected.find('\n').unwrap() + 1);
    assert_eq!(log(json!({})), expected);
    assert_eq!(log(json!({"path": "old"})), first);
    assert_eq!(log(json!({"commit": "HEAD~1.."})), second);
}

#[test]
fn repository_with_no_commits_works_and_no_repository_is_explained() {
    let repository = Repository::new("echo one > a; git add a");
    assert_contains(repository.call("status", json!({})).text(), "no commits yet");
    assert_eq!(changed_lines(repository.call("diff", json!({})).text()), ["+one"]);
    assert_eq!(repository.call("log", json!({})).text(), "No commits.\n");

    repository.shell("rm -r .git");
    repository.call("status", json!({})).fails("failed", "not a git repository");
}

#[test]
fn long_results_say_how_to_get_the_rest() {
    let repository = Repository::new(
        "for n in $(seq 21); do save $n; done; seq 4000 > long; seq 200000 > huge; git add .",
    );
    let text = |tool, arguments| repository.call(tool, arguments).text().to_owned();
    assert!(text("log", json!({})).ends_with("Ada: 2\n[Get older commits with page=2.]\n"));
    assert!(text("log", json!({"page": 2})).ends_with("Ada: 1\n"));
    assert!(text("diff", json!({})).ends_with("part of it.]\nhuge +200000 -0\nlong +4000 -0\n"));
    assert!(text("diff", json!({"path": "long"})).ends_with("Get the next with page=2.]\n"));
    assert!(text("diff", json!({"path": "long", "page": 2})).ends_with("+4000\n"));
}

#[test]
fn only_the_working_folder_of_a_larger_repository_is_shown() {
    let repository = Repository::new(
        "mkdir app; echo in > app/a; echo kept > outer-moved; echo outer > outer; save Both
         echo outer2 > outer; save outer-only; git mv outer-moved app/moved; save Moved
         echo in2 > app/a; echo outer3 > outer; touch outer-new; git config log.follow true",
    );
    let call = |tool, arguments| repository.call_in("app", tool, arguments);
    assert_eq!(call("status", json!({})).text(), "On branch main\nNot staged:\n  modified: a\n");
    assert_contains(call("diff", json!({})).text(), "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-in\n+in2\n");
    for commit in ["", "HEAD", "HEAD~1", "HEAD~2", "HEAD~2..HEAD"] {
        for tool in ["diff", "log"] {
            let result = call(tool, json!({"commit": commit}));
            assert!(!result.text().contains("outer"), "{result:?}");
        }
    }
    assert_eq!(call("log", json!({"path": "moved"})).text().lines().count(), 1);
    call("diff", json!({"path": "../outer"})).fails("invalid-arguments", "not inside");
    assert_eq!(call("diff", json!({"path": ":/outer"})).text(), "No changes.\n");
}
