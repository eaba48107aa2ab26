//! The look of a new Word document. Lengths are in twentieths of a point, and font sizes in halves.

use docx_rs::{
    AbstractNumbering, Docx, Level, LevelJc, LevelText, LineSpacing, NumberFormat, Numbering,
    RunFonts, SpecialIndentType, Start, Style, StyleType,
};
use jiff::Timestamp;

pub(super) const CODE_FONT: &str = "Courier New";
pub(super) const LIST_LEVELS: usize = 9;
/// An A4 page within the library's margins.
pub(super) const TEXT_WIDTH: usize = 8500;
const HEADING_SIZES: [usize; 6] = [36, 30, 26, 24, 22, 22];
const INDENT_STEP: i32 = 420;

pub(super) fn document() -> Docx {
    let font = |name: &str| RunFonts::new().ascii(name).hi_ansi(name);
    let style = |id: &str, name: &str| {
        Style::new(id, StyleType::Paragraph)
            .name(name)
            .based_on("Normal")
            .line_spacing(LineSpacing::new().after(120))
    };
    let now = format!("{:.0}", Timestamp::now());
    let document = Docx::new()
        .created_at(&now)
        .updated_at(&now)
        .default_fonts(font("Calibri"))
        .default_size(22)
        .add_style(style("BodyText", "Body Text"))
        .add_style(style("Code", "Code").fonts(font(CODE_FONT)).size(20))
        .add_style(style("Quote", "Quote").italic().indent(Some(INDENT_STEP), None, None, None));
    HEADING_SIZES.into_iter().enumerate().fold(document, |document, (index, size)| {
        let level = index + 1;
        let heading = style(&format!("Heading{level}"), &format!("heading {level}"));
        let spacing = LineSpacing::new().before(240).after(120);
        document.add_style(heading.bold().size(size).outline_lvl(index).line_spacing(spacing))
    })
}

/// Adds the numbering of one list, which counts from `first` or has bullets.
pub(super) fn add_list(document: Docx, id: usize, first: Option<u64>) -> Docx {
    let levels = (0..LIST_LEVELS).map(|level| {
        let (format, text) = match first {
            Some(_) => ("decimal", format!("%{}.", level + 1)),
            None => ("bullet", "•".into()),
        };
        let start = Start::new(first.unwrap_or(1) as usize);
        Level::new(
            level,
            start,
            NumberFormat::new(format),
            LevelText::new(text),
            LevelJc::new("left"),
        )
        .indent(
            Some(indentation(level)),
            Some(SpecialIndentType::Hanging(INDENT_STEP)),
            None,
            None,
        )
    });
    document
        .add_abstract_numbering(
            levels.fold(AbstractNumbering::new(id), AbstractNumbering::add_level),
        )
        .add_numbering(Numbering::new(id, id))
}

pub(super) fn indentation(level: usize) -> i32 {
    INDENT_STEP * (level as i32 + 1)
}
