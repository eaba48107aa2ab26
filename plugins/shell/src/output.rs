//! The result of a command. The user has seen all of its output already.

use agentos_sdk::{Output, data};
use text_util::encoding::{UTF_8, decode};

/// Each stream has its own limit, so that a build's warnings cannot push out its tests' verdict.
const MAX_TAIL_BYTES: usize = 6000;
const CUT_WARNING: &str = "Earlier output is left out. To see it all, redirect it to a file.";

#[data]
#[derive(Debug)]
pub(crate) struct CommandResult {
    success: bool,
    exit_code: i32,
    stdout: String,
    stderr: String,
    truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// The end of one output stream.
struct Tail {
    text: String,
    is_start_cut: bool,
    is_exact: bool,
}

impl Tail {
    fn new(bytes: &[u8]) -> Self {
        let decoded = decode(bytes, Some(UTF_8));
        let start = tail_start(decoded.text.trim_end());
        let rest = &decoded.text[start..];
        // The white space at the end does not count against the limit, and may be endless.
        let text = rest[..rest.floor_char_boundary(2 * MAX_TAIL_BYTES)].to_owned();
        let is_exact = text.len() == decoded.text.len() && !decoded.had_errors;
        Self { text, is_start_cut: start > 0, is_exact }
    }

    fn render(&self, heading: &str) -> String {
        match self.text.trim_end() {
            "" => String::new(),
            text if self.is_start_cut => format!("{heading}[{CUT_WARNING}]\n{text}\n"),
            text => format!("{heading}{text}\n"),
        }
    }
}

pub(crate) fn render(exit_code: i32, stdout: &[u8], stderr: &[u8]) -> Output<CommandResult> {
    let stdout = Tail::new(stdout);
    let stderr = Tail::new(stderr);
    let text =
        format!("Exit status {exit_code}\n{}{}", stdout.render(""), stderr.render("[stderr]\n"));
    let is_cut = stdout.is_start_cut || stderr.is_start_cut;
    let data = CommandResult {
        success: exit_code == 0,
        exit_code,
        truncated: !(stdout.is_exact && stderr.is_exact),
        stdout: stdout.text,
        stderr: stderr.text,
        warnings: Vec::from_iter(is_cut.then(|| CUT_WARNING.to_owned())),
    };
    Output::new(text, data)
}

fn tail_start(text: &str) -> usize {
    if text.len() <= MAX_TAIL_BYTES {
        return 0;
    }
    let start = text.ceil_char_boundary(text.len() - MAX_TAIL_BYTES);
    // Starting on a whole line is not worth most of the tail.
    let newline = text[start..].find('\n').filter(|distance| *distance < MAX_TAIL_BYTES / 2);
    newline.map_or(start, |distance| start + distance + 1)
}

#[cfg(test)]
mod tests {
    use agentos_sdk::json;

    use super::*;

    #[test]
    fn data_has_the_exact_output_or_says_that_it_is_altered() {
        let data = |stdout: &[u8]| json!(render(0, stdout, b"\n").data);
        let expected = |stdout: &str, truncated: bool| json!({"success": true, "exit_code": 0, "stdout": stdout, "stderr": "\n", "truncated": truncated});
        assert_eq!(data(b" a\n\n"), expected(" a\n\n", false));
        assert_eq!(data(b"a\xff"), expected("a\u{fffd}", true));
        assert_eq!(data(&[b'\n'; 1 << 20]), expected(&"\n".repeat(2 * MAX_TAIL_BYTES), true));
    }

    #[test]
    fn status_comes_first_and_empty_streams_are_left_out() {
        assert_eq!(render(0, b"", b"\n").text, "Exit status 0\n");
        assert_eq!(render(3, b"a\xff", b"b\n").text, "Exit status 3\na\u{fffd}\n[stderr]\nb\n");
    }

    #[test]
    fn each_stream_keeps_its_own_end() {
        let lines = "a line\n".repeat(9000) + "verdict";
        let report = render(1, lines.as_bytes(), ("€".repeat(9000) + "!").as_bytes()).text;
        assert!(report.len() < 2 * MAX_TAIL_BYTES + 200);
        assert!(report.contains("to a file.]\na line\n") && report.contains("verdict\n[stderr]"));
        assert!(report.ends_with("€!\n"));
    }
}
