//! Which runs need a person: those that call for attention, unless a later run of their subject has taken over.
//!
//! A *call* is a run that has ended badly and is not dismissed. A run's *sequence* is its number in the order of
//! arrival.

use hashbrown::{HashMap, HashSet};

use super::{Field, Flag, Matches, Part, Parts};
use crate::value::{Slug, State};

/// A set of runs that call for attention, in which a later run can find those that it takes over from.
#[derive(Debug, Default)]
pub(crate) struct Attention {
    /// The key is the id of the subject.
    by_subject: HashMap<[u8; 16], Vec<SubjectCall>>,
}

/// A run that calls for attention.
#[derive(Debug, Clone, Copy)]
pub(crate) struct AttentionCall {
    pub(crate) sequence: i64,
    pub(crate) state: State,
}

/// A call with the type of its subject. Subjects of two types may have the same id.
#[derive(Debug)]
struct SubjectCall {
    call: AttentionCall,
    subject_kind: Slug,
}

impl Attention {
    /// The parts that its methods read.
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
                let call = AttentionCall { sequence: segment.sequence(row), state };
                self.by_subject.entry(subject).or_default().push(SubjectCall { call, subject_kind });
            }
        }
    }

    /// Adds to `taken_over` the sequence of each call that one of the matching runs takes over from.
    pub(crate) fn find_taken_over(&self, Matches { segment, rows }: &Matches, taken_over: &mut HashSet<i64>) {
        let subject_ids = segment.column(Field::SubjectId);
        let subject_kinds = segment.column(Field::SubjectKind);
        let flags = segment.column(Field::Flags);

        // A subject's latest run takes over from every call that its earlier runs do, so those are skipped.
        let mut seen_subjects = HashSet::new();
        for &row in rows.iter().rev() {
            if !Flag::TakesOver.is_in(flags.get(row)) {
                continue;
            }
            let Ok(id) = <&[u8; 16]>::try_from(subject_ids.text(row)) else { continue };
            let Some(calls) = self.by_subject.get(id) else { continue };
            let kind = subject_kinds.text(row);
            if !seen_subjects.insert((id, kind)) {
                continue;
            }
            for SubjectCall { call, subject_kind } in calls {
                if call.sequence < segment.sequence(row) && subject_kind.as_bytes() == kind {
                    taken_over.insert(call.sequence);
                }
            }
        }
    }

    /// Removes the calls that have one of `sequences`.
    pub(crate) fn remove(&mut self, sequences: &HashSet<i64>) {
        self.by_subject.retain(|_, calls| {
            calls.retain(|SubjectCall { call, .. }| !sequences.contains(&call.sequence));
            !calls.is_empty()
        });
        self.by_subject.shrink_to_fit();
    }

    /// All calls, in the order of their sequences.
    pub(crate) fn calls(&self) -> Vec<AttentionCall> {
        let mut calls: Vec<_> = self.by_subject.values().flatten().map(|SubjectCall { call, .. }| *call).collect();
        calls.sort_unstable_by_key(|call| call.sequence);
        calls
    }
}
