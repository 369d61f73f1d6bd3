//! The last turns of a session, so that a follower's work for a new line does not grow with the session.
//!
//! A follower reads a session again and again as it grows. A *statement* is the running totals that an agent writes as
//! a process ends.

use loupe_runs::value::Timestamp;

use super::{CurrentTurn, Fold, RequestEntry, Statement};
use crate::{Event, Request};

impl Fold {
    /// Notes the first turn that `event` may change. It must be called before the event is recorded.
    pub(super) fn note_change(&mut self, current: CurrentTurn, event: &Event) {
        // All turns count as changed already.
        if self.first_changed_turn == 0 {
            return;
        }
        // `None` means that any turn may change.
        let changed_turn = match event {
            // A subagent's work that was read before this line may belong to the new turn.
            Event::TurnStart(start) => self.turn_at(start.at),
            Event::Request(request) => self.first_turn_changed_by(request, current),
            Event::ToolStart(_, call) if call.in_subagent => self.turn_at(call.started_at),
            Event::ToolRan { id, .. } | Event::ToolFailed(id) | Event::ToolEnd { id, .. } => {
                let Some(call) = self.calls.index_of(id) else { return };
                self.turn_of_call(call)
            }
            Event::SubagentSeen { thread, has_answered, .. } => {
                if self.subagents.has_answered(thread) == Some(*has_answered) {
                    return;
                }
                self.drafts.iter().rposition(|draft| draft.subagents.iter().any(|subagent| subagent.thread == *thread))
            }
            Event::SubagentAlone { .. } | Event::NotATurn(_) => return,
            Event::ForkOf(_) => None,
            // Until it had a prompt, the current turn was a part of the turn before it.
            Event::Prompt(_) | Event::Command(_) => current.0.and_then(|turn| turn.checked_sub(1)),
            _ => current.0,
        };
        self.first_changed_turn = self.first_changed_turn.min(changed_turn.unwrap_or(0));
    }

    /// A fold of the turns that have changed since the last call, and of the last turn in any case. Its history is the
    /// end of this fold's history. Returns `None` if the tail would be the whole session.
    pub(crate) fn take_tail(&mut self) -> Option<Self> {
        let first_changed_turn = std::mem::replace(&mut self.first_changed_turn, usize::MAX);
        let reported_not_turn_count = std::mem::replace(&mut self.reported_not_turn_count, self.not_turns.len());
        let first = self.start_of_tail(first_changed_turn.min(self.last_turn()?))?;
        let began_at = self.drafts[first].start.at;

        let mut tail = Self::new(self.spec, &self.session);
        tail.forked_from.clone_from(&self.forked_from);
        tail.is_paused = self.is_paused;
        tail.not_turns = self.not_turns[reported_not_turn_count..].to_vec();
        tail.subagents = self.subagents.clone();
        tail.subagents.forget_calls_before(began_at);
        tail.drafts = self.drafts[first..].to_vec();
        tail.turns_by_id =
            tail.drafts.iter().enumerate().map(|(index, draft)| (draft.start.id.clone(), index)).collect();
        tail.requests = self.requests_from(first, began_at);
        tail.statements = self.statements_from(first);
        self.copy_calls_from(first, began_at, &mut tail);
        Some(tail)
    }

    fn first_turn_changed_by(&self, request: &Request, current: CurrentTurn) -> Option<usize> {
        if let Some(&index) = self.requests_by_key.get(&request.key) {
            // A repeat may move the request from its present turn to the current one.
            let present_turn = self.turn_of_request(&self.requests[index])?;
            return Some(present_turn.min(current.0.unwrap_or(usize::MAX)));
        }
        if request.thread.is_some() { self.turn_of_subagent_request(request) } else { current.0 }
    }

    /// The last turn up to `latest` that does not depend on earlier turns: it has a prompt of its own, and shares no
    /// totals with them. Returns `None` if only the session's first turn qualifies.
    fn start_of_tail(&self, latest: usize) -> Option<usize> {
        let is_after_all_totals = |turn: usize| self.statements.last().is_none_or(|last| last.turn_count <= turn);
        let follows_totals =
            |turn: usize| self.statements.binary_search_by_key(&turn, |statement| statement.turn_count).is_ok();
        (1..=latest).rev().find(|&turn| {
            let draft = &self.drafts[turn];
            draft.prompt.is_some() && !draft.is_command && (is_after_all_totals(turn) || follows_totals(turn))
        })
    }

    /// The requests of the turns from `first` on, with their turns counted from there. That turn `began_at`.
    fn requests_from(&self, first: usize, began_at: Timestamp) -> Vec<RequestEntry> {
        let mut requests = Vec::new();
        for entry in &self.requests {
            let is_in_tail = match (entry.turn, &entry.request.turn) {
                (Some(turn), _) => turn >= first,
                (None, Some(id)) => self.turns_by_id.get(id).is_none_or(|&turn| turn >= first),
                (None, None) => entry.request.at >= began_at,
            };
            if is_in_tail {
                requests.push(RequestEntry { turn: entry.turn.map(|turn| turn - first), ..entry.clone() });
            }
        }
        requests
    }

    /// The statements after the turn `first` began, with their turns counted from there. The last statement before them
    /// comes first, as their baseline.
    fn statements_from(&self, first: usize) -> Vec<Statement> {
        let split = self.statements.partition_point(|statement| statement.turn_count <= first);
        let (earlier, later) = self.statements.split_at(split);

        let mut statements = Vec::new();
        if let Some(baseline) = earlier.last() {
            statements.push(Statement { turn_count: 0, lacks_turns: true, ..baseline.clone() });
        }
        for statement in later {
            statements.push(Statement { turn_count: statement.turn_count - first, ..statement.clone() });
        }
        statements
    }

    /// Adds the tool calls of the turns from `first` on to `tail`. That turn `began_at`.
    fn copy_calls_from(&self, first: usize, began_at: Timestamp, tail: &mut Self) {
        for (index, (call, &turn)) in self.calls.as_found().iter().zip(&self.turns_of_calls).enumerate() {
            let is_in_tail = match turn {
                Some(turn) => turn >= first,
                None => call.started_at >= began_at,
            };
            if is_in_tail {
                // A tail gets no further events, so any unique id will do.
                tail.calls.insert(index.to_string(), call.clone());
                tail.turns_of_calls.push(turn.map(|turn| turn - first));
            }
        }
    }
}
