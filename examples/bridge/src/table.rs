//! Tables and text on stdout. What others have written cannot steer the terminal.

use std::io::{self, Write};

use loupe_runs::value::MicroUsd;
use tabled::{
    builder::Builder,
    settings::{Alignment, Padding, Style, object::Columns},
};

/// `numbers` are the places of the columns that are set to the right.
pub(crate) fn table(head: &[&str], rows: impl IntoIterator<Item = Vec<String>>, numbers: &[usize]) -> String {
    let mut builder = Builder::default();
    builder.push_record(head.iter().copied());
    for row in rows {
        builder.push_record(row.iter().map(|cell| cell.replace(char::is_control, " ")));
    }
    let mut table = builder.build();
    table.with(Style::empty()).with(Padding::new(0, 2, 0, 0));
    for &place in numbers {
        table.modify(Columns::one(place), Alignment::right());
    }
    table.to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Returns false once the reader has left, as `head` does.
pub(crate) fn print(text: &str) -> io::Result<bool> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(io::Error::new(cause.kind(), format!("cannot write to stdout: {cause}"))),
        Ok(()) => Ok(true),
    }
}

/// Without escape codes and other control characters, bar those that lay text out.
pub(crate) fn harmless(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<String>().replace(|letter: char| letter.is_control() && !"\n\t".contains(letter), "")
}

/// With enough digits that a small amount does not read as nothing.
pub(crate) fn dollars(amount: MicroUsd) -> String {
    format!("${:.*}", if (1..100_000).contains(&amount.get()) { 4 } else { 2 }, amount.to_dollars())
}

pub(crate) fn cut(text: &str, length: usize) -> String {
    if text.chars().count() > length { format!("{text:.0$}…", length - 1) } else { text.to_owned() }
}
