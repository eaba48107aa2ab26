use super::*;

fn whole(path: &str) -> Result<String> {
    read(path.into(), None, None)
}

#[test]
fn read_gives_the_text_as_it_is() {
    let _folder = working_folder(&[("mon café.txt", "\u{feff}a\r\nb"), ("empty", "")]);
    assert_eq!(whole("mon café.txt").unwrap(), "a\r\nb");
    assert_eq!(whole("empty").unwrap(), "");
}

#[test]
fn offset_and_limit_select_lines() {
    let _folder = working_folder(&[("a", "1\n2\n3\n4")]);
    let lines = |offset, limit| read("a".into(), Some(offset), Some(limit));
    assert_eq!(lines(2, 2).unwrap(), "2\n3\n");
    assert_eq!(lines(0, 1).unwrap(), "1\n");
    assert_eq!(lines(4, u64::MAX).unwrap(), "4");
    assert_eq!(cause(lines(5, 1)), "cannot read line 5 of a: it has only 4 lines");
    assert!(cause(lines(u64::MAX, 1)).ends_with("it has only 4 lines"));
}

#[test]
fn following_the_offsets_yields_the_whole_file() {
    let log: String = (1..40_000).map(|number| format!("entrée {number}\n")).collect();
    let _folder = working_folder(&[("log", &log)]);
    let mut joined = String::new();
    let mut offset = Some(1);
    while offset.is_some() {
        let page = read("log".into(), offset, None).unwrap();
        assert!(page.len() < 50_200);
        let parts = page.split_once("[The file goes on. Read the rest with offset=");
        joined += parts.map_or(page.as_str(), |(text, _)| text);
        offset = parts.map(|(_, next)| next.trim_end_matches(".]").parse().unwrap());
    }
    assert!(joined == log);
}

#[test]
fn huge_line_is_cut_between_characters() {
    let _folder = working_folder(&[("a", &format!("{}\nend", "€".repeat(1_000_000)))]);
    let page = whole("a").unwrap();
    let (text, note) = page.split_once('\n').unwrap();
    assert!(text == "€".repeat(16_666));
    assert!(note.starts_with("[Line 1 is cut") && note.ends_with("offset=2.]"), "{note}");
    assert_eq!(read("a".into(), Some(2), None).unwrap(), "end");
}

#[test]
fn utf16_and_latin1_are_read_as_text() {
    let _folder = working_folder(&[]);
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        fs::write("wide", utf16("a\né😀", encode)).unwrap();
        assert_eq!(whole("wide").unwrap(), "a\né😀");
        assert_eq!(read("wide".into(), Some(2), None).unwrap(), "é😀");
    }
    fs::write("old", b"caf\xe9\n").unwrap();
    assert_eq!(whole("old").unwrap(), "café\n[The file is not UTF-8. It is shown as Latin-1.]");
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let _folder = working_folder(&[("folder/image", "PNG\0")]);
    assert!(cause(whole("folder/image")).starts_with("cannot read folder/image: it is binary"));
    assert_eq!(cause(whole("folder")), "cannot read folder: it is a folder");
    assert_eq!(cause(whole("absent")), "cannot read absent: it does not exist");
    assert_eq!(whole("absent").unwrap_err().code(), "not-found");
}

#[test]
fn list_shows_everything_in_order_one_to_a_line() {
    let _folder = working_folder(&[("b/c", ""), ("a", ""), (".gitignore", "a"), ("x\ny", "")]);
    fs::write("a", [0; 1550]).unwrap();
    for name in [".gitignore", "a", "x\ny"] {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000);
        fs::File::open(name).unwrap().set_modified(time).unwrap();
    }
    let date = "modified 2023-11-14T22:13:20Z";
    assert_eq!(
        list(".".into()).unwrap(),
        format!(".gitignore  (1 B, {date})\na  (1.5 KB, {date})\nb/\n\"x\\ny\"  (0 B, {date})\n")
    );
    assert_eq!(cause(list("a".into())), "cannot list a: it is not a folder");
}

#[test]
fn long_listing_says_how_to_get_the_rest() {
    let _folder = working_folder(&[]);
    (0..300).for_each(|number| fs::write(format!("{number:0200}"), "").unwrap());
    let listing = list(".".into()).unwrap();
    assert!(listing.len() < 50_300);
    assert!(listing.contains("There are 300 entries. Use files_glob to find the rest.]\n"));
}

#[test]
fn large_folder_has_every_name_and_its_details_in_turns() {
    let _folder = working_folder(&[]);
    (1..=2000).for_each(|number| fs::write(format!("{number:04}"), "").unwrap());
    let first = call::<tools::read::list>(json!({"path": "."})).unwrap();
    assert_eq!(first.data["truncated"], false);
    assert!(
        first.text.ends_with("2000\n[Get the other files' sizes and dates with offset=201.]\n")
    );
    let next = text::<tools::read::list>(json!({"path": ".", "offset": 201})).unwrap();
    assert!(next.starts_with("0201  (0 B, modified "));
}

#[test]
fn line_numbers_are_in_the_text_and_not_in_the_data() {
    let _folder = working_folder(&[("a", "x\ny\r\nz")]);
    let output =
        call::<tools::read::read>(json!({"path": "a", "offset": 2, "line_numbers": true})).unwrap();
    assert_eq!(output.text, "2\ty\r\n3\tz");
    assert_eq!(output.data["text"], "y\r\nz");
}
