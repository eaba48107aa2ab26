//! The result of a command: its status, the end of its output, and what the sandbox has to say.

use agentos_sdk::{Output, data, shell::Reply};

use crate::log::LOG_PREFIX;

/// Each stream has its own limit, so that a build's warnings cannot push out its tests' verdict.
const MAX_TAIL_BYTES: usize = 6000;

#[data]
#[derive(Debug)]
pub(crate) struct CommandResult {
    success: bool,
    /// Absent while a job is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    stdout: String,
    stderr: String,
    truncated: bool,
    /// The id of the whole output.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// The end of one output stream.
struct Tail {
    text: String,
    is_start_cut: bool,
    is_whole: bool,
}

impl Tail {
    fn new(whole: &str) -> Self {
        let start = tail_start(whole.trim_end());
        let rest = &whole[start..];
        // The white space at the end does not count against the limit, and may be endless.
        let text = rest[..rest.floor_char_boundary(2 * MAX_TAIL_BYTES)].to_owned();
        Self { is_whole: text.len() == whole.len(), text, is_start_cut: start > 0 }
    }

    fn render(&self, heading: &str, cut_warning: &str) -> String {
        match self.text.trim_end() {
            "" => String::new(),
            text if self.is_start_cut => format!("{heading}[{cut_warning}]\n{text}\n"),
            text => format!("{heading}{text}\n"),
        }
    }
}

pub(crate) fn render(reply: Reply) -> Output<CommandResult> {
    let stdout = Tail::new(&reply.stdout);
    let stderr = Tail::new(&reply.stderr);
    let output = reply.log.and_then(|name| Some(name.strip_prefix(LOG_PREFIX)?.to_owned()));
    let way_to_all =
        output.as_ref().map(|id| format!(" To read or search it all: shell_output id={id}"));
    let cut_warning = format!("Earlier output is left out.{}", way_to_all.unwrap_or_default());
    let mut text = match (reply.job, reply.status) {
        (Some(job), None) => format!("Job {job} is running\n"),
        (Some(job), Some(status)) => format!("Job {job} ended with exit status {status}\n"),
        (None, status) => format!("Exit status {}\n", status.unwrap_or_default()),
    };
    text.extend([stdout.render("", &cut_warning), stderr.render("[stderr]\n", &cut_warning)]);
    if !reply.notes.is_empty() {
        text += &format!("[sandbox]\n{}\n", reply.notes.join("\n"));
    }
    let is_cut = stdout.is_start_cut || stderr.is_start_cut;
    let data = CommandResult {
        success: reply.status.is_none_or(|status| status == 0),
        exit_code: reply.status,
        truncated: reply.truncated || !(stdout.is_whole && stderr.is_whole),
        stdout: stdout.text,
        stderr: stderr.text,
        output,
        job: reply.job,
        warnings: is_cut.then_some(cut_warning).into_iter().chain(reply.notes).collect(),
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

    fn rendered(status: i32, stdout: &str, stderr: &str) -> Output<CommandResult> {
        let mut reply = Reply::default();
        reply.status = Some(status);
        reply.stdout = stdout.into();
        reply.stderr = stderr.into();
        render(reply)
    }

    #[test]
    fn data_has_the_exact_output_or_says_that_it_is_altered() {
        let data = |stdout: &str| json!(rendered(0, stdout, "\n").data);
        let expected = |stdout: &str, truncated: bool| json!({"success": true, "exit_code": 0, "stdout": stdout, "stderr": "\n", "truncated": truncated});
        assert_eq!(data(" a\n\n"), expected(" a\n\n", false));
        assert_eq!(data(&"\n".repeat(1 << 16)), expected(&"\n".repeat(2 * MAX_TAIL_BYTES), true));
    }

    #[test]
    fn status_comes_first_and_empty_streams_are_left_out() {
        assert_eq!(rendered(0, "", "\n").text, "Exit status 0\n");
        assert_eq!(rendered(3, "a", "b\n").text, "Exit status 3\na\n[stderr]\nb\n");
    }

    #[test]
    fn each_stream_keeps_its_own_end() {
        let report =
            rendered(1, &("a line\n".repeat(9000) + "verdict"), &("€".repeat(9000) + "!")).text;
        assert!(report.len() < 2 * MAX_TAIL_BYTES + 200);
        assert!(report.contains("left out.]\na line\n") && report.contains("verdict\n[stderr]"));
        assert!(report.ends_with("€!\n"));
    }
}
