//! A table of a report, which gives way to a narrow terminal.

use anstyle::Style;
use tabled::{
    builder::Builder,
    settings::{
        self, Alignment, Color, Padding, Width,
        object::{Columns, Rows},
    },
};

use crate::display::single_line;

/// The spaces after each column.
const GAP: usize = 2;
/// Columns are dropped until each text can have this width.
const READABLE_TEXT_WIDTH: usize = 28;
/// No text is cut to less than this.
const MIN_TEXT_WIDTH: usize = 6;

/// What a column holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColumnKind {
    /// Text that is never cut, such as an id.
    Key,
    /// Text that is cut where the terminal is narrow.
    Text,
    Number,
    Bar,
}

/// The styles of a table that has colour.
#[derive(Clone, Copy)]
pub(super) struct TableStyles {
    pub(super) header: Style,
    pub(super) total: Style,
    pub(super) bar: Style,
}

/// A table that grows by a row at a time.
pub(super) struct Table {
    columns: Vec<ColumnKind>,
    /// All rows, with any header as the first and any total as the last.
    rows: Vec<Vec<String>>,
    has_header: bool,
    has_total: bool,
}

impl Table {
    /// A table with a header, from the name and the kind of each column.
    pub(super) fn new<'a>(columns: impl IntoIterator<Item = (&'a str, ColumnKind)>) -> Self {
        let (header, columns): (Vec<_>, _) = columns.into_iter().map(|(name, kind)| (name.to_owned(), kind)).unzip();
        Self { columns, rows: vec![header], has_header: true, has_total: false }
    }

    pub(super) fn headless(columns: &[ColumnKind]) -> Self {
        Self { columns: columns.to_vec(), rows: Vec::new(), has_header: false, has_total: false }
    }

    pub(super) fn has_header(&self) -> bool {
        self.has_header
    }

    pub(super) fn push_row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| single_line(&cell)).collect());
    }

    /// Adds the last row, which stands out.
    pub(super) fn push_total(&mut self, cells: impl IntoIterator<Item = String>) {
        self.push_row(cells);
        self.has_total = true;
    }

    /// Drops the last columns until the others fit in `width` with their texts readable, but keeps `min_columns`.
    pub(super) fn drop_columns_to_fit(&mut self, width: usize, min_columns: usize) {
        while self.columns.len() > min_columns && self.readable_width() > width {
            self.columns.pop();
            for row in &mut self.rows {
                row.truncate(self.columns.len());
            }
        }
    }

    /// Lays the table out for a terminal of this `width`, with one line for each row.
    pub(super) fn into_lines(self, width: usize, styles: Option<TableStyles>) -> Vec<String> {
        let widths = self.fitted_widths(width);
        let mut table = Builder::from(self.rows).build();
        table.with(settings::Style::empty()).with(Padding::new(0, GAP, 0, 0));
        for (index, (kind, width)) in self.columns.into_iter().zip(widths).enumerate() {
            let column = Columns::one(index);
            match (kind, styles) {
                (ColumnKind::Text, _) => table.modify(column, Width::truncate(width).suffix("…")),
                (ColumnKind::Number, _) => table.modify(column, Alignment::right()),
                (ColumnKind::Bar, Some(styles)) => table.modify(column, colour(styles.bar)),
                (ColumnKind::Bar, None) | (ColumnKind::Key, _) => continue,
            };
        }

        if let Some(styles) = styles {
            if self.has_header {
                table.modify(Rows::first(), colour(styles.header));
            }
            if self.has_total {
                table.modify(Rows::last(), colour(styles.total));
            }
        }
        table.to_string().lines().map(|line| line.trim_end().to_owned()).collect()
    }

    /// The width that the table needs if its texts are cut no further than is readable.
    fn readable_width(&self) -> usize {
        let mut total = 0;
        for (index, &kind) in self.columns.iter().enumerate() {
            let mut width = self.width_of(index);
            if kind == ColumnKind::Text {
                width = width.min(READABLE_TEXT_WIDTH);
            }
            total += width + GAP;
        }
        total
    }

    /// The width of each column, once the texts have been cut to fit in `available`. The widest gives way first.
    fn fitted_widths(&self, available: usize) -> Vec<usize> {
        let mut widths: Vec<_> = (0..self.columns.len()).map(|index| self.width_of(index)).collect();
        // The gap after the last column is not printed.
        while widths.iter().map(|width| width + GAP).sum::<usize>() > available + GAP {
            let texts = widths.iter_mut().zip(&self.columns).filter(|(_, kind)| **kind == ColumnKind::Text);
            match texts.map(|(width, _)| width).max() {
                Some(widest) if *widest > MIN_TEXT_WIDTH => *widest -= 1,
                _ => break,
            }
        }
        widths
    }

    fn width_of(&self, column: usize) -> usize {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| tabled::grid::util::string::get_text_width(cell)).max().unwrap_or(0)
    }
}

fn colour(style: Style) -> Color {
    Color::new(style.to_string(), format!("{style:#}"))
}
