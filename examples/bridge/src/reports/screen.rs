//! A report for a terminal: it fits the width, and has colour only where that is wanted. No text of others can steer
//! it.

use std::{env, io};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use tabled::settings::width::Wrap;

use super::{
    range::zone_name,
    table::{Table, TableStyles},
};
use crate::{
    display::{print, single_line},
    exit::Exit,
};

/// The width of a report that goes into a pipe.
const WIDTH_WITHOUT_TERMINAL: usize = 200;
const MIN_WIDTH: usize = 40;
/// Longer lines of prose are hard to read.
const MAX_PROSE_WIDTH: usize = 100;

pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const ACCENT: Style = AnsiColor::Cyan.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const PLAIN: Style = Style::new();

/// The text of a report, which is put together first and then printed at once.
pub(super) struct Screen {
    pub(super) width: usize,
    has_colour: bool,
    text: String,
}

impl Screen {
    /// An empty report, as wide as `COLUMNS` says, or else as the terminal.
    pub(super) fn new() -> Self {
        let given_width = env::var("COLUMNS").ok().and_then(|columns| columns.trim().parse().ok());
        let terminal_width = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        let width = given_width.or(terminal_width).unwrap_or(WIDTH_WITHOUT_TERMINAL).max(MIN_WIDTH);
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { width, has_colour, text: String::new() }
    }

    /// Adds the first line of a report: what it is, and what it is of.
    pub(super) fn title(&mut self, name: &str, about: &str) {
        self.line(&[(STRONG, name), (PLAIN, ", "), (PLAIN, about)]);
    }

    /// Begins a section.
    pub(super) fn heading(&mut self, name: &str) {
        self.blank_line();
        self.line(&[(STRONG, name)]);
    }

    pub(super) fn blank_line(&mut self) {
        self.text.push('\n');
    }

    /// Adds one line of styled pieces. If it is too long, it is wrapped in the style of the first.
    pub(super) fn line(&mut self, pieces: &[(Style, &str)]) {
        let whole: String = pieces.iter().map(|&(_, text)| text).collect();
        if whole.chars().count() > self.width {
            let (first_style, _) = pieces[0];
            self.paragraph(first_style, 0, &whole);
            return;
        }
        for &(style, text) in pieces {
            self.push_styled(style, &single_line(text));
        }
        self.text.push('\n');
    }

    /// Adds a text that is wrapped, with `indent` spaces before each line.
    pub(super) fn paragraph(&mut self, style: Style, indent: usize, text: &str) {
        let width = self.width.min(MAX_PROSE_WIDTH) - indent;
        for line in Wrap::wrap(&single_line(text), width, true).lines() {
            self.text.extend(std::iter::repeat_n(' ', indent));
            self.push_styled(style, line.trim());
            self.text.push('\n');
        }
    }

    pub(super) fn table(&mut self, table: Table) {
        self.table_with_notes(table, 0, &[]);
    }

    /// Adds a table with one of `notes` as a paragraph under each row.
    pub(super) fn table_with_notes(&mut self, table: Table, indent: usize, notes: &[&str]) {
        let styles =
            if self.has_colour { Some(TableStyles { header: FAINT, total: STRONG, bar: ACCENT }) } else { None };
        let has_header = table.has_header();
        let mut notes = notes.iter();
        for (index, line) in table.into_lines(self.width, styles).into_iter().enumerate() {
            self.text += &line;
            self.text.push('\n');
            let is_header = has_header && index == 0;
            if !is_header && let Some(note) = notes.next() {
                self.paragraph(FAINT, indent, note);
            }
        }
    }

    /// Prints the report, with a last line that names the `source` of its figures.
    pub(super) fn print(mut self, source: &str) -> anyhow::Result<Exit> {
        self.blank_line();
        self.line(&[(FAINT, &format!("Read from {source}. Days are those of {}.", zone_name()))]);
        print(&self.text)?;
        Ok(Exit::SUCCESS)
    }

    fn push_styled(&mut self, style: Style, text: &str) {
        if self.has_colour {
            self.text += &format!("{style}{text}{style:#}");
        } else {
            self.text += text;
        }
    }
}
