//! Putting the [stretches](crate::record::Stretch) of each conversation in order, to find the rebuilds of the cache
//! between them.
//!
//! A *conversation* is the main one of a session, or that of one subagent. A *stretch* is a part of it with no pause in
//! which a cache could expire. A request *rebuilds* the cache when it pays again for most of the prompt before it.

use std::time::Duration;

use hashbrown::HashMap;

use super::{
    figures::{Amount, Figures},
    scope::{Item, Scope, SessionIndex, SessionRows},
};
use crate::{
    engine::cache_rebuild::Gap,
    record::{CacheUse, FindingKind},
    value::MicroUsd,
    view::{Column, Field, Flag},
};

/// The stretches of all sessions of a ledger.
#[derive(Default)]
pub(super) struct Stretches {
    all: Vec<Stretch>,
    /// A number for each model's name. Unlike a code, it is the same for all segments.
    model_numbers: HashMap<Vec<u8>, u32>,
    /// The sequences of the counted runs that have stretches.
    counted_runs: Vec<i64>,
}

/// The two ends of a stretch of requests. Times are in milliseconds.
struct Stretch {
    session: SessionIndex,
    conversation: u64,
    /// The sequence of the stretch's run.
    run: i64,
    first_at: u64,
    first_seq: u32,
    first_model: u32,
    first_prompt: CacheUse,
    last_at: u64,
    last_model: u32,
    last_prompt: u64,
    /// Whether the first request is one that the question is about.
    is_in_scope: bool,
    is_swept: bool,
    reads_cache: bool,
    writes_for_an_hour: bool,
}

impl Stretches {
    /// About how many bytes of memory they take.
    pub(super) fn size(&self) -> usize {
        self.all.len() * size_of::<Stretch>()
    }

    pub(super) fn counted_runs(&self) -> &[i64] {
        &self.counted_runs
    }

    pub(super) fn sort_counted_runs(&mut self) {
        self.counted_runs.sort_unstable();
    }

    /// Adds the stretches of runs that the question keeps.
    pub(super) fn add_counted(&mut self, rows: &SessionRows<'_>, scope: &Scope<'_>) {
        self.add(rows, Some(scope));
    }

    /// Adds stretches that only serve as the predecessors of counted ones.
    pub(super) fn add_uncounted(&mut self, rows: &SessionRows<'_>) {
        self.add(rows, None);
    }

    /// Adds the rebuilds between stretches to the `figures` of their sessions, and returns the runs whose stretches
    /// overlap. See [`SessionLedger::link_stretches`](super::SessionLedger::link_stretches).
    pub(super) fn link(mut self, figures: &mut [Figures]) -> Vec<i64> {
        // Requests of the same millisecond go by their `seq`. Nothing here depends on the order in which runs arrived.
        self.all.sort_unstable_by_key(|stretch| {
            (stretch.session, stretch.conversation, stretch.first_at, stretch.first_seq, stretch.last_prompt)
        });

        let mut interleaved_runs = Vec::new();
        for of_session in self.all.chunk_by(|a, b| a.session == b.session) {
            let figures = &mut figures[of_session[0].session as usize];
            if of_session.iter().any(|stretch| stretch.reads_cache) {
                for conversation in of_session.chunk_by(|a, b| a.conversation == b.conversation) {
                    link_conversation(conversation, figures, &mut interleaved_runs);
                }
            } else {
                // A session that never reads a cache has none to rebuild.
                for &kind in FindingKind::ALL.iter().filter(|kind| kind.is_rebuild()) {
                    *figures.finding_mut(kind) = Amount::default();
                }
            }
        }
        interleaved_runs.sort_unstable();
        interleaved_runs.dedup();
        interleaved_runs
    }

    /// Adds the stretches of `rows`. `scope` is `None` if those runs are not counted.
    fn add(&mut self, rows: &SessionRows<'_>, scope: Option<&Scope<'_>>) {
        let column = |field| rows.segment.column(field);
        let sequences = column(Field::Sequence);
        let flags = column(Field::Flags);
        let conversations = column(Field::Conversation);
        let first_seqs = column(Field::FirstSeq);
        let counted_at = column(Field::FirstCounted);
        let starts = column(Field::FirstMillis);
        let lengths = column(Field::LengthMillis);
        let inputs = column(Field::FirstInput);
        let cache_reads = column(Field::FirstCacheRead);
        let cache_writes = column(Field::FirstCacheWrite);
        let input_surcharges = column(Field::InputSurcharge);
        let write_surcharges = column(Field::WriteSurcharge);
        let first_models = column(Field::FirstModel);
        let last_models = column(Field::LastModel);
        let last_prompts = column(Field::LastPrompt);
        let reads_cache = column(Field::ReadsCache);
        let writes_for_an_hour = column(Field::WritesForAnHour);
        let first_model_numbers = self.number_models(first_models);
        let last_model_numbers = self.number_models(last_models);

        for Item { item, row, session } in rows.items(Field::StretchOf) {
            let run = sequences.get(row).cast_signed();
            let mut is_in_scope = false;
            if let Some(scope) = scope {
                is_in_scope = scope.includes(counted_at.get(item), first_models.text(item));
                if self.counted_runs.last() != Some(&run) {
                    self.counted_runs.push(run);
                }
            }
            self.all.push(Stretch {
                session,
                conversation: conversations.get(item),
                run,
                first_at: starts.get(item),
                first_seq: first_seqs.get(item) as u32,
                first_model: first_model_numbers.get(first_models.get(item) as usize).copied().unwrap_or_default(),
                first_prompt: CacheUse {
                    input: inputs.get(item),
                    read: cache_reads.get(item),
                    written: cache_writes.get(item),
                    input_surcharge: MicroUsd::new(input_surcharges.get(item)),
                    write_surcharge: MicroUsd::new(write_surcharges.get(item)),
                },
                last_at: starts.get(item).saturating_add(lengths.get(item)),
                last_model: last_model_numbers.get(last_models.get(item) as usize).copied().unwrap_or_default(),
                last_prompt: last_prompts.get(item),
                is_in_scope,
                is_swept: !Flag::Unswept.is_in(flags.get(row)),
                reads_cache: reads_cache.get(item) > 0,
                writes_for_an_hour: writes_for_an_hour.get(item) > 0,
            });
        }
    }

    /// The number of each model in a column, indexed by its code there. A new model gets the next number.
    fn number_models(&mut self, models: Column<'_>) -> Vec<u32> {
        let mut numbers = Vec::new();
        for name in models.entries() {
            let next = self.model_numbers.len() as u32;
            numbers.push(*self.model_numbers.entry_ref(name).or_insert(next));
        }
        numbers
    }
}

/// Adds to `figures` each rebuild at the start of one of `stretches`, which are those of one conversation, in order.
fn link_conversation(stretches: &[Stretch], figures: &mut Figures, interleaved_runs: &mut Vec<i64>) {
    let has_long_cache = stretches.iter().any(|stretch| stretch.writes_for_an_hour);
    // Of the stretches so far, this is the one that ends last.
    let mut previous = &stretches[0];
    for stretch in &stretches[1..] {
        if stretch.first_at < previous.last_at {
            // The request before this stretch lies in the middle of the other one, of which only the ends are known.
            for overlapping in [previous, stretch] {
                // The retention sweep has deleted a swept run's requests, so they cannot be read again.
                if !overlapping.is_swept {
                    interleaved_runs.push(overlapping.run);
                }
            }
        } else if stretch.is_in_scope
            && let Some(cost) = stretch.first_prompt.rebuild_cost(previous.last_prompt)
        {
            let gap = Gap {
                has_switched_model: stretch.first_model != previous.last_model,
                pause: Duration::from_millis(stretch.first_at - previous.last_at),
                has_long_cache,
            };
            let requests = 1;
            figures.finding_mut(gap.cause()).add(cost, requests);
        }
        if stretch.last_at >= previous.last_at {
            previous = stretch;
        }
    }
}
