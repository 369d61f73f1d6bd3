//! Writing CSV that is safe to open in a spreadsheet.

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use csv::{Terminator, WriterBuilder};
use futures_util::Stream;
use loupe_runs::{Result, Runs};

use super::chunks;

/// The columns for the four counts of tokens.
pub(super) const TOKEN_COLUMNS: [&str; 4] = ["tokensIn", "tokensOut", "tokensCacheRead", "tokensCacheWrite"];

/// Without the byte order mark, Excel on Windows reads a file in the system's code page.
const BYTE_ORDER_MARK: char = '\u{feff}';

/// A response that a browser saves as `name`. It has the lines of `start`, and then those of `rest`.
pub(super) fn file(name: &str, start: String, rest: impl Stream<Item = Result<String>> + Send + 'static) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    let headers =
        [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, disposition.as_str())];
    (headers, chunks::body(format!("{BYTE_ORDER_MARK}{start}"), rest, String::new())).into_response()
}

/// A file's name with today's date in UTC, such as `sessions-2026-09-13.csv`.
pub(super) fn file_name(stem: &str, runs: &Runs) -> String {
    let now = runs.now().to_string();
    format!("{stem}-{now:.10}.csv")
}

/// The cell for a value that may be unknown, in which case the cell is empty.
pub(super) fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// One line of a file, with its line break.
pub(super) fn line(cells: impl IntoIterator<Item = String>) -> String {
    write_line(cells).expect("text can be written to memory")
}

fn write_line(cells: impl IntoIterator<Item = String>) -> Option<String> {
    let mut writer = WriterBuilder::new().terminator(Terminator::CRLF).buffer_capacity(256).from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(|cell| escape_formulas(&cell))).ok()?;
    String::from_utf8(writer.into_inner().ok()?).ok()
}

/// Puts an apostrophe before a cell that a spreadsheet would take for a formula. It does the same after each semicolon,
/// tab and line break, since some spreadsheets split a cell there.
fn escape_formulas(cell: &str) -> String {
    let mut escaped = String::with_capacity(cell.len());
    for part in cell.split_inclusive([';', '\t', '\r', '\n']) {
        if part.trim_start().trim_start_matches('"').starts_with(['=', '+', '-', '@']) {
            escaped.push('\'');
        }
        escaped.push_str(part);
    }
    escaped
}
