//! Sharing a session's totals out among its turns.
//!
//! A process writes totals as it ends, for all of its turns together. Each turn keeps the tokens of its own messages,
//! and gets its part of the stated cost. What has no message, such as a compaction, goes to [one turn](heir).

use loupe_runs::value::Timestamp;

use super::{
    format::Totals,
    spend::{Growth, Request, charge, growth},
    subagents::Launch,
};
use crate::agents::{Charge, Cost, Tokens, Turn};

#[derive(Default)]
pub(super) struct Billing {
    pub(super) entries: Vec<Entry>,
    pub(super) stated: Vec<Stated>,
}

pub(super) struct Entry {
    pub(super) turn: Turn,
    /// Those that no totals have been found for yet.
    pub(super) requests: Vec<Request>,
    /// Those that a fork has copied. Its parent's totals have them.
    pub(super) copies: Vec<Request>,
    pub(super) launches: Vec<Launch>,
    /// Whether the file of one of its subagents is missing, or cut short.
    pub(super) lacks_work: bool,
}

impl Entry {
    pub(super) fn new(turn: Turn) -> Self {
        Self { turn, requests: Vec::new(), copies: Vec::new(), launches: Vec::new(), lacks_work: false }
    }
}

/// Totals, and their place in the session.
pub(super) struct Stated {
    /// How many turns had begun.
    pub(super) turns: usize,
    /// The time of the last work before them.
    pub(super) at: Timestamp,
    pub(super) totals: Totals,
}

impl Billing {
    /// `inherited` are the totals of the session that this one is a fork of.
    pub(super) fn into_turns(mut self, inherited: Option<&[Stated]>) -> Vec<Turn> {
        let (nothing, mut last) = (Totals::default(), None::<&Stated>);
        for (nth, stated) in self.stated.iter().enumerate() {
            let (from, until, start) = (last.map_or(0, |it| it.turns), stated.turns, stated.totals.start_time.0);
            let goes_on = |before: &&Stated| before.totals.start_time.0 == start;
            let before = match (last.filter(goes_on), inherited, last_copy(&self.entries)) {
                (Some(last), ..) => Some(&last.totals),
                (None, Some(inherited), Some(copy)) if start.is_none_or(|start| start <= copy.unix_millis()) => {
                    let mut own = self.entries.iter().flat_map(|entry| &entry.requests);
                    let forked_at = own.next().map_or(copy, |first| first.at);
                    inherited.iter().filter(goes_on).rfind(|it| it.at <= forked_at).map(|it| &it.totals)
                }
                _ => Some(&nothing),
            };
            // Without a prompt in between, it is not known which of two totals a message belongs to.
            let has_sequel = self.stated.get(nth + 1).is_some_and(|next| next.turns == until);
            let is_billed = before.and_then(|before| growth(before, &stated.totals, None)).is_some_and(|grown| {
                let entries = &mut self.entries[..until];
                // The turns of a process that was killed come first, and are in no totals.
                let is_counted = |entry: &Entry| start.is_none_or(|start| start <= entry.turn.started_at.unix_millis());
                let first = from + entries[from..].iter().position(is_counted).unwrap_or(0);
                let latest = if has_sequel { first } else { until.saturating_sub(1).max(first) };
                let fitting = (first..=latest).find_map(|later| {
                    let rest = rest_of(&grown, &entries[later..])?;
                    (later == first || !is_in(&entries[first..later], &rest)).then_some((later, rest))
                });
                fitting.map(|(first, rest)| bill(entries, first, &grown, rest)).is_some()
            });
            if is_billed || !has_sequel {
                last = Some(stated);
            }
        }
        let ended = self.stated.last().map_or(0, |last| last.turns).max(self.entries.len().saturating_sub(1));
        let finish = |(place, Entry { mut turn, requests, copies, .. }): (usize, Entry)| {
            turn.spend.charges.extend(requests.iter().chain(&copies).map(charge));
            turn.spend.is_exact &= copies.is_empty();
            if place < ended && !std::mem::replace(&mut turn.has_ended, true) {
                turn.failure = Some(super::format::interrupted());
            }
            // Such as `/model`, which asks no model.
            let is_command = turn.prompt.as_ref().is_some_and(|prompt| prompt.starts_with('/')) && turn.model.is_none();
            if is_command && turn.failure == Some(super::format::interrupted()) {
                turn.failure = None;
            }
            (!is_command || turn.failure.is_some() || !turn.spend.charges.is_empty()).then_some(turn)
        };
        self.entries.into_iter().enumerate().filter_map(finish).collect()
    }
}

fn last_copy(entries: &[Entry]) -> Option<Timestamp> {
    entries.iter().rev().find_map(|entry| Some(entry.copies.last()?.at))
}

/// What is in the totals and in no message; `None` where the messages have more.
fn rest_of<'a>(grown: &Growth<'a>, entries: &[Entry]) -> Option<Growth<'a>> {
    let mut rest = grown.clone();
    for request in entries.iter().flat_map(|entry| &entry.requests) {
        let (tokens, _) = rest.get_mut(request.model.as_str())?;
        *tokens = tokens.checked_sub(request.tokens)?;
    }
    Some(rest)
}

/// Whether `rest` is so large that it is most likely the work of the turns that were left out, which would count twice.
fn is_in(left_out: &[Entry], rest: &Growth<'_>) -> bool {
    let left_out: f64 = left_out.iter().flat_map(|entry| &entry.requests).map(|it| weight(it.tokens)).sum();
    2.0 * rest.values().map(|&(tokens, _)| weight(tokens)).sum::<f64>() >= left_out
}

/// Turns the requests of the entries from `first` on into charges.
fn bill(entries: &mut [Entry], first: usize, grown: &Growth<'_>, rest: Growth<'_>) {
    let priced = |model: &str, tokens: Tokens, otherwise| {
        let share = |&(all, cost): &(Tokens, Option<f64>)| Some(cost? * weight(tokens) / weight(all).max(f64::EPSILON));
        Charge {
            model: model.to_owned(),
            tokens,
            cost: grown.get(model).and_then(share).map_or(otherwise, Cost::Stated),
        }
    };
    let heir = heir(&entries[first..]).map_or(entries.len().saturating_sub(1), |nth| first + nth);
    // A server keeps the most that it was ever told of a turn, so the heir must not get another turn's work.
    let has_others_work = entries.iter().take(heir).skip(first).any(|entry| entry.lacks_work);
    for Entry { turn, requests, lacks_work, .. } in &mut entries[first..] {
        turn.spend.charges.extend(requests.drain(..).map(|it| priced(&it.model, it.tokens, Cost::OfOneRequest)));
        turn.spend.is_exact = !(has_others_work && *lacks_work);
    }
    if let Some(Entry { turn, .. }) = entries.get_mut(heir).filter(|_| !has_others_work) {
        let rest = rest.into_iter().filter(|&(_, (tokens, _))| tokens != Tokens::default());
        turn.spend.charges.extend(rest.map(|(model, (tokens, _))| priced(model, tokens, Cost::OfSeveralRequests)));
    }
}

/// The place of the turn that gets what is in no message. It is the last in which a subagent may have worked, and else
/// the last that did work, so it is the same in a copy that lacks that subagent's file.
fn heir(entries: &[Entry]) -> Option<usize> {
    let mut at_work = entries.iter().enumerate().filter(|(_, entry)| !entry.requests.is_empty());
    let none_works_on = at_work.clone().flat_map(|(_, entry)| &entry.launches).all(Launch::is_over);
    let last_launch = at_work.clone().rfind(|(_, entry)| none_works_on && !entry.launches.is_empty());
    last_launch.or(at_work.next_back()).map(|(place, _)| place)
}

/// The prices of Anthropic's models stand in about these proportions.
fn weight(tokens: Tokens) -> f64 {
    let Tokens { input, output, cache_read, cache_write, cache_write_1h } = tokens;
    let parts = [(input, 1.0), (output, 5.0), (cache_read, 0.1), (cache_write, 1.25), (cache_write_1h, 2.0)];
    parts.into_iter().map(|(count, weight)| count as f64 * weight).sum()
}
