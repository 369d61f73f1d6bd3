//! Cutting a batch into calls, so that its sets take effect as if one after the other.
//!
//! As a rule one call does. A new one begins where a set touches a key that the call writes, or the call grows large.

use hashbrown::HashSet;
use loupe_runs::store::Key;

use super::{
    EncodedSet, Outcome,
    call::{Answer, Call},
};

/// The size at which a call takes no more writes. It is copied twice on its way out, and a connection keeps its largest buffer for a while.
const CALL_BYTES: usize = 1 << 20;

pub(super) struct Batch<'a> {
    sets: &'a [EncodedSet],
    /// One for each set that has begun.
    outcomes: Vec<Outcome>,
    /// The writes of the last such set that no call has taken yet.
    writes_left: std::ops::Range<usize>,
    /// The keys that earlier calls have written.
    written: HashSet<&'a Key>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(sets: &'a [EncodedSet]) -> Self {
        Self { sets, outcomes: Vec::with_capacity(sets.len()), writes_left: 0..0, written: HashSet::new() }
    }

    pub(super) fn needs_another_call(&self) -> bool {
        self.outcomes.len() < self.sets.len() || !self.writes_left.is_empty()
    }

    /// The guards and writes that go next. The answer to the call must be [noted](Self::note) before the next.
    pub(super) fn next_call(&mut self) -> Call<'a> {
        let mut call = Call::default();
        let mut keys_of_call = HashSet::new();
        let mut bytes = 0;
        while bytes < CALL_BYTES {
            if let Some(place) = self.writes_left.next() {
                let number = self.outcomes.len() - 1;
                let write = &self.sets[number].writes[place];
                call.writes.push((number, write));
                keys_of_call.insert(&write.key);
                bytes += write.bytes();
                continue;
            }

            // All writes of the sets so far are taken, so the next set begins.
            let number = self.outcomes.len();
            let Some(set) = self.sets.get(number) else { break };
            if set.guards.iter().any(|guard| self.written.contains(&guard.key)) {
                self.outcomes.push(Outcome::Conflict);
                continue;
            }
            let mut keys = set.guards.iter().map(|guard| &guard.key).chain(set.writes.iter().map(|write| &write.key));
            if keys.any(|key| keys_of_call.contains(key)) {
                break;
            }
            call.guards.extend(set.guards.iter().map(|guard| (number, guard)));
            self.outcomes.push(Outcome::Applied { versions: Vec::with_capacity(set.writes.len()) });
            self.writes_left = 0..set.writes.len();
        }
        call
    }

    pub(super) fn note(&mut self, call: &Call<'a>, answer: Answer) {
        for number in answer.refused_sets {
            if let Some(outcome) = self.outcomes.get_mut(number as usize) {
                *outcome = Outcome::Conflict;
            }
        }
        if matches!(self.outcomes.last(), Some(Outcome::Conflict)) {
            self.writes_left = 0..0;
        }
        let is_last_call = !self.needs_another_call();
        for (&(number, write), version) in call.writes.iter().zip(answer.numbers) {
            if let Outcome::Applied { versions } = &mut self.outcomes[number] {
                versions.push(version);
                if !is_last_call {
                    self.written.insert(&write.key);
                }
            }
        }
    }

    pub(super) fn into_outcomes(self) -> Vec<Outcome> {
        self.outcomes
    }
}
