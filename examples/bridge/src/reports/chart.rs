//! Bars and columns, drawn with block characters in eighths of a cell.

/// How many lines high a chart of columns is.
pub(super) const HEIGHT: usize = 4;

/// A horizontal bar for `part` of `whole`, which would be `width` cells.
pub(super) fn bar(part: u64, whole: u64, width: usize) -> String {
    const PARTIAL_CELLS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

    let eighths = eighths(part, whole, width);
    "█".repeat(eighths / 8) + PARTIAL_CELLS[eighths % 8]
}

/// One line of a chart that has a column for each value, and whose full height stands for `max`. Row 0 is the top.
pub(super) fn line(values: &[u64], max: u64, row: usize) -> impl Iterator<Item = char> {
    const CELLS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

    let eighths_below = (HEIGHT - 1 - row) * 8;
    values.iter().map(move |&value| {
        let filled = eighths(value, max, HEIGHT).saturating_sub(eighths_below);
        CELLS[filled.min(8)]
    })
}

/// How many eighths of a cell `part` takes, if `whole` takes `cells`. Any part above zero takes at least one.
fn eighths(part: u64, whole: u64, cells: usize) -> usize {
    if part == 0 {
        return 0;
    }
    let share = (part as f64 / whole.max(1) as f64).min(1.0);
    let eighths = (share * cells as f64 * 8.0).round() as usize;
    eighths.max(1)
}
