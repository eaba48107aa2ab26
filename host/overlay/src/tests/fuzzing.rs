use std::{os::unix::fs::symlink, sync::LazyLock};

use super::support::Fixture;

#[test]
fn fuzz_paths() {
    static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
        let fixture = Fixture::new(&["in/", "in/b/", "out/"]);
        [("in/a", "open"), ("in/.env", "secret"), ("out/a", "secret")]
            .iter()
            .for_each(|(name, text)| fixture.save(name, text));
        for (name, target) in
            [("up", ".."), ("o", "../out"), ("e", ".env"), ("l", "l"), ("d", "b/..")]
        {
            symlink(target, fixture.folder.join("in").join(name)).unwrap();
        }
        fixture
    });
    let seeds =
        ["in/a", "in/d/./b/../a", "in/o/a", "in/up/out/a", "in/e", "in/l/", "../x", "in/.ENV"];
    crate::fuzz_driver::fuzz(&seeds, |bytes| {
        let name = String::from_utf8_lossy(bytes);
        let mut call = FIXTURE.call_with(FIXTURE.permissions(FIXTURE.path_set(&[], &["in"]), true));
        assert_ne!(call.read(&name).ok().as_deref(), Some("secret"));
        if call.write(&name, "x").is_ok() {
            let written = call.overlay.finish().unwrap();
            let inside = FIXTURE.folder.join("in");
            assert!(
                written.paths().all(|it| it.starts_with(&inside) && *it != inside.join(".env"))
            );
        }
    });
    assert_eq!(FIXTURE.call().read("in/d/a").unwrap(), "open");
    // A static is never dropped.
    [&FIXTURE.folder, &FIXTURE.home].iter().for_each(|it| std::fs::remove_dir_all(it).unwrap());
}
