//! Putting the [stretches](crate::record::Stretch) of each conversation in order, to find the rebuilds between them.

use std::time::Duration;

use hashbrown::HashMap;

use super::{
    figures::{Amount, Figures},
    ledger::{Item, Scope, items},
};
use crate::{
    engine::rebuild::Gap,
    record::{CacheUse, FindingKind},
    value::MicroUsd,
    view::{Column, Field, Flag, Segment},
};

/// Whether the runs of some stretches count in the question.
#[derive(Clone, Copy)]
pub(super) enum Membership<'a> {
    Counted(&'a Scope<'a>),
    Other,
}

#[derive(Default)]
pub(super) struct Stretches {
    all: Vec<Stretch>,
    /// A number for each model's name.
    models: HashMap<Vec<u8>, u32>,
}

/// Times are in milliseconds.
struct Stretch {
    /// The place of its session.
    session: u32,
    conversation: u64,
    /// The sequence of its run.
    run: i64,
    first_at: u64,
    first_seq: u32,
    first_model: u32,
    first_prompt: CacheUse,
    last_at: u64,
    last_model: u32,
    last_prompt: u64,
    /// Whether its first request is one that the question is about.
    counts: bool,
    is_swept: bool,
    reads_cache: bool,
    writes_for_an_hour: bool,
}

impl Stretches {
    pub(super) fn size(&self) -> usize {
        self.all.len() * size_of::<Stretch>()
    }

    /// Adds those of the runs that have a place, and the sequence of each such run to `runs`.
    pub(super) fn add(&mut self, segment: &Segment, places: &[Option<u32>], of: Membership<'_>, runs: &mut Vec<i64>) {
        let column = |field| segment.column(field);
        let [conversations, seqs, counted_at, starts, lengths] =
            [Field::Conversation, Field::FirstSeq, Field::FirstCounted, Field::FirstMillis, Field::LengthMillis]
                .map(column);
        let [inputs, reads, writes, input_surcharges, write_surcharges] = [
            Field::FirstInput,
            Field::FirstCacheRead,
            Field::FirstCacheWrite,
            Field::InputSurcharge,
            Field::WriteSurcharge,
        ]
        .map(column);
        let [first_models, last_models, last_prompts, reads_cache, for_an_hour] =
            [Field::FirstModel, Field::LastModel, Field::LastPrompt, Field::ReadsCache, Field::WritesForAnHour]
                .map(column);
        let [sequences, flags] = [Field::Sequence, Field::Flags].map(column);
        let first_numbers = self.numbers_of(first_models);
        let last_numbers = self.numbers_of(last_models);

        for Item { item, row, place } in items(segment, Field::StretchOf, places) {
            let run = sequences.get(row).cast_signed();
            if runs.last() != Some(&run) {
                runs.push(run);
            }
            self.all.push(Stretch {
                session: place,
                conversation: conversations.get(item),
                run,
                first_at: starts.get(item),
                first_seq: seqs.get(item) as u32,
                first_model: first_numbers.get(first_models.get(item) as usize).copied().unwrap_or_default(),
                first_prompt: CacheUse {
                    input: inputs.get(item),
                    read: reads.get(item),
                    written: writes.get(item),
                    input_surcharge: MicroUsd::new(input_surcharges.get(item)),
                    write_surcharge: MicroUsd::new(write_surcharges.get(item)),
                },
                last_at: starts.get(item).saturating_add(lengths.get(item)),
                last_model: last_numbers.get(last_models.get(item) as usize).copied().unwrap_or_default(),
                last_prompt: last_prompts.get(item),
                counts: match of {
                    Membership::Counted(scope) => scope.counts(counted_at.get(item), first_models.text(item)),
                    Membership::Other => false,
                },
                is_swept: !Flag::Live.is_in(flags.get(row)),
                reads_cache: reads_cache.get(item) > 0,
                writes_for_an_hour: for_an_hour.get(item) > 0,
            });
        }
    }

    /// See [`SessionLedger::link_stretches`](super::ledger::SessionLedger::link_stretches).
    pub(super) fn link(mut self, figures: &mut [Figures]) -> Vec<i64> {
        // Requests of the same millisecond go by their `seq`. Nothing here depends on the order in which runs arrived.
        self.all.sort_unstable_by_key(|it| (it.session, it.conversation, it.first_at, it.first_seq, it.last_prompt));
        let mut interleaved = Vec::new();
        for of_session in self.all.chunk_by(|a, b| a.session == b.session) {
            let figures = &mut figures[of_session[0].session as usize];
            if of_session.iter().any(|stretch| stretch.reads_cache) {
                for conversation in of_session.chunk_by(|a, b| a.conversation == b.conversation) {
                    link_conversation(conversation, figures, &mut interleaved);
                }
            } else {
                // A session that never reads a cache has none to rebuild.
                for &kind in FindingKind::ALL.iter().filter(|kind| kind.is_rebuild()) {
                    *figures.finding_mut(kind) = Amount::default();
                }
            }
        }
        interleaved.sort_unstable();
        interleaved.dedup();
        interleaved
    }

    /// The number of each model in a column, by its code there.
    fn numbers_of(&mut self, models: Column<'_>) -> Vec<u32> {
        let mut numbers = Vec::new();
        for name in models.entries() {
            let next = self.models.len() as u32;
            numbers.push(*self.models.entry_ref(name).or_insert(next));
        }
        numbers
    }
}

fn link_conversation(stretches: &[Stretch], figures: &mut Figures, interleaved: &mut Vec<i64>) {
    let has_long_cache = stretches.iter().any(|stretch| stretch.writes_for_an_hour);
    // Of the stretches so far, the one that ends last.
    let mut previous = &stretches[0];
    for stretch in &stretches[1..] {
        if stretch.first_at < previous.last_at {
            // Its predecessor is in the midst of the other, which keeps only its ends.
            interleaved.extend([previous, stretch].iter().filter(|it| !it.is_swept).map(|it| it.run));
        } else if stretch.counts
            && let Some(cost) = stretch.first_prompt.rebuild_cost(previous.last_prompt)
        {
            let gap = Gap {
                has_switched_model: stretch.first_model != previous.last_model,
                pause: Duration::from_millis(stretch.first_at - previous.last_at),
                has_long_cache,
            };
            figures.finding_mut(gap.cause()).add(cost, 1);
        }
        if stretch.last_at >= previous.last_at {
            previous = stretch;
        }
    }
}
