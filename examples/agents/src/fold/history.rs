//! Finishing the turns of a fold.

use std::{collections::HashMap, sync::Arc};

use loupe_runs::{
    record::{Extent, Lane},
    value::Timestamp,
};

use super::{
    Draft, Filed, Fold, Inheritance,
    billing::{self, Account},
};
use crate::{Call, Calls, Charge, History, Spend, Turn, TurnStart, TurnState, cause::interrupted, prices::Prices};

/// A turn with all of its work.
struct Placed<'a> {
    draft: Draft,
    requests: Vec<&'a Filed>,
    calls: Vec<Arc<Call>>,
    /// The lines of one of its subagents are missing or cut short, or its own are.
    lacks_work: bool,
}

impl Fold {
    /// Unless the session `is_silent`, its last turn may still go on.
    pub(crate) fn history(&self, inheritance: &Inheritance<'_>, prices: &Prices, is_silent: bool) -> History {
        let mut history = History { not_turns: self.not_turns.clone(), ..History::default() };
        let placed = self.place_work(&mut history);
        let mut accounts: Vec<_> = placed.iter().map(Placed::account).collect();
        billing::share_out(&self.stated, inheritance.totals, &mut accounts, prices);

        // A turn is over once another has begun, or its process has stated its totals.
        let over_until = self.stated.last().map_or(0, |last| last.turns).max(self.drafts.len().saturating_sub(1));
        for (place, (placed, account)) in placed.into_iter().zip(accounts).enumerate() {
            let is_over = place < over_until;
            let (is_command, joins_the_last) = (placed.draft.is_command, place < self.drafts.len());
            let turn = self.finish(placed, account, inheritance, is_over, is_silent);
            let has_failed = turn.failure.as_ref().is_some_and(|cause| *cause != interrupted(self.spec.name));
            let is_idle = turn.spend.charges.is_empty() && !turn.has_answer && !has_failed;
            match history.turns.last_mut() {
                Some(last) if turn.prompt.is_none() && joins_the_last && last.is_new == turn.is_new => {
                    last.absorb(turn)
                }
                _ if is_idle && (is_command || turn.prompt.is_none()) && (turn.has_ended || is_command) => {
                    if is_over || is_silent {
                        history.not_turns.push(turn.id);
                    }
                }
                _ => history.turns.push(turn),
            }
        }
        history
    }

    /// Gives each request to its turn. The turns that only subagents tell of come after the others.
    fn place_work(&self, history: &mut History) -> Vec<Placed<'_>> {
        let new = |draft: Draft| Placed { draft, requests: Vec::new(), calls: Vec::new(), lacks_work: false };
        let mut placed: Vec<_> = self.drafts.iter().cloned().map(new).collect();
        let mut further_turns = HashMap::new();
        let mut has_unplaced_work = false;
        for filed in &self.requests {
            let request = &filed.request;
            let named = request.turn.as_ref();
            let known = match named {
                _ if filed.turn.is_some() => filed.turn,
                Some(id) => self.turns_by_id.get(id).copied(),
                None => self.turn_at(request.at),
            };
            let alone = self.subagents.alone.iter().find(|(thread, _)| Some(thread) == request.thread.as_ref());
            let place = match (known, named.or(alone.map(|(_, turn)| turn))) {
                (Some(place), _) => place,
                (None, Some(id)) => *further_turns.entry(id).or_insert_with(|| {
                    let mut draft = Draft::new(TurnStart::new(id.clone(), request.at), filed.is_new);
                    draft.state = TurnState::Answered;
                    placed.push(Placed { lacks_work: named.is_some(), ..new(draft) });
                    placed.len() - 1
                }),
                // Only the main file has the ids of the turns that this work is part of.
                (None, None) => {
                    has_unplaced_work = true;
                    continue;
                }
            };
            placed[place].draft.last_sign = placed[place].draft.last_sign.max(request.at);
            placed[place].requests.push(filed);
        }
        for (call, turn) in self.calls.as_found().iter().zip(&self.turns_of_calls) {
            let first_of_a_subagent = (!placed.is_empty()).then_some(0);
            if let Some(place) = turn.or_else(|| self.turn_at(call.started_at)).or(first_of_a_subagent) {
                placed[place].calls.push(call.clone());
            }
        }
        history.lacking_files += usize::from(has_unplaced_work);
        if !self.drafts.is_empty() {
            history.not_turns.extend(self.subagents.alone.iter().map(|(_, turn)| turn.clone()));
        }
        if !self.spec.lists_every_request {
            self.note_lacking_subagents(&mut placed, history);
        }
        placed
    }

    fn note_lacking_subagents(&self, placed: &mut [Placed<'_>], history: &mut History) {
        // A fork's copies name the subagents of its parent.
        for turn in placed.iter_mut().filter(|turn| turn.requests.iter().any(|filed| !filed.request.is_copy)) {
            let lacking = turn.draft.started.iter().filter(|started| self.subagents.lacks(started)).count();
            turn.lacks_work |= lacking > 0;
            history.lacking_files += lacking;
        }
        for place in self.subagents.lacking_nested().filter_map(|at| self.turn_at(at)) {
            placed[place].lacks_work = true;
            history.lacking_files += 1;
        }
    }

    /// The turn that was under way at a moment, else the first. A command that asked no model starts no subagent.
    pub(super) fn turn_at(&self, at: Timestamp) -> Option<usize> {
        let may_work = |draft: &Draft| !draft.is_command || draft.has_answer;
        let latest = self.drafts.iter().rposition(|draft| draft.start.at <= at && may_work(draft));
        latest.or_else(|| self.drafts.iter().position(may_work)).or_else(|| self.drafts.len().checked_sub(1))
    }

    fn finish(
        &self,
        placed: Placed<'_>,
        account: Account<'_>,
        inheritance: &Inheritance<'_>,
        is_over: bool,
        is_silent: bool,
    ) -> Turn {
        let Placed { draft, requests, calls, lacks_work } = placed;
        let is_copy = draft.start.is_copy || requests.iter().any(|filed| filed.request.is_copy);
        let (has_ended, failure) = match draft.state.clone() {
            TurnState::Succeeded => (true, None),
            TurnState::Failed(cause) => (true, Some(cause)),
            TurnState::Answered => (is_over || is_silent || (self.is_paused && !self.spec.marks_end_of_turn), None),
            TurnState::Working if draft.is_command && requests.is_empty() => (is_over, None),
            TurnState::Working => (is_over, is_over.then(|| interrupted(self.spec.name))),
        };

        let is_whole = if self.spec.lists_every_request {
            let has_its_end = has_ended && draft.state != TurnState::Working;
            let lacks_usage = draft.has_uncounted_request || (requests.is_empty() && draft.has_answer);
            has_its_end && !lacks_usage && !requests.iter().any(|filed| filed.request.is_inferred)
        } else {
            account.is_exact
        };
        let mut charges = Vec::new();
        let mut shares = account.shares.into_iter();
        for filed in &requests {
            let share = if filed.request.is_copy { None } else { shares.next().flatten() };
            if filed.is_new {
                charges.push(Charge { cost: share.or(filed.request.cost), ..Charge::from(&filed.request) });
            }
        }
        charges.extend(account.rest);

        let in_main = || requests.iter().map(|filed| &filed.request).filter(|request| request.lane == Lane::Main);
        let id = inheritance.ids.get(draft.start.id.as_str()).filter(|_| is_copy);
        let moments =
            [draft.start.at, draft.last_sign].into_iter().chain(requests.iter().map(|filed| filed.request.at));
        Turn {
            calls: Calls::of_turn(calls, moments),
            origin: draft.start.origin,
            id: id.map_or(draft.start.id, |id| (*id).to_owned()),
            session: self.forked_from.clone().filter(|_| is_copy).unwrap_or_else(|| self.session.clone()),
            started_at: draft.start.at,
            ended_at: draft.last_sign,
            has_ended,
            prompt: draft.prompt,
            model: in_main().next_back().map(|request| request.model.clone()).or(draft.model),
            failure,
            spend: Spend { charges, is_exact: is_whole && !is_copy && !draft.has_gap },
            peak_context: in_main().filter_map(|request| request.context).max(),
            folder: draft.start.folder,
            branch: draft.start.branch,
            extent: match is_copy {
                true => Extent::Copy,
                false if has_ended && !lacks_work && !draft.has_gap => Extent::Whole,
                false => Extent::Part,
            },
            is_new: draft.is_new && !is_copy,
            has_stated_failure: matches!(draft.state, TurnState::Failed(_)),
            has_answer: draft.has_answer,
            breaks_off: draft.state == TurnState::Working,
        }
    }
}

impl<'a> Placed<'a> {
    fn account(&self) -> Account<'a> {
        let (copies, own): (Vec<_>, Vec<_>) =
            self.requests.iter().map(|filed| &filed.request).partition(|request| request.is_copy);
        Account {
            started_at: self.draft.start.at,
            shares: vec![None; own.len()],
            requests: own,
            copies,
            has_compaction: self.draft.has_compaction,
            has_subagents: !self.draft.started.is_empty(),
            has_background_subagents: self.draft.started.iter().any(|started| !started.is_over),
            lacks_work: self.lacks_work,
            is_billed: false,
            is_exact: false,
            rest: Vec::new(),
        }
    }
}

impl Turn {
    /// Takes in the work of a later turn that no prompt began.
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
