//! Printing text and plain tables to stdout. Text that others have written cannot steer the terminal.

use std::io::{self, Write};

use loupe_runs::value::MicroUsd;
use tabled::{
    builder::Builder,
    settings::{Alignment, Padding, Style, object::Columns},
};

/// What became of a text that was printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Printed {
    Written,
    /// The reader has closed the pipe, as `head` does. That is no error.
    ReaderGone,
}

/// Writes `text` to stdout, and flushes it.
pub(crate) fn print(text: &str) -> io::Result<Printed> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Ok(()) => Ok(Printed::Written),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(Printed::ReaderGone),
        Err(cause) => Err(io::Error::new(cause.kind(), format!("cannot write to stdout: {cause}"))),
    }
}

/// Lays out a table with no borders. `right_aligned` has the indexes of the columns that are set to the right.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>, right_aligned: &[usize]) -> String {
    let mut builder = Builder::default();
    builder.push_record(header.iter().copied());
    for row in rows {
        builder.push_record(row.iter().map(|cell| single_line(cell)));
    }

    let mut table = builder.build();
    table.with(Style::empty()).with(Padding::new(0, 2, 0, 0));
    for &column in right_aligned {
        table.modify(Columns::one(column), Alignment::right());
    }
    table.to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Replaces each control character with a space.
pub(crate) fn single_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Removes escape sequences, and all control characters but line feeds and tabs.
pub(crate) fn strip_escapes(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<String>().replace(|letter: char| letter.is_control() && !"\n\t".contains(letter), "")
}

/// Formats an amount with enough digits that a small one does not read as zero.
pub(crate) fn format_dollars(amount: MicroUsd) -> String {
    let decimals = if (1..100_000).contains(&amount.get()) { 4 } else { 2 };
    format!("${:.decimals$}", amount.to_dollars())
}

/// Shortens a text to `max_chars` characters, of which the last is then an ellipsis.
pub(crate) fn truncate(text: &str, max_chars: usize) -> String {
    if text.chars().count() <= max_chars {
        return text.to_owned();
    }
    let kept = max_chars - 1;
    format!("{text:.kept$}…")
}
