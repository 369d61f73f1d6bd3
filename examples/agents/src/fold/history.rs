//! Making finished turns of what a fold has collected from the events of one session.
//!
//! Work is *new* unless it is from before the watched run, and a *copy* if a fork has taken it over from its parent. A
//! session is *silent* if no more lines are expected.

use loupe_runs::{
    record::{Extent, Lane},
    value::Cause,
};

use super::{
    Fold, Inheritance,
    billing::{self, Share},
    placement::TurnWork,
};
use crate::{Calls, Charge, History, Spend, Turn, TurnState, decoding::cause::interrupted, prices::Prices};

/// Whether a turn has ended, and how.
struct Outcome {
    has_ended: bool,
    failure: Option<Cause>,
}

impl Fold {
    /// The session's turns. Unless the session `is_silent`, its last turn may still be under way.
    pub(crate) fn history(&self, inheritance: &Inheritance<'_>, prices: &Prices, is_silent: bool) -> History {
        let mut history = History { not_turns: self.not_turns.clone(), ..History::default() };
        let turns = self.place_work(&mut history);
        let mut accounts: Vec<_> = turns.iter().map(TurnWork::account).collect();
        billing::share_out(&self.statements, inheritance.statements, &mut accounts, prices);

        let first_open_turn = self.first_open_turn();
        for (index, (work, account)) in turns.into_iter().zip(accounts).enumerate() {
            let is_over = index < first_open_turn;
            let is_command = work.draft.is_command;
            let outcome = self.outcome_of(&work, is_over, is_silent);
            let turn = self.finish_turn(work, account.share, outcome, inheritance);

            // A turn without a prompt is part of the turn before it, unless it is known only from a subagent.
            let is_continuation = turn.prompt.is_none() && index < self.drafts.len();
            if is_continuation
                && let Some(previous) = history.turns.last_mut()
                && previous.is_new == turn.is_new
            {
                previous.absorb(turn);
                continue;
            }

            // A command, or an ended turn with no prompt, is a turn only if it did something.
            let needs_work_to_count = is_command || (turn.prompt.is_none() && turn.has_ended);
            if !needs_work_to_count || self.has_work_or_error(&turn) {
                history.turns.push(turn);
            } else if is_over || is_silent {
                history.not_turns.push(turn.id);
            }
        }
        history
    }

    /// The index of the first turn that may still be under way. A turn is over once another has begun, or once its
    /// process has stated its totals.
    fn first_open_turn(&self) -> usize {
        let after_last_statement = self.statements.last().map_or(0, |statement| statement.turn_count);
        after_last_statement.max(self.drafts.len().saturating_sub(1))
    }

    /// Whether a turn spent anything, got an answer, or failed for another reason than an interrupt.
    fn has_work_or_error(&self, turn: &Turn) -> bool {
        let has_error = turn.failure.as_ref().is_some_and(|cause| *cause != interrupted(self.spec.name));
        !turn.spend.charges.is_empty() || turn.has_answer || has_error
    }

    fn outcome_of(&self, work: &TurnWork<'_>, is_over: bool, is_silent: bool) -> Outcome {
        match &work.draft.state {
            TurnState::Succeeded => Outcome { has_ended: true, failure: None },
            TurnState::Failed(cause) => Outcome { has_ended: true, failure: Some(cause.clone()) },
            TurnState::Answered => {
                let is_ended_by_pause = self.is_paused && !self.spec.marks_end_of_turn;
                Outcome { has_ended: is_over || is_silent || is_ended_by_pause, failure: None }
            }
            TurnState::Working if !is_over => Outcome { has_ended: false, failure: None },
            // A command that asks no model never gets an answer.
            TurnState::Working if work.draft.is_command && work.requests.is_empty() => {
                Outcome { has_ended: true, failure: None }
            }
            TurnState::Working => Outcome { has_ended: true, failure: Some(interrupted(self.spec.name)) },
        }
    }

    fn finish_turn(&self, work: TurnWork<'_>, share: Share, outcome: Outcome, inheritance: &Inheritance<'_>) -> Turn {
        let is_copy = work.is_copy();
        // Files that list every request are exact by themselves. Other agents need totals to confirm them.
        let is_fully_counted =
            if self.spec.lists_every_request { outcome.has_ended && work.has_all_requests() } else { share.is_exact };
        let is_exact = is_fully_counted && !is_copy && !work.draft.has_gap;
        let spend = Spend { charges: charges_of(&work, share), is_exact };

        let TurnWork { draft, requests, calls, lacks_work } = work;
        let extent = if is_copy {
            Extent::Copy
        } else if outcome.has_ended && !lacks_work && !draft.has_gap {
            Extent::Whole
        } else {
            Extent::Part
        };

        // A copy is named as its original is in the parent.
        let id = match inheritance.original_ids.get(draft.start.id.as_str()) {
            Some(&original_id) if is_copy => original_id.to_owned(),
            _ => draft.start.id,
        };
        let session = match &self.forked_from {
            Some(parent) if is_copy => parent.clone(),
            _ => self.session.clone(),
        };

        let main_requests = || requests.iter().map(|entry| &entry.request).filter(|request| request.lane == Lane::Main);
        let request_times = requests.iter().map(|entry| entry.request.at);
        let activity_times = [draft.start.at, draft.last_activity].into_iter().chain(request_times);
        Turn {
            id,
            session,
            started_at: draft.start.at,
            ended_at: draft.last_activity,
            has_ended: outcome.has_ended,
            prompt: draft.prompt,
            model: main_requests().next_back().map(|request| request.model.clone()).or(draft.model),
            failure: outcome.failure,
            spend,
            peak_context: main_requests().filter_map(|request| request.context).max(),
            calls: Calls::of_turn(calls, activity_times),
            folder: draft.start.folder,
            origin: draft.start.origin,
            branch: draft.start.branch,
            extent,
            is_new: draft.is_new && !is_copy,
            has_stated_failure: matches!(draft.state, TurnState::Failed(_)),
            has_answer: draft.has_answer,
            breaks_off: draft.state == TurnState::Working,
        }
    }
}

/// The charges of a turn: its new requests, each with its part of the stated cost, and any remainder of the totals.
fn charges_of(work: &TurnWork<'_>, share: Share) -> Vec<Charge> {
    let mut charges = Vec::new();
    // The share has a cost for each request that is no copy, in order.
    let mut costs = share.request_costs.into_iter();
    for entry in &work.requests {
        let shared_cost = if entry.request.is_copy { None } else { costs.next().flatten() };
        if entry.is_new {
            charges.push(Charge { cost: shared_cost.or(entry.request.cost), ..Charge::from(&entry.request) });
        }
    }
    charges.extend(share.remainder);
    charges
}

impl Turn {
    /// Adds the work of a later turn that has no prompt of its own.
    fn absorb(&mut self, mut later: Self) {
        self.ended_at = self.ended_at.max(later.ended_at);
        self.has_ended = later.has_ended;
        self.spend.is_exact &= later.spend.is_exact;
        self.spend.charges.append(&mut later.spend.charges);
        self.calls.append(later.calls);
        if self.extent == Extent::Whole && later.extent == Extent::Part {
            self.extent = Extent::Part;
        }
    }
}
