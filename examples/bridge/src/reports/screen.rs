//! A report for a terminal: it fits the width, and has colour only where that is wanted. No text of others can steer it.

use std::{env, io};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use tabled::{
    builder::Builder,
    settings::{
        self, Alignment, Color, Padding, Width,
        object::{Columns, Rows},
        width::Wrap,
    },
};

use crate::{job::Exit, table::print};

/// The width of what goes into a pipe.
const UNBOUNDED: usize = 200;
/// Longer lines of prose are hard to read.
const WIDEST_PROSE: usize = 100;
const NARROWEST: usize = 40;

pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const ACCENT: Style = AnsiColor::Cyan.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const PLAIN: Style = Style::new();

pub(super) struct Screen {
    pub(super) width: usize,
    has_colour: bool,
    text: String,
}

/// What a column of a table holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    /// Text that is never cut, such as an id.
    Key,
    /// Text that gives way where the terminal is narrow.
    Text,
    Number,
    Bar,
}

/// A table that grows by a row at a time.
pub(super) struct Table {
    columns: Vec<Holds>,
    rows: Vec<Vec<String>>,
    has_head: bool,
    has_total: bool,
}

impl Table {
    pub(super) fn new<'a>(columns: impl IntoIterator<Item = (&'a str, Holds)>) -> Self {
        let (head, columns): (Vec<_>, _) = columns.into_iter().map(|(name, holds)| (name.to_owned(), holds)).unzip();
        Self { columns, rows: vec![head], has_head: true, has_total: false }
    }

    pub(super) fn headless(columns: &[Holds]) -> Self {
        Self { columns: columns.to_vec(), rows: Vec::new(), has_head: false, has_total: false }
    }

    pub(super) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| harmless(&cell)).collect());
    }

    /// The last row.
    pub(super) fn total(&mut self, cells: impl IntoIterator<Item = String>) {
        self.row(cells);
        self.has_total = true;
    }

    /// Leaves the last columns out until the others fit in `width` with their texts readable, but keeps `fewest`.
    pub(super) fn drop_columns_for(&mut self, width: usize, fewest: usize) {
        const READABLE: usize = 28;
        while self.columns.len() > fewest {
            let mut needed = 0;
            for (place, &holds) in self.columns.iter().enumerate() {
                let own = self.width_of(place);
                needed += 2 + if holds == Holds::Text { own.min(READABLE) } else { own };
            }
            if needed <= width {
                break;
            }
            self.columns.pop();
            for row in &mut self.rows {
                row.truncate(self.columns.len());
            }
        }
    }

    fn width_of(&self, column: usize) -> usize {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| tabled::grid::util::string::get_text_width(cell)).max().unwrap_or(0)
    }
}

impl Screen {
    pub(super) fn new() -> Self {
        let of_terminal = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        let given = env::var("COLUMNS").ok().and_then(|columns| columns.trim().parse().ok());
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { width: given.or(of_terminal).unwrap_or(UNBOUNDED).max(NARROWEST), has_colour, text: String::new() }
    }

    /// The first line of a report: what it is, and what it is of.
    pub(super) fn title(&mut self, name: &str, about: &str) {
        self.line(&[(STRONG, name), (PLAIN, ", "), (PLAIN, about)]);
    }

    /// Begins a section.
    pub(super) fn heading(&mut self, name: &str) {
        self.gap();
        self.line(&[(STRONG, name)]);
    }

    pub(super) fn gap(&mut self) {
        self.text.push('\n');
    }

    /// One line of pieces. If it is too long, it is wrapped in the style of the first.
    pub(super) fn line(&mut self, pieces: &[(Style, &str)]) {
        let whole: String = pieces.iter().map(|&(_, text)| text).collect();
        if whole.chars().count() > self.width {
            return self.paragraph(pieces[0].0, 0, &whole);
        }
        for &(style, text) in pieces {
            self.push(style, &harmless(text));
        }
        self.text.push('\n');
    }

    pub(super) fn paragraph(&mut self, style: Style, indent: usize, text: &str) {
        let width = self.width.min(WIDEST_PROSE) - indent;
        for line in Wrap::wrap(&harmless(text), width, true).lines() {
            self.text.extend(std::iter::repeat_n(' ', indent));
            self.push(style, line.trim());
            self.text.push('\n');
        }
    }

    pub(super) fn table(&mut self, table: Table) {
        for line in self.lines_of(table) {
            self.text += &line;
            self.text.push('\n');
        }
    }

    /// A table with a paragraph under each row.
    pub(super) fn table_with_notes(&mut self, table: Table, indent: usize, notes: &[&str]) {
        let head = usize::from(table.has_head);
        for (place, line) in self.lines_of(table).into_iter().enumerate() {
            self.text += &line;
            self.text.push('\n');
            if let Some(note) = place.checked_sub(head).and_then(|row| notes.get(row)) {
                self.paragraph(FAINT, indent, note);
            }
        }
    }

    /// Ends with where the figures are from.
    pub(super) fn show(mut self, source: &str) -> anyhow::Result<Exit> {
        self.gap();
        self.line(&[(FAINT, &format!("Read from {source}. Days are those of {}.", super::range::zone_name()))]);
        print(&self.text)?;
        Ok(Exit::Code(0))
    }

    fn lines_of(&self, table: Table) -> Vec<String> {
        let mut widths: Vec<_> = (0..table.columns.len()).map(|place| table.width_of(place)).collect();
        // The widest text gives way first.
        while widths.iter().map(|width| width + 2).sum::<usize>() > self.width + 2 {
            let texts = widths.iter_mut().zip(&table.columns).filter(|(_, holds)| **holds == Holds::Text);
            match texts.map(|(width, _)| width).max() {
                Some(widest) if *widest > 6 => *widest -= 1,
                _ => break,
            }
        }

        let mut built = Builder::from(table.rows).build();
        built.with(settings::Style::empty()).with(Padding::new(0, 2, 0, 0));
        for (place, (holds, width)) in table.columns.into_iter().zip(widths).enumerate() {
            match holds {
                Holds::Text => built.modify(Columns::one(place), Width::truncate(width).suffix("…")),
                Holds::Number => built.modify(Columns::one(place), Alignment::right()),
                Holds::Bar if self.has_colour => built.modify(Columns::one(place), colour(ACCENT)),
                Holds::Bar | Holds::Key => &mut built,
            };
        }
        if self.has_colour && table.has_head {
            built.modify(Rows::first(), colour(FAINT));
        }
        if self.has_colour && table.has_total {
            built.modify(Rows::last(), colour(STRONG));
        }
        built.to_string().lines().map(|line| line.trim_end().to_owned()).collect()
    }

    fn push(&mut self, style: Style, text: &str) {
        if self.has_colour {
            self.text += &format!("{style}{text}{style:#}");
        } else {
            self.text += text;
        }
    }
}

fn colour(style: Style) -> Color {
    Color::new(style.to_string(), format!("{style:#}"))
}

fn harmless(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A bar of up to `width` cells, in eighths. What is not nothing has at least one.
pub(super) fn bar(part: u64, whole: u64, width: usize) -> String {
    let eighths = eighths(part, whole, width);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// The `row`th line from the top of a chart that is `height` lines high, with a column for each value up to `top`.
pub(super) fn columns(values: &[u64], top: u64, height: usize, row: usize) -> impl Iterator<Item = char> {
    values.iter().map(move |&value| {
        let filled = eighths(value, top, height).saturating_sub((height - 1 - row) * 8);
        [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][filled.min(8)]
    })
}

fn eighths(part: u64, whole: u64, cells: usize) -> usize {
    ((part as f64 / whole.max(1) as f64).min(1.0) * cells as f64 * 8.0).round().max(f64::from(part > 0)) as usize
}
