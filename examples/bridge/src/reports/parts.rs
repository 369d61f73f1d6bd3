//! The sections that several reports share.

use loupe_runs::{
    insight::{CostParts, Finding, LaneCosts, Session, Spend},
    value::{Count, Labels, MicroUsd},
};

use super::{
    chart::bar,
    format_cost,
    screen::{PLAIN, STRONG, Screen, WARNING},
    table::{ColumnKind, Table},
};

/// The least of a session's id that is shown. Any start that only one session has will do to name it.
const MIN_ID_LENGTH: usize = 8;
/// The least that is shown of an id which begins with a time, as Codex's do. It shares eight characters with all others
/// of the same minute.
const MIN_TIME_ORDERED_ID_LENGTH: usize = 13;

/// The labels that say where a session has worked.
const PLACE: &[&str] = &["repo", "branch"];
pub(super) const USER_AND_PLACE: &[&str] = &["user", "repo", "branch"];

/// Whether a table names its columns.
#[derive(Clone, Copy)]
pub(super) enum Header {
    Shown,
    Hidden,
}

/// Shortens ids to the least length that tells all of them apart.
pub(super) fn short_ids<'a>(ids: &[&'a str]) -> Vec<&'a str> {
    let mut sorted = ids.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    let mut length = MIN_ID_LENGTH;
    for pair in sorted.windows(2) {
        let common_prefix = pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
        length = length.max(common_prefix + 1);
    }

    let shorten = |id: &'a str| {
        let length = if is_uuid_v7(id) { length.max(MIN_TIME_ORDERED_ID_LENGTH) } else { length };
        id.get(..length).unwrap_or(id)
    };
    ids.iter().copied().map(shorten).collect()
}

fn is_uuid_v7(id: &str) -> bool {
    id.len() == 36 && id.as_bytes()[14] == b'7'
}

/// Adds a table of sessions, each with its diagnosis under it.
pub(super) fn sessions(screen: &mut Screen, sessions: &[Session], header: Header) {
    let columns = [
        ("SESSION", ColumnKind::Key),
        ("COST", ColumnKind::Number),
        ("TITLE", ColumnKind::Text),
        ("WHERE", ColumnKind::Text),
    ];
    let mut table = match header {
        Header::Shown => Table::new(columns),
        Header::Hidden => Table::headless(&columns.map(|(_, kind)| kind)),
    };
    let ids = short_ids(&Vec::from_iter(sessions.iter().map(|session| session.id.as_str())));
    let has_several_users = sessions.iter().any(|session| session.labels.get("user") != sessions[0].labels.get("user"));
    let label_keys = if has_several_users { USER_AND_PLACE } else { PLACE };

    let mut notes = Vec::new();
    for (session, id) in sessions.iter().zip(ids) {
        let cost = format_cost(session.cost, session.is_lower_bound());
        table.push_row([id.to_owned(), cost, session.title.clone(), join_labels(&session.labels, label_keys)]);
        // A diagnosis begins with the cost, which the row has already.
        notes.push(match session.diagnosis.split_once(": ") {
            Some((_cost, reason)) => reason,
            None => &session.diagnosis,
        });
    }
    screen.table_with_notes(table, 2, &notes);
}

/// The values of those of the labels `keys` that are there, in one text.
pub(super) fn join_labels(labels: &Labels, keys: &[&str]) -> String {
    Vec::from_iter(keys.iter().filter_map(|key| labels.get(key))).join(" · ")
}

/// Adds two tables that split a cost: by kind of token, and by lane.
pub(super) fn cost_breakdown(screen: &mut Screen, parts: &CostParts, lanes: &LaneCosts) {
    let bar_width = screen.width.saturating_sub(40).min(30);
    for (heading, costs) in [("By kind of token", parts.named()), ("By lane", lanes.named())] {
        let whole: MicroUsd = costs.iter().map(|&(_, cost)| cost).sum();
        if whole.get() == 0 {
            continue;
        }
        let mut table = Table::headless(&[ColumnKind::Key, ColumnKind::Number, ColumnKind::Number, ColumnKind::Bar]);
        for (name, cost) in costs.into_iter().filter(|(_, cost)| cost.get() > 0) {
            // The fixed widths line the two tables up.
            table.push_row([
                format!("{name:17}"),
                format!("{:>10}", cost.readable()),
                format!("{:>4}", cost.share_of(whole)),
                bar(cost.get(), whole.get(), bar_width),
            ]);
        }
        screen.heading(heading);
        screen.table(table);
    }
}

/// Adds a finding with its advice. `whole` is the cost that it is a part of.
pub(super) fn finding(screen: &mut Screen, finding: &Finding, whole: MicroUsd) {
    let amount = format!(": {}, {} of the cost", finding.cost.readable(), finding.cost.share_of(whole));
    screen.blank_line();
    screen.line(&[(STRONG, finding.kind.title()), (PLAIN, &amount)]);
    screen.paragraph(PLAIN, 2, &finding.advice);
}

/// Warns of what a total lacks: the models with no price, and the runs with no usage.
pub(super) fn unknown_costs(screen: &mut Screen, by_model: &Spend) {
    let unpriced = by_model.groups.iter().filter(|group| group.sums.unpriced_runs > 0);
    let unpriced: Vec<_> = unpriced.filter_map(|group| group.key()).collect();
    if !unpriced.is_empty() {
        let text =
            format!("No price, so not in the cost: {}. `prices update` fetches newer prices.", unpriced.join(", "));
        screen.paragraph(WARNING, 0, &text);
    }
    if by_model.total.unknown_runs > 0 {
        let runs = Count::new(by_model.total.unknown_runs).of("run");
        screen.paragraph(WARNING, 0, &format!("Not in the cost: {runs} that reported no usage."));
    }
}
