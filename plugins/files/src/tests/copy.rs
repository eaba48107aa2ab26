use super::*;

fn copy(from: &str, to: &str) -> Result<String> {
    text::<tools::copy::copy>(json!({"from": from, "to": to}))
}

#[test]
fn folder_is_copied_whole_and_a_link_is_named() {
    let large = "é".repeat(100_000);
    let _folder = working_folder(&[("a/.hidden", "h"), ("a/deep/large", &large)]);
    fs::create_dir("a/empty").unwrap();
    std::os::unix::fs::symlink("..", "a/up").unwrap();
    assert_eq!(
        copy("a", "new/b").unwrap(),
        "Copied a to new/b (2 files).\n[Skipped: cannot copy a/up: it is a link or a device]"
    );
    assert_eq!(["new/b/.hidden", "new/b/deep/large"].map(content), ["h", &large]);
    assert!(Path::new("new/b/empty").is_dir());
}

#[test]
fn copy_never_overwrites_or_goes_inside_itself() {
    let _folder = working_folder(&[("a/x", "new"), ("b", "old")]);
    assert_eq!(cause(copy("a/x", "b")), "cannot copy to b: it already exists");
    assert_eq!(cause(copy("a", "a/c")), "cannot copy a: a folder cannot go inside itself");
    assert_eq!(content("b"), "old");
}
