//! Giving each request and each tool call to its turn.
//!
//! The work of the main conversation has its turn from the start. That of a subagent is in another file, which may be
//! read first, so it is placed only here: by the turn that it names, or else by its time.

use std::sync::Arc;

use hashbrown::HashMap;
use loupe_runs::value::Timestamp;

use super::{
    Fold, RequestEntry,
    billing::{Account, Share},
    draft::Draft,
};
use crate::{Call, History, Request, TurnStart, TurnState};

/// A turn with all of its work, its subagents' included.
pub(super) struct TurnWork<'a> {
    pub(super) draft: Draft,
    pub(super) requests: Vec<&'a RequestEntry>,
    pub(super) calls: Vec<Arc<Call>>,
    /// Whether lines of the turn, or of one of its subagents, are missing or cut short.
    pub(super) lacks_work: bool,
}

impl Fold {
    /// Every turn with its work. The turns that are known only from subagents come after the others.
    ///
    /// It notes in `history` the files that turn out to be missing, and the ids that turn out to be no turns.
    pub(super) fn place_work(&self, history: &mut History) -> Vec<TurnWork<'_>> {
        let mut turns: Vec<_> = self.drafts.iter().cloned().map(TurnWork::new).collect();
        self.place_requests(&mut turns, history);
        self.place_calls(&mut turns);

        // A subagent's work is a turn of its own only in a session that has no other.
        if !self.drafts.is_empty() {
            history.not_turns.extend(self.subagents.fallback_turn_ids().map(str::to_owned));
        }
        // Only where turns are counted by totals could a missing subagent's work go to another turn.
        if !self.spec.lists_every_request {
            self.note_missing_subagents(&mut turns, history);
        }
        turns
    }

    /// The index of the turn that a request is part of, if the session has that turn.
    pub(super) fn turn_of_request(&self, entry: &RequestEntry) -> Option<usize> {
        entry.turn.or_else(|| self.turn_of_subagent_request(&entry.request))
    }

    /// The index of the turn that a subagent's request names. If it names none, its time decides.
    pub(super) fn turn_of_subagent_request(&self, request: &Request) -> Option<usize> {
        match &request.turn {
            Some(id) => self.turns_by_id.get(id).copied(),
            None => self.turn_at(request.at),
        }
    }

    /// The index of the turn that the tool call with the index `call` is part of.
    pub(super) fn turn_of_call(&self, call: usize) -> Option<usize> {
        self.turns_of_calls[call].or_else(|| self.turn_at(self.calls.as_found()[call].started_at))
    }

    /// The index of the turn that was under way at a moment, or else of the first turn.
    ///
    /// A command that asked no model starts no subagent, so it is chosen only if there is nothing else.
    pub(super) fn turn_at(&self, at: Timestamp) -> Option<usize> {
        let may_work = |draft: &Draft| !draft.is_command || draft.has_answer;
        let latest = self.drafts.iter().rposition(|draft| draft.start.at <= at && may_work(draft));
        latest.or_else(|| self.drafts.iter().position(may_work)).or_else(|| self.last_turn())
    }

    fn place_requests<'a>(&'a self, turns: &mut Vec<TurnWork<'a>>, history: &mut History) {
        // The indexes of the turns that are added here, by their ids.
        let mut added_turns = HashMap::new();
        let mut has_unplaced_request = false;

        for entry in &self.requests {
            let request = &entry.request;
            let index = if let Some(index) = self.turn_of_request(entry) {
                index
            } else if let Some(id) = self.id_of_unknown_turn(request) {
                *added_turns.entry(id).or_insert_with(|| {
                    turns.push(TurnWork::known_from_subagent(id, entry));
                    turns.len() - 1
                })
            } else {
                has_unplaced_request = true;
                continue;
            };

            let turn = &mut turns[index];
            turn.draft.note_activity(request.at);
            turn.requests.push(entry);
        }

        // The main file is missing, and only it has the ids of the turns that this work is part of.
        if has_unplaced_request {
            history.lacking_files += 1;
        }
    }

    /// The id for the turn of a subagent's request, where the main conversation does not have that turn.
    fn id_of_unknown_turn<'a>(&'a self, request: &'a Request) -> Option<&'a str> {
        match &request.turn {
            Some(id) => Some(id),
            None => self.subagents.fallback_turn_id(request.thread.as_deref()?),
        }
    }

    fn place_calls(&self, turns: &mut [TurnWork<'_>]) {
        for (index, call) in self.calls.as_found().iter().enumerate() {
            // If the main conversation has no turn, the first turn that is known from a subagent gets the call.
            let turn = self.turn_of_call(index).unwrap_or(0);
            if let Some(turn) = turns.get_mut(turn) {
                turn.calls.push(Arc::clone(call));
            }
        }
    }

    /// Marks each turn that started a subagent whose lines are missing or cut short.
    fn note_missing_subagents(&self, turns: &mut [TurnWork<'_>], history: &mut History) {
        for turn in turns.iter_mut() {
            // A turn that a fork has copied names the subagents of its parent.
            if turn.requests.iter().all(|entry| entry.request.is_copy) {
                continue;
            }
            for subagent in &turn.draft.subagents {
                if self.subagents.is_incomplete(subagent) {
                    turn.lacks_work = true;
                    history.lacking_files += 1;
                }
            }
        }

        for started_at in self.subagents.starts_of_incomplete_nested() {
            if let Some(index) = self.turn_at(started_at) {
                turns[index].lacks_work = true;
                history.lacking_files += 1;
            }
        }
    }
}

impl<'a> TurnWork<'a> {
    /// Whether a fork has copied the turn from its parent.
    pub(super) fn is_copy(&self) -> bool {
        self.draft.start.is_copy || self.requests.iter().any(|entry| entry.request.is_copy)
    }

    /// Whether nothing suggests that a paid request is missing from the turn's lines.
    pub(super) fn has_all_requests(&self) -> bool {
        let breaks_off = self.draft.state == TurnState::Working;
        let has_answer_without_request = self.draft.has_answer && self.requests.is_empty();
        !breaks_off
            && !has_answer_without_request
            && !self.draft.has_uncounted_request
            && !self.requests.iter().any(|entry| entry.request.is_inferred)
    }

    /// The turn as billing sees it, with no share of any totals yet.
    pub(super) fn account(&self) -> Account<'a> {
        let (copies, requests): (Vec<_>, Vec<_>) =
            self.requests.iter().map(|entry| &entry.request).partition(|request| request.is_copy);
        Account {
            started_at: self.draft.start.at,
            share: Share::none(requests.len()),
            requests,
            copies,
            has_compaction: self.draft.has_compaction,
            has_subagents: !self.draft.subagents.is_empty(),
            has_background_subagents: self.draft.subagents.iter().any(|subagent| !subagent.is_over),
            lacks_work: self.lacks_work,
        }
    }

    fn new(draft: Draft) -> Self {
        Self { draft, requests: Vec::new(), calls: Vec::new(), lacks_work: false }
    }

    /// The turn `id`, which is known only from a subagent's requests.
    fn known_from_subagent(id: &str, first: &RequestEntry) -> Self {
        let mut draft = Draft::new(TurnStart::new(id.to_owned(), first.request.at), first.is_new);
        draft.state = TurnState::Answered;
        // A turn that the request names is one of the main conversation, whose own lines are missing.
        Self { lacks_work: first.request.turn.is_some(), ..Self::new(draft) }
    }
}
