//! What several commands print: a spinner, a table and a hint.

use std::{
    io::{Write, stdout},
    time::Duration,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tabled::{builder::Builder, settings::Style};

/// What a command says after it has edited the config.
pub(super) const RELOAD_HINT: &str =
    "A running server goes by the old config until SIGHUP, which `systemctl reload` sends.";

/// A spinner with the time so far, on a terminal only. `status` is a template of `indicatif`.
///
/// A store keeps no totals, so there is no percentage.
pub(super) fn spinner(status: &str) -> ProgressBar {
    let template = format!("{{spinner}} {status}, {{elapsed}}");
    let style = ProgressStyle::with_template(&template).expect("the templates are fixed");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// Prints aligned columns. Control characters in a cell become spaces.
pub(super) fn print_table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Result<()> {
    let mut table = Builder::default();
    table.push_record(headings);
    for row in rows {
        table.push_record(row.map(|cell| cell.replace(char::is_control, " ")));
    }
    writeln!(stdout(), "{}", table.build().with(Style::empty()))?;
    Ok(())
}
