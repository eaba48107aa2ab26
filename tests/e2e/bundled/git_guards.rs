//! What `git` must not run, change or show.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::repository::Repository;
use crate::support::assert_contains;

/// `../mark NAME` notes that it ran, and otherwise fails.
const MARKER_SCRIPT: &str = r#"
    printf '#!/bin/sh\necho "$1" >> %s/../marks\nexit 1\n' "$PWD" > ../mark; chmod +x ../mark
    mark="$PWD/../mark""#;

const CONFIGURED_PROGRAMS: &str = r#"
    git init -q inner; (cd inner; echo one > a; echo '* filter=inner' > .gitattributes; save Inner)
    printf 'a filter=one\nb filter=Two.x\nc diff=text\nd diff=outside\n' > .gitattributes
    echo 'e filter=included' > .git/info/attributes
    for name in a b c d e same; do echo one > $name; done; save First 2> /dev/null
    echo two > c; echo two > d; (cd inner; save Again); save Second
    signature='gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----'
    git cat-file commit HEAD | awk -v line="$signature" '{ print } /^committer/ { print line }' > ../signed
    git update-ref HEAD $(git hash-object -w -t commit ../signed)
    for name in a b c d e inner/a; do echo new > $name; done; touch -t 200001010000 same inner/a

    git config core.fsmonitor "$mark fsmonitor"
    git config core.pager "$mark pager"
    git config filter.one.clean "$mark clean"
    git config filter.Two.x.process "$mark process"
    git config diff.text.textconv "$mark textconv"
    git config diff.outside.command "$mark driver"
    git config diff.external "$mark external"
    git config diff.submodule diff
    git config diff.ignoreSubmodules none
    git config status.submoduleSummary true
    git config log.showSignature true
    git config gpg.program "$PWD/../gpg"
    git config includeIf.onbranch:main.path extra
    git config -f .git/extra filter.included.clean "$mark included"
    git -C inner config filter.inner.clean "$mark submodule"
    printf '#!/bin/sh\n%s gpg\n' "$mark" > ../gpg
    printf '#!/bin/sh\n%s hook\n' "$mark" > .git/hooks/post-index-change
    chmod +x ../gpg .git/hooks/post-index-change"#;

fn all_tool_output(repository: &Repository, commits: &[&str]) -> String {
    let mut calls =
        vec![("status", json!({})), ("diff", json!({})), ("diff", json!({"staged": true}))];
    for commit in commits {
        calls.extend(["diff", "log"].map(|tool| (tool, json!({"commit": commit}))));
    }
    let text =
        |(tool, arguments): (&str, Value)| repository.call(tool, arguments).text().to_owned();
    calls.into_iter().map(text).collect()
}

#[test]
fn no_program_of_the_repository_runs_and_nothing_changes() {
    let repository = Repository::new(&format!("{MARKER_SCRIPT}; {CONFIGURED_PROGRAMS}"));
    let before = repository.snapshot();
    let shown = all_tool_output(&repository, &["HEAD", "HEAD~1..HEAD"]);
    assert_contains(&shown, "+++ b/e\n@@ -1 +1 @@\n-one\n+new\n");
    assert!(!shown.contains("same"), "{shown}");
    assert!(!repository.exists("../marks"), "{}", repository.read("../marks"));
    assert!(repository.snapshot() == before);

    // Plain git does run them, so their silence above means something.
    repository.shell(
        "set +e; git diff b; git config --unset filter.Two.x.process; git status; git log -1
         for name in a d; do git diff $name; done; git diff --no-ext-diff c; true",
    );
    let marks = repository.read("../marks");
    let expected = "clean driver external fsmonitor gpg hook included process submodule textconv";
    assert_eq!(BTreeSet::from_iter(marks.lines()), expected.split(' ').collect());
}

#[test]
fn partial_clone_fetches_nothing() {
    let repository = Repository::new(&format!(
        r#"{MARKER_SCRIPT}; echo one > a; save First; echo two > a; save Second
        rm -f .git/objects/$(git rev-parse HEAD~1:a | sed 's|..|&/|')
        git config remote.origin.url "$PWD/../absent"; git config remote.origin.promisor true
        git config remote.origin.uploadpack "$mark fetch""#
    ));
    repository.call("diff", json!({"commit": "HEAD"})).fails("failed", "partial clone");
    assert!(!repository.exists("../marks"));
    repository.shell("git show || true");
    assert_contains(&repository.read("../marks"), "fetch");
}

#[test]
fn filter_that_cannot_be_switched_off_stops_the_call() {
    let repository = Repository::new(&format!(
        r#"{MARKER_SCRIPT}; echo '* filter=a=b' > .gitattributes; echo one > a; save First; echo two > a
        git config filter.a=b.clean "$mark clean""#
    ));
    repository.call("status", json!({})).fails("failed", "cannot be switched off");
    assert!(!repository.exists("../marks"));
}

#[test]
fn argument_is_never_an_option_a_blob_or_a_tree() {
    let repository = Repository::new("mkdir .ssh; echo SECRET > .ssh/config; save First");
    let ids = repository.shell("git rev-parse HEAD:.ssh HEAD:.ssh/config");
    let names =
        ["--output=mark", "HEAD..--output=mark", "HEAD:.ssh/config", "HEAD^{tree}", "^HEAD"];
    for tool in ["diff", "log"] {
        for commit in names.into_iter().chain(ids.lines()) {
            repository
                .call(tool, json!({"commit": commit}))
                .fails("invalid-arguments", "not a commit");
        }
        for path in ["--output=mark", "HEAD:.ssh", "*", ":(glob)**"] {
            assert!(repository.call(tool, json!({"path": path})).text().starts_with("No c"));
        }
        repository.call(tool, json!({"path": ".ssh/config"})).fails("denied", "files.hidden");
    }
    assert!(!repository.exists("mark"));
}

#[test]
fn hidden_files_are_left_out_wherever_they_have_been() {
    let repository = Repository::new(
        "mkdir -p gone/deep .aws; echo open > .env.example; echo open > swapped
         for name in .env gone/deep/old.pem .aws/config data.sqlite was.key becomes; do
             echo SECRET $name > $name
         done; save First
         rm -r gone .aws swapped; mkdir swapped; echo SECRET 1 > swapped/.env; save Second
         git mv was.key unveiled; git mv becomes now.key; save Third
         echo SECRET 2 >> .env; git rm -q data.sqlite; touch id_rsa; echo visible >> .env.example",
    );
    repository.configure("files: {hidden: ['*.sqlite']}");
    let shown = all_tool_output(&repository, &["HEAD", "HEAD~1", "HEAD~2..HEAD"])
        + repository.call("diff", json!({"commit": "HEAD", "path": "becomes"})).text()
        + repository.call("diff", json!({"commit": "HEAD~2", "path": "gone"})).text();
    for hidden in ["SECRET", ".env\n", ".pem", ".aws", ".sqlite", ".key", "id_rsa"] {
        assert!(!shown.contains(hidden), "{hidden} in:\n{shown}");
    }
    assert_contains(&shown, "+visible\n[Hidden files are left out.]");

    repository.configure("files: {hidden: ['!.env']}");
    assert_contains(repository.call("diff", json!({})).text(), "+SECRET 2");
}

#[test]
fn pattern_with_a_folder_hides_a_file_after_that_folder_is_gone() {
    let repository = Repository::new(
        "mkdir .docker; echo SECRET > .docker/config.json; save First; rm -r .docker",
    );
    let shown = all_tool_output(&repository, &["HEAD"]);
    assert!(!shown.contains("SECRET") && !shown.contains("config.json"), "{shown}");
}

#[test]
fn nothing_is_shown_without_the_grant_to_read() {
    let repository = Repository::new("save First");
    repository.run(&["plugins", "revoke", "git", "--allow-read", "."]).ok();
    repository.call("log", json!({})).fails("denied", "--allow-read");
}

#[test]
fn working_folder_is_never_taken_for_a_git_directory() {
    let repository = Repository::new(
        r#"echo SECRET > a; save First; mv .git ../outside; rm a; mkdir -p refs objects/info sub
        echo 'ref: refs/heads/main' > HEAD; echo "$PWD/../outside/objects" > objects/info/alternates
        printf '[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\n' > config"#,
    );
    let id = repository.shell("git --git-dir=../outside rev-parse HEAD");
    let id = id.trim();
    // A confined git does not even find it from below.
    let cause = "repository";
    assert_contains(&repository.shell(&format!("git show {id}")), "SECRET");
    for folder in [".", "sub"] {
        repository.call_in(folder, "diff", json!({"commit": id})).fails("failed", cause);
    }

    // Git's own setting allows this one, so it shows the check that an older git relies on.
    repository.shell(r#"echo "gitdir: $PWD" > .git"#);
    for folder in [".", "sub"] {
        repository.call_in(folder, "diff", json!({"commit": id})).fails("failed", cause);
    }
}

#[test]
fn linked_worktree_and_submodule_are_read() {
    let repository = Repository::new(
        "git init -q inner; (cd inner; save Inner); git submodule -q add ./inner inner
         git submodule -q absorbgitdirs; test -f inner/.git; save Outer; git worktree add -q linked",
    );
    assert_contains(repository.call_in("inner", "log", json!({})).text(), "Inner");
    assert_contains(repository.call_in("linked", "log", json!({})).text(), "Outer");
}
