//! What the model learns of a command. The user has seen all of its output already.

/// Each stream has its own limit, so that a build's warnings cannot push out its tests' verdict.
const MAX_TAIL_BYTES: usize = 6000;

pub(crate) fn render(status: i32, stdout: &[u8], stderr: &[u8]) -> String {
    let mut report = format!("Exit status {status}\n");
    for (heading, bytes) in [("", stdout), ("[stderr]\n", stderr)] {
        let text = String::from_utf8_lossy(bytes);
        if !text.trim().is_empty() {
            report += &format!("{heading}{}\n", tail(text.trim_end()));
        }
    }
    report
}

fn tail(text: &str) -> String {
    if text.len() <= MAX_TAIL_BYTES {
        return text.to_owned();
    }
    let end = &text[text.ceil_char_boundary(text.len() - MAX_TAIL_BYTES)..];
    // Starting on a whole line is not worth most of the tail.
    let lines = end.split_once('\n').filter(|(partial, _)| partial.len() < MAX_TAIL_BYTES / 2);
    format!(
        "[Earlier output is left out. To see it all, redirect it to a file.]\n{}",
        lines.map_or(end, |(_, lines)| lines)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn status_comes_first_and_empty_streams_are_left_out() {
        assert_eq!(render(0, b"", b"\n"), "Exit status 0\n");
        assert_eq!(render(3, b"a\xff", b"b\n"), "Exit status 3\na\u{fffd}\n[stderr]\nb\n");
    }

    #[test]
    fn each_stream_keeps_its_own_end() {
        let lines = "a line\n".repeat(9000) + "verdict";
        let report = render(1, lines.as_bytes(), ("€".repeat(9000) + "!").as_bytes());
        assert!(report.len() < 2 * MAX_TAIL_BYTES + 200);
        assert!(report.contains("to a file.]\na line\n") && report.contains("verdict\n[stderr]"));
        assert!(report.ends_with("€!\n"));
    }
}
