//! The command `digest`, which compares last week with the week before.

use jiff::civil::Date;
use loupe_runs::insight::{Digest, DigestSection};

use super::{
    parts, print_json, range,
    screen::{PLAIN, Screen, WARNING},
    table::{ColumnKind, Table},
};
use crate::{exit::Exit, ledger::Ledger};

/// Compare last week with the week before, by person, repo and model
#[derive(clap::Args)]
#[group(id = "digest")]
pub(crate) struct Options {
    /// Take the last whole week before this day, in place of today
    #[arg(long, value_name = "DATE", value_parser = range::parse_day)]
    before: Option<Date>,

    /// Print the route's JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn digest(options: Options, ledger: &Ledger) -> anyhow::Result<Exit> {
    let at = options.before.map(|day| day.to_string()).unwrap_or_default();
    let digest: Digest = ledger.read(&["digest"], &[("at", &at), ("timeZone", &range::zone_name())]).await?;
    if options.json {
        return print_json(ledger, &digest);
    }

    let mut screen = Screen::new();
    screen.paragraph(PLAIN, 0, &digest.summary);
    if let Some(silence) = digest.silence(10) {
        screen.paragraph(WARNING, 0, &silence);
    }
    for DigestSection { heading, changes, .. } in digest.sections() {
        if changes.is_empty() {
            continue;
        }
        let heading = heading.to_uppercase();
        let mut table =
            Table::new([(&*heading, ColumnKind::Text), ("COST", ColumnKind::Number), ("CHANGE", ColumnKind::Number)]);
        for change in changes {
            table.push_row([
                change.key.clone().unwrap_or("(none)".to_owned()),
                change.cost.readable(),
                change.difference(),
            ]);
        }
        screen.blank_line();
        screen.table(table);
    }
    if let Some(finding) = &digest.finding {
        parts::finding(&mut screen, finding, digest.cost);
    }
    screen.print(&ledger.source)
}
