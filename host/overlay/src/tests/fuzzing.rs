#[path = "../../../../tests/fuzz/driver.rs"]
mod driver;

use std::{os::unix::fs::symlink, sync::LazyLock};

use super::support::Place;

#[test]
fn fuzz_paths() {
    static PLACE: LazyLock<Place> = LazyLock::new(|| {
        let place = Place::new(&["in/", "in/b/", "out/"]);
        [("in/a", "open"), ("in/.env", "secret"), ("out/a", "secret")]
            .iter()
            .for_each(|(name, text)| place.save(name, text));
        for (name, target) in
            [("up", ".."), ("o", "../out"), ("e", ".env"), ("l", "l"), ("d", "b/..")]
        {
            symlink(target, place.folder.join("in").join(name)).unwrap();
        }
        place
    });
    let seeds =
        ["in/a", "in/d/./b/../a", "in/o/a", "in/up/out/a", "in/e", "in/l/", "../x", "in/.ENV"];
    driver::fuzz(&seeds, |bytes| {
        let name = String::from_utf8_lossy(bytes);
        let mut call = PLACE.call_with(PLACE.rights(PLACE.scope(&[], &["in"]), true));
        assert_ne!(call.read(&name).ok().as_deref(), Some("secret"));
        if call.write(&name, "x").is_ok() {
            let (written, inside) = (call.overlay.finish().unwrap(), PLACE.folder.join("in"));
            assert!(
                written.paths().all(|it| it.starts_with(&inside) && *it != inside.join(".env"))
            );
        }
    });
    assert_eq!(PLACE.call().read("in/d/a").unwrap(), "open");
    // A static is never dropped.
    [&PLACE.folder, &PLACE.home].iter().for_each(|it| std::fs::remove_dir_all(it).unwrap());
}
