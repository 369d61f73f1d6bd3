//! What several reports show.

use loupe_runs::{
    insight::{CostParts, Finding, LaneCosts, Session, Spend},
    value::{Count, Labels, MicroUsd},
};

use super::{
    at_least,
    screen::{Holds, PLAIN, STRONG, Screen, Table, WARNING, bar},
};

/// As much of a session's id as is shown. Any start that only one has will do.
const SHORT_ID: usize = 8;

/// The shortest start of each id, from eight characters on, that tells it from the others.
pub(super) fn short_ids<'a>(ids: &[&'a str]) -> Vec<&'a str> {
    let mut sorted = ids.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    let common = |pair: &[&str]| pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
    let length = sorted.windows(2).map(common).max().map_or(0, |common| common + 1).max(SHORT_ID);
    // Ids that begin with a time, as Codex's do, share eight characters with all others of the same minute.
    let begins_with_a_time = |id: &str| id.len() == 36 && id.as_bytes()[14] == b'7';
    ids.iter().map(|id| id.get(..if begins_with_a_time(id) { length.max(13) } else { length }).unwrap_or(id)).collect()
}

/// Sessions, each with its diagnosis under it.
pub(super) fn sessions(screen: &mut Screen, sessions: &[Session], has_head: bool) {
    let columns = [("SESSION", Holds::Key), ("COST", Holds::Number), ("TITLE", Holds::Text), ("WHERE", Holds::Text)];
    let mut table = if has_head { Table::new(columns) } else { Table::headless(&columns.map(|(_, holds)| holds)) };
    let ids = short_ids(&Vec::from_iter(sessions.iter().map(|session| session.id.as_str())));
    let has_people = sessions.iter().any(|session| session.labels.get("user") != sessions[0].labels.get("user"));
    for (session, id) in sessions.iter().zip(&ids) {
        let cost = at_least(session.cost, session.is_lower_bound());
        table.row([(*id).to_owned(), cost, session.title.clone(), whereabouts(&session.labels, has_people)]);
    }
    // The row has the cost that a diagnosis begins with.
    let why =
        sessions.iter().map(|session| session.diagnosis.split_once(": ").map_or(&*session.diagnosis, |(_, why)| why));
    screen.table_with_notes(table, 2, &Vec::from_iter(why));
}

pub(super) fn whereabouts(labels: &Labels, with_person: bool) -> String {
    let keys = if with_person { &["user", "repo", "branch"][..] } else { &["repo", "branch"] };
    Vec::from_iter(keys.iter().filter_map(|key| labels.get(key))).join(" · ")
}

pub(super) fn splits(screen: &mut Screen, parts: &CostParts, lanes: &LaneCosts) {
    for (heading, named) in [("By kind of token", parts.named()), ("By lane", lanes.named())] {
        let whole: MicroUsd = named.iter().map(|&(_, cost)| cost).sum();
        let mut table = Table::headless(&[Holds::Key, Holds::Number, Holds::Number, Holds::Bar]);
        for (name, cost) in named.into_iter().filter(|(_, cost)| cost.get() > 0) {
            let bar = bar(cost.get(), whole.get(), screen.width.saturating_sub(40).min(30));
            table.row([
                format!("{name:17}"),
                format!("{:>10}", cost.readable()),
                format!("{:>4}", cost.share_of(whole)),
                bar,
            ]);
        }
        if whole.get() > 0 {
            screen.heading(heading);
            screen.table(table);
        }
    }
}

/// A finding with its advice. `whole` is the cost that it is a part of.
pub(super) fn finding(screen: &mut Screen, finding: &Finding, whole: MicroUsd) {
    let amount = format!(": {}, {} of the cost", finding.cost.readable(), finding.cost.share_of(whole));
    screen.gap();
    screen.line(&[(STRONG, finding.kind.title()), (PLAIN, &amount)]);
    screen.paragraph(PLAIN, 2, &finding.advice);
}

/// Says what a total lacks. `by_model` is its spend by model.
pub(super) fn gaps(screen: &mut Screen, by_model: &Spend) {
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
