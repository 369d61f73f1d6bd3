//! Making a segment: from runs, and from the rows of other segments.

mod requests;

use std::{borrow::Cow, sync::Arc};

use uuid::Uuid;

use super::{
    Field, Flag, Part, Parts, Segment, block::BlockWriter, layout::Holds, number_of, search::searchable, sieve,
};
use crate::{
    engine::dating::DatedShare,
    record::{Facts, Run, TokenCounts, UsageSource},
    value::{Count, MicroUsd},
};

const LEAST_ROW_WEIGHT: usize = 1024;
const TOOL_WEIGHT: usize = 24;
const PAYMENT_WEIGHT: usize = 16;
/// Of a group or a stretch of requests.
const REQUESTS_WEIGHT: usize = 32;

/// A segment that grows by a run at a time, in the order of their sequences.
pub(crate) struct Draft<'a> {
    parts: Parts,
    numbers: [Vec<u64>; Field::COUNT],
    texts: [Vec<Cow<'a, [u8]>>; Field::COUNT],
    weight: usize,
}

impl<'a> Draft<'a> {
    /// It leaves out what is in none of `parts`.
    pub(crate) fn new(parts: Parts) -> Self {
        let (numbers, texts) = ([const { Vec::new() }; _], [const { Vec::new() }; _]);
        Self { parts: parts | Part::Runs, numbers, texts, weight: 0 }
    }

    pub(crate) fn rows(&self) -> usize {
        self.numbers[Field::Sequence as usize].len()
    }

    /// About how many bytes its rows take, where none counts for under a kilobyte.
    pub(crate) fn weight(&self) -> usize {
        self.weight
    }

    pub(crate) fn add_run(&mut self, sequence: i64, run: &Run) {
        let words = if self.parts.has(Part::Text) { searchable(run) } else { String::new() };
        self.weight += weigh(words.len(), run.tools.len());
        self.texts[Field::Words as usize].push(words.into_bytes().into());
        self.text(Field::Pool, run.detail.pool.as_deref());
        self.id(Field::Id, Some(run.id));
        self.id(Field::Key, run.detail.key);
        self.id(Field::Session, run.session);
        let live = [
            (Flag::Live, true),
            (Flag::CallsForAttention, run.calls_for_attention()),
            (Flag::HasTitle, run.detail.title.is_some()),
        ];
        self.add(sequence, &run.facts, bits(live));
    }

    pub(crate) fn add_swept(&mut self, sequence: i64, facts: &Facts) {
        self.weight += weigh(0, facts.tools.len());
        for field in [Field::Words, Field::Pool, Field::Id, Field::Key, Field::Session] {
            self.text(field, None);
        }
        self.add(sequence, facts, 0);
    }

    /// Adds a row of a segment that has all parts.
    pub(super) fn copy(&mut self, from: &'a Segment, row: usize) {
        let own_row = self.rows() as u64;
        for part in from.parts().without(Part::Sieve.into()).iter() {
            let first = part.fields()[0];
            let items = if first.holds() == Holds::Owner { from.items(first, row) } else { row..row + 1 };
            for &field in part.fields() {
                let (column, items) = (from.column(field), items.clone());
                match field.holds() {
                    Holds::Number => self.numbers[field as usize].extend(items.map(|item| column.get(item))),
                    Holds::Text => self.texts[field as usize].extend(items.map(|item| column.text(item).into())),
                    Holds::Owner => self.numbers[field as usize].extend(items.map(|_| own_row)),
                }
            }
        }
        self.weight += weight_of(from, row);
    }

    pub(crate) fn finish(mut self) -> Segment {
        if self.parts.has(Part::Sieve) {
            let texts = |field: Field| self.texts[field as usize].iter().map(AsRef::as_ref);
            let others = texts(Field::Key).chain(texts(Field::Session));
            self.numbers[Field::SieveBits as usize] = sieve::bits(texts(Field::Words), texts(Field::Id), others);
        }
        let mut segment = Segment::default();
        for part in self.parts.iter() {
            let mut block = BlockWriter::default();
            for &field in part.fields() {
                match field.holds() {
                    Holds::Text => block.texts(&self.texts[field as usize]),
                    Holds::Number | Holds::Owner => block.numbers(&self.numbers[field as usize]),
                }
            }
            segment.blocks[part as usize] = Some(Arc::new(block.finish()));
        }
        segment
    }

    fn add(&mut self, sequence: i64, run: &Facts, flags: u64) {
        let row = self.rows() as u64;
        let subject = &run.subject;
        self.number(Field::Sequence, sequence.cast_unsigned());
        self.number(Field::Flags, flags | flags_of(run));
        let dated = run.spent_at().unwrap_or(run.received_at);
        self.number(Field::Dated, number_of(dated));
        self.number(Field::Received, number_of(run.received_at));
        self.known(Field::Cost, run.cost().map(MicroUsd::get));
        self.known(Field::Duration, run.duration_ms().map(Count::get));
        self.number(Field::Ended, number_of(run.ended_at.unwrap_or(dated)));
        let shares = run.dated_shares();
        self.add_session(run);
        self.add_requests(row, run, &shares);
        self.add_shares(row, run, shares);

        self.id(Field::SubjectId, Some(subject.id()));
        self.text(Field::SubjectKind, Some(subject.kind()));
        self.number(Field::CardNumber, subject.card_number().map_or(0, |number| number.get().into()));
        self.text(Field::SubjectName, run.labels.get(subject.kind()).filter(|_| !subject.is_card()));

        for &field in Part::Names.fields() {
            match field {
                Field::Bridge => self.id(field, run.bridge),
                // It is no fact, so the caller has added it.
                Field::Pool => {}
                _ => self.bytes(field, field.name_in(run).unwrap_or_default()),
            }
        }

        self.bytes(Field::Member, &run.reporter.member_key());
        for (key, value) in run.labels.iter() {
            self.number(Field::LabelOf, row);
            self.texts[Field::Label as usize].push([key.as_bytes(), value.as_bytes()].join(&0).into());
        }
        for (tool, tally) in &run.tools {
            self.number(Field::ToolOf, row);
            self.text(Field::Tool, Some(tool));
            self.number(Field::Calls, tally.calls.get());
            self.number(Field::Errors, tally.errors.get());
            self.number(Field::ToolMs, tally.ms.get());
            self.known(Field::LongestMs, tally.longest_ms.map(Count::get));
        }
    }

    fn add_shares(&mut self, row: u64, run: &Facts, shares: Vec<DatedShare<'_>>) {
        let mut counted_cost = run.counted_cost();
        for DatedShare { model, rest, payments, .. } in shares {
            self.number(Field::ShareOf, row);
            self.text(Field::Model, Some(model));
            self.tokens(Field::SHARE_TOKENS, rest.tokens);
            self.known(Field::ShareCost, rest.cost.map(MicroUsd::get));

            self.weight += payments.len() * PAYMENT_WEIGHT;
            for (at, paid) in payments {
                let cost = paid.cost.unwrap_or_default();
                counted_cost = counted_cost.saturating_sub(cost);
                self.number(Field::PaymentOf, row);
                self.number(Field::PaidAt, number_of(at));
                self.text(Field::PaidModel, Some(model));
                self.tokens(Field::PAID_TOKENS, paid.tokens);
                self.number(Field::PaidCost, cost.get());
            }
        }
        self.number(Field::CountedCost, counted_cost.get());
    }

    fn tokens(&mut self, [input, output, cache_read, cache_write]: [Field; 4], tokens: TokenCounts) {
        self.number(input, tokens.input.get());
        self.number(output, tokens.output.get());
        self.number(cache_read, tokens.cache_read.get());
        self.number(cache_write, tokens.cache_write.get());
    }

    fn number(&mut self, field: Field, number: u64) {
        if self.parts.has(field.part()) {
            self.numbers[field as usize].push(number);
        }
    }

    fn known(&mut self, field: Field, number: Option<u64>) {
        self.number(field, number.map_or(0, |number| number + 1));
    }

    fn text(&mut self, field: Field, text: Option<&str>) {
        self.bytes(field, text.unwrap_or_default().as_bytes());
    }

    fn id(&mut self, field: Field, id: Option<impl Into<Uuid>>) {
        self.bytes(field, id.map(Into::into).as_ref().map_or(&[], |id| id.as_bytes()));
    }

    fn bytes(&mut self, field: Field, bytes: &[u8]) {
        if self.parts.has(field.part()) {
            self.texts[field as usize].push(bytes.to_vec().into());
        }
    }
}

/// What a row adds to the [weight](Draft::weight) of its segment.
pub(super) fn weight_of(segment: &Segment, row: usize) -> usize {
    let of_payments = segment.items(Field::PaymentOf, row).len() * PAYMENT_WEIGHT;
    let of_requests =
        (segment.items(Field::GroupOf, row).len() + segment.items(Field::StretchOf, row).len()) * REQUESTS_WEIGHT;
    weigh(segment.column(Field::Words).text(row).len(), segment.items(Field::ToolOf, row).len())
        + of_payments
        + of_requests
}

fn weigh(words: usize, tools: usize) -> usize {
    (words + tools * TOOL_WEIGHT).max(LEAST_ROW_WEIGHT)
}

fn flags_of(run: &Facts) -> u64 {
    bits([
        (Flag::Open, run.state.is_open()),
        (Flag::CountsAsSpend, run.spent_at().is_some()),
        (Flag::HasStarted, run.started_at.is_some()),
        (Flag::HasEnded, run.ended_at.is_some()),
        (Flag::HasUsage, run.usage.is_some()),
        (Flag::Estimated, run.usage.as_ref().is_some_and(|usage| usage.source() == UsageSource::Estimated)),
        (Flag::UnknownUsage, run.has_unknown_usage()),
        (Flag::Unpriced, run.usage.as_ref().is_some_and(|usage| usage.cost().is_none())),
        (Flag::Failed, run.has_ended_badly()),
        (Flag::HasSession, run.harness.session.is_some() || run.session.is_some()),
        (Flag::AwaitsPrices, run.awaits_prices()),
        (Flag::TakesOver, run.takes_over()),
        (Flag::SwitchedVariant, run.experiment.as_ref().is_some_and(|it| it.switched_from.is_some())),
    ])
}

fn bits<const N: usize>(flags: [(Flag, bool); N]) -> u64 {
    flags.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| flag.bit()).sum()
}
