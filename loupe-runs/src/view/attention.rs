//! Which runs need a person: those that call for it, and whose subject no later run has taken over.

use hashbrown::{HashMap, HashSet};

use super::{Field, Flag, Matches, Part, Parts};
use crate::value::{Slug, State};

/// The runs that call for attention, as far as the runs met so far leave them so.
#[derive(Debug, Default)]
pub(crate) struct Attention {
    by_subject: HashMap<[u8; 16], Vec<Call>>,
}

#[derive(Debug)]
struct Call {
    sequence: i64,
    state: State,
    subject_kind: Slug,
}

impl Attention {
    pub(crate) fn parts() -> Parts {
        Part::Subjects | Part::Names
    }

    /// Adds runs that [call for attention](Flag::CallsForAttention).
    pub(crate) fn add(&mut self, Matches { segment, rows }: &Matches) {
        for &row in rows {
            if let Ok(subject) = segment.column(Field::SubjectId).text(row).try_into()
                && let Some(state) = segment.parse(Field::State, row)
                && let Some(subject_kind) = segment.parse(Field::SubjectKind, row)
            {
                let call = Call { sequence: segment.sequence(row), state, subject_kind };
                self.by_subject.entry(subject).or_default().push(call);
            }
        }
    }

    /// Tells `answered` the sequence of each call that one of these runs takes over from.
    pub(crate) fn answered_by(&self, Matches { segment, rows }: &Matches, mut answered: impl FnMut(i64)) {
        let [ids, kinds, flags] = [Field::SubjectId, Field::SubjectKind, Field::Flags].map(|it| segment.column(it));
        // The latest run of a subject answers all that the earlier ones do, so only it looks through the subject's calls.
        let mut met = HashSet::new();
        for &row in rows.iter().rev().filter(|&&row| Flag::TakesOver.is_in(flags.get(row))) {
            let Ok(subject) = <&[u8; 16]>::try_from(ids.text(row)) else { continue };
            let Some(calls) = self.by_subject.get(subject) else { continue };
            if !met.insert((subject, kinds.text(row))) {
                continue;
            }
            for call in calls {
                if call.sequence < segment.sequence(row) && call.subject_kind.as_bytes() == kinds.text(row) {
                    answered(call.sequence);
                }
            }
        }
    }

    pub(crate) fn retain(&mut self, stays: impl Fn(i64) -> bool) {
        self.by_subject.retain(|_, calls| {
            calls.retain(|call| stays(call.sequence));
            !calls.is_empty()
        });
        self.by_subject.shrink_to_fit();
    }

    /// Each one's sequence and state, in order.
    pub(crate) fn calls(&self) -> Vec<(i64, State)> {
        let mut calls: Vec<_> = self.by_subject.values().flatten().map(|call| (call.sequence, call.state)).collect();
        calls.sort_unstable_by_key(|&(sequence, _)| sequence);
        calls
    }
}
