//! Where the chat's lines come from: a line editor, or plain reading when that cannot work.

use std::{
    borrow::Cow,
    io,
    path::Path,
    pin::pin,
    sync::mpsc::{self, Receiver, Sender},
};

use agentos_protocol::Failure;
use agentos_storage::files;
use reedline::{
    ColumnarMenu, EditCommand, Emacs, ExternalOutput, FileBackedHistory, KeyCode, KeyModifiers,
    MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch, Reedline, ReedlineEvent,
    ReedlineMenu, Signal, SimpleMatchHighlighter, default_emacs_keybindings,
};

use super::completion::ChatCompleter;
use crate::{
    app::App,
    follow,
    input::LineReader,
    keyboard::PROMPT,
    output::{
        self,
        Stream::{Stderr, Stdout},
    },
};

const MAX_HISTORY_LINES: usize = 1000;
const MENU: &str = "completions";

pub(super) struct TypedInput {
    lines: LineReader,
    editor: Option<Editor>,
}

impl TypedInput {
    pub(super) fn open(history_file: &Path, completer: ChatCompleter) -> Result<Self, Failure> {
        let lines =
            LineReader::stdin().ok_or_else(|| Failure::failed("standard input is closed"))?;
        // The editor asks for the cursor's position through standard output.
        let can_edit = lines.is_terminal() && Stdout.is_terminal() && output::can_redraw();
        Ok(Self { lines, editor: can_edit.then(|| Editor::new(history_file, completer)) })
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.lines.is_terminal()
    }

    /// Returns the terminal, if that is where lines are typed, and whether it can redraw.
    pub(super) fn terminal(&self) -> Option<(LineReader, bool)> {
        self.is_interactive().then(|| (self.lines.clone(), self.editor.is_some()))
    }

    /// Returns the next line, which begins as `start`, or `None` to end the chat. Notices are shown
    /// while it waits.
    pub(super) async fn next(
        &mut self,
        app: &mut App,
        mut start: String,
    ) -> Result<Option<String>, Failure> {
        while let Some(mut editor) = self.editor.take() {
            editor
                .reedline
                .run_edit_commands(&[EditCommand::InsertString(std::mem::take(&mut start))]);
            let (mut editor, read) = editor.read_line(app).await?;
            if let Err(error) = editor.reedline.sync_history() {
                output::notice(&format!("that line was not remembered: {error}"));
            }
            self.editor = read.is_ok().then_some(editor);
            match read {
                Ok(Signal::Success(line)) => return Ok(Some(line)),
                Ok(Signal::CtrlD) => return Ok(None),
                Ok(_) => {}
                Err(error) => output::notice(&format!("going on without line editing: {error}")),
            }
        }
        let mut interrupts = follow::interrupts()?;
        let mut line = pin!(self.lines.next());
        loop {
            if self.is_interactive() {
                Stderr.write(&Stderr.paint(output::PLAIN, &format!("{PROMPT}{start}")));
            }
            tokio::select! {
                biased;
                _ = interrupts.recv() => return Ok(None),
                notice = app.notice() => output::notice(&notice),
                line = &mut line => return Ok(line?.map(|line| start + &line)),
            }
        }
    }
}

struct Editor {
    reedline: Reedline,
    /// Lines to print above the one being typed.
    notices: Sender<String>,
}

/// The notices for the editor to print. Unlike the editor's own queue this has no bound, so a
/// sender never waits.
struct Notices(Receiver<String>);

impl ExternalOutput for Notices {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        Ok(self.0.try_iter().collect())
    }
}

impl Editor {
    fn new(history_file: &Path, completer: ChatCompleter) -> Self {
        let (notices, waiting) = mpsc::channel();
        Self {
            reedline: reedline(history_file, completer).with_external_printer(Notices(waiting)),
            notices,
        }
    }

    async fn read_line(mut self, app: &mut App) -> Result<(Self, io::Result<Signal>), Failure> {
        let notices = self.notices.clone();
        let mut reading = tokio::task::spawn_blocking(move || {
            let read = self.reedline.read_line(&ChatPrompt);
            (self, read)
        });
        loop {
            tokio::select! {
                read = &mut reading => return read.map_err(Failure::failed),
                notice = app.notice() => notices.send(output::as_notice(&notice)).map_err(Failure::failed)?,
            }
        }
    }
}

fn reedline(history_file: &Path, completer: ChatCompleter) -> Reedline {
    let mut keys = default_emacs_keybindings();
    let complete = vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext];
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, ReedlineEvent::UntilFound(complete));
    let menu = ColumnarMenu::default().with_name(MENU).with_marker(PROMPT);
    let editor = Reedline::create()
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_completer(Box::new(completer))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .use_bracketed_paste(true)
        .with_ansi_colors(Stderr.has_colour())
        // With no query this styles nothing. The default is white, which a light terminal hides.
        .with_highlighter(Box::new(SimpleMatchHighlighter::default()));
    match history(history_file) {
        Ok(history) => editor.with_history(Box::new(history)),
        Err(failure) => {
            output::notice(&format!("what you type will not be remembered: {failure}"));
            editor
        }
    }
}

fn history(path: &Path) -> Result<FileBackedHistory, Failure> {
    // The editor would create it readable by everyone.
    if !path.exists() {
        files::write_new(path, b"")?;
    }
    FileBackedHistory::with_file(MAX_HISTORY_LINES, path.into())
        .map_err(|error| Failure::failed(format!("cannot read {}: {error}", path.display())))
}

struct ChatPrompt;

impl Prompt for ChatPrompt {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _mode: PromptEditMode) -> Cow<'_, str> {
        PROMPT.into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}
