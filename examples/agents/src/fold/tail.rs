//! The last turns of a session, so that a follower's work for a new line does not grow with the session.

use super::{Filed, Fold, Place, Stated};
use crate::{Event, Request};

impl Fold {
    /// Notes the first turn that an event, which is about to be filed, may change.
    pub(super) fn note_change(&mut self, place: Place, event: &Event) {
        if self.changed_from == 0 {
            return;
        }
        let changed = match event {
            // A subagent's work that was read before this line may be of this turn.
            Event::TurnStart(start) => self.turn_at(start.at),
            Event::Request(request) => match self.requests_by_key.get(&request.key) {
                Some(&known) => self.turn_of(&self.requests[known]).min(place.0.or(Some(usize::MAX))),
                None if request.thread.is_some() => self.turn_of_subagents(request),
                None => place.0,
            },
            Event::ToolStart(_, call) if call.in_subagent => self.turn_at(call.started_at),
            Event::ToolRan { id, .. } | Event::ToolFailed(id) | Event::ToolEnd { id, .. } => {
                let Some(call) = self.calls.place_of(id) else { return };
                self.turn_of_call(call)
            }
            Event::SubagentSeen { thread, has_answered, .. } => {
                if !self.subagents.is_news(thread, *has_answered) {
                    return;
                }
                self.drafts.iter().rposition(|draft| draft.started.iter().any(|started| started.thread == *thread))
            }
            Event::SubagentAlone { .. } | Event::NotATurn(_) => return,
            Event::ForkOf(_) => None,
            // Until now it was a part of the turn before it.
            Event::Prompt(_) | Event::Command(_) => place.0.and_then(|turn| turn.checked_sub(1)),
            _ => place.0,
        };
        self.changed_from = self.changed_from.min(changed.unwrap_or(0));
    }

    /// A fold of the turns that have changed since this was last called, and of the last in any case. Its history is
    /// the end of this one's. `None` where that takes all turns.
    pub(crate) fn take_tail(&mut self) -> Option<Self> {
        let changed_from = std::mem::replace(&mut self.changed_from, usize::MAX);
        let told_not_turns = std::mem::replace(&mut self.told_not_turns, self.not_turns.len());
        let first = self.start_of_tail(changed_from.min(self.drafts.len().checked_sub(1)?))?;
        let in_tail = |turn: usize| turn.checked_sub(first);
        let began_at = self.drafts[first].start.at;

        let mut tail = Self::new(self.spec, &self.session);
        tail.forked_from.clone_from(&self.forked_from);
        tail.is_paused = self.is_paused;
        tail.not_turns = self.not_turns[told_not_turns..].to_vec();
        tail.subagents = self.subagents.clone();
        tail.subagents.forget_calls_before(began_at);
        tail.drafts = self.drafts[first..].to_vec();
        tail.turns_by_id = (tail.drafts.iter().map(|draft| draft.start.id.clone())).zip(0..).collect();
        for filed in &self.requests {
            let is_in_tail = match (filed.turn, &filed.request.turn) {
                (Some(turn), _) => turn >= first,
                (None, Some(id)) => self.turns_by_id.get(id).is_none_or(|&turn| turn >= first),
                (None, None) => filed.request.at >= began_at,
            };
            if is_in_tail {
                tail.requests.push(Filed { turn: filed.turn.and_then(in_tail), ..filed.clone() });
            }
        }
        for (nth, (call, turn)) in self.calls.as_found().iter().zip(&self.turns_of_calls).enumerate() {
            if turn.map_or_else(|| call.started_at >= began_at, |turn| turn >= first) {
                tail.calls.add(nth.to_string(), call.clone());
                tail.turns_of_calls.push(turn.and_then(in_tail));
            }
        }
        let later = self.stated.partition_point(|stated| stated.turns <= first);
        if let Some(before) = later.checked_sub(1) {
            tail.stated.push(Stated { turns: 0, lacks_turns: true, ..self.stated[before].clone() });
        }
        for stated in &self.stated[later..] {
            tail.stated.push(Stated { turns: stated.turns - first, ..stated.clone() });
        }
        Some(tail)
    }

    /// The latest turn up to `latest` that needs none before it: it has a prompt of its own, and shares no totals with
    /// an earlier one. `None` where only the first is such a one.
    fn start_of_tail(&self, latest: usize) -> Option<usize> {
        let is_after_all_totals = |turn: usize| self.stated.last().is_none_or(|last| last.turns <= turn);
        let follows_totals = |turn: usize| self.stated.binary_search_by_key(&turn, |stated| stated.turns).is_ok();
        (1..=latest).rev().find(|&turn| {
            let draft = &self.drafts[turn];
            draft.prompt.is_some() && !draft.is_command && (is_after_all_totals(turn) || follows_totals(turn))
        })
    }

    fn turn_of(&self, filed: &Filed) -> Option<usize> {
        filed.turn.or_else(|| self.turn_of_subagents(&filed.request))
    }

    fn turn_of_subagents(&self, request: &Request) -> Option<usize> {
        match &request.turn {
            Some(id) => self.turns_by_id.get(id).copied(),
            None => self.turn_at(request.at),
        }
    }

    fn turn_of_call(&self, call: usize) -> Option<usize> {
        self.turns_of_calls[call].or_else(|| self.turn_at(self.calls.as_found()[call].started_at))
    }
}
