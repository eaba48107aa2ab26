//! Git inside the transaction.

use serde_json::json;

use crate::support::{Running, World, assert_contains};

/// Everything about a repository that undo must give back.
const STATE: &str = "git symbolic-ref HEAD; git for-each-ref; git ls-files -s -v; git status --short; git diff; git stash list; git reflog; git fsck --no-dangling";

fn repository() -> World {
    let world =
        World::with_files(&["a=1\n", "src/", "src/inner/", "src/inner/b=1\n", ".env=committed\n"]);
    world.init_repository();
    world.unconfined("git checkout -qb topic && echo 1 > c && git add c && git commit -qm topic && git checkout -q main && echo 2 > a && git commit -qam second");
    world.write(".env", "SECRET\n");
    world
}

#[test]
fn each_git_command_works_unasked_and_is_undone() {
    let world = repository();
    let before = world.unconfined(STATE);
    for (script, check) in [
        ("echo 3 > d && git add -A", "git diff --cached --name-only | grep -x d"),
        (
            "echo 3 > a && git commit -qam third",
            "test \"$(git show --name-only --format=%s)\" = $'third\\n\\na'",
        ),
        ("git checkout -q topic", "test -e c"),
        ("echo 3 > a && git stash -q", "git stash list | grep WIP && grep 2 a"),
        ("git mv src lib", "git status --short | grep 'src/inner/b -> lib/inner/b'"),
        ("git rebase -q main topic", "test $(git rev-list --count HEAD) = 3"),
        ("git reset -q --hard HEAD~ && git gc -q --prune=now", "grep 1 a"),
    ] {
        world.sh(script);
        // This refreshes the index, as a shell's prompt does, which is no later edit.
        world.unconfined(&format!("git status && git fsck && {check}"));
        assert_eq!(
            world.unconfined("git ls-files -v .env; cat .env"),
            "H .env\nSECRET\n",
            "{script}"
        );
        world.undo();
        assert_eq!(world.unconfined(STATE), before, "{script}");
    }
}

#[test]
fn hidden_file_that_git_tracks_shows_as_unchanged_in_every_index_format() {
    for setup in [
        "git update-index --index-version 4",
        "git add -N new",
        "git -c index.threads=2 -c index.recordOffsetTable=true update-index --force-write-index",
    ] {
        let world = repository();
        world.unconfined(&format!("touch new; {setup}"));
        let seen = world.sh("git status --short; git diff; git add -A; git commit -qm all");
        assert!(!seen.contains(".env") && !seen.contains("SECRET"), "{seen}");
        assert_eq!(
            world.unconfined("git show HEAD:.env; git status --short"),
            "committed\n M .env\n"
        );
    }
}

#[test]
fn reading_a_repository_is_no_change() {
    let world = repository();
    world.unconfined("touch a src/inner/b");
    world.sh("git status; git diff; git log; git add a");
    assert_eq!(world.history().len(), 0);
}

#[test]
fn undo_keeps_the_objects_that_a_later_tag_needs() {
    let world = repository();
    world.sh("echo 3 > a && git commit -qam third");
    world.unconfined("git tag later");
    world.undo();
    assert_eq!(world.unconfined("git fsck --no-dangling; git show later:a"), "3\n");
}

#[test]
fn change_to_hooks_or_config_asks_first_and_a_new_repository_does_not() {
    let world = repository();
    let before = world.snapshot();
    for script in [
        "git config core.pager evil",
        "echo evil > .git/hooks/pre-commit",
        "ln -s /tmp .git/modules",
        "git init -q new && git -C new config alias.x '!evil'",
    ] {
        world.shell(script).fails("denied", "which can make code run later");
    }
    assert_eq!(world.snapshot(), before);
    world.sh("git init -q new && cd new && touch a && git add a && git commit -qm first");
    world.undo();
    assert_eq!(world.snapshot(), before);
    assert_contains(
        &world.start_shell("git config user.name Other", &["--yes"]).finish().ok().stderr,
        "+\tname = Other",
    );
}

#[test]
fn linked_worktree_commits_and_a_forged_link_shows_nothing() {
    let world = repository();
    world.unconfined("git worktree add -q ../linked topic; mkdir ../forged; echo \"gitdir: $PWD/.git\" > ../forged/.git");
    let before = world.unconfined(STATE);
    world.start_shell("echo 2 > c && git commit -qam linked", &["-C", "../linked"]).finish().ok();
    assert_eq!(world.unconfined("git show topic:c topic:.env"), "2\ncommitted\n");
    world.run(&["undo", "-C", "../linked"]).ok();
    assert_eq!(world.unconfined(STATE), before);
    assert_contains(
        &world.start_shell("git log", &["-C", "../forged"]).finish().stdout,
        "not a git repository",
    );
    assert_contains(
        &world.start_shell("git log", &["-C", "src"]).finish().stdout,
        "The repository's top is above the working folder",
    );
}

#[test]
fn git_tools_read_what_a_dry_run_has_staged() {
    let world = repository();
    let batch = crate::support::batch_of(&[
        ("files_write", json!({"path": "a", "content": "staged\n"})),
        ("git_diff", json!({})),
    ]);
    let mut running = Running::start(world.with_path(&["batch", "-", "--dry-run", "--json"]));
    running.send(batch);
    assert_contains(running.finish().ok().json()[1]["text"].as_str().unwrap(), "-2\n+staged");
    Running::start(world.with_path(&["call", "git_log"])).finish().ok();
    assert_eq!(world.history().len(), 0);
}

#[test]
fn local_clone_works() {
    let world = World::with_files(&["a=1"]);
    world.init_repository();
    assert_eq!(world.sh("git clone -q . copy && git -C copy fsck && cat copy/a"), "1");
}
