//! Building a segment, from runs or from the rows of other segments.
//!
//! A *segment* holds runs in columns, which come in groups called *parts*. A run's *sequence* is its number in the
//! order of arrival. A run is *swept* once the retention sweep has left only its facts.

mod requests;

use std::{borrow::Cow, sync::Arc};

use uuid::Uuid;

use super::{
    Field, Flag, Part, Parts, Segment,
    block::BlockWriter,
    bloom::BloomFilterBuilder,
    encode_time,
    layout::{ColumnType, label_text},
    search::searchable_text,
};
use crate::{
    engine::dating::{DatedPayment, DatedShare},
    record::{Facts, Run, TokenCounts, UsageSource},
    value::{Count, MicroUsd},
};

// A weight is an estimate of bytes. It decides when a segment is full.
const MIN_ROW_WEIGHT: usize = 1024;
const TOOL_WEIGHT: usize = 24;
const PAYMENT_WEIGHT: usize = 16;
/// The weight of one group or one stretch of requests.
const REQUESTS_WEIGHT: usize = 32;

/// A segment that is being built. Runs must be added in the order of their sequences.
pub(crate) struct Draft<'a> {
    parts: Parts,
    /// The values of each column of numbers, indexed by [`Field`].
    numbers: [Vec<u64>; Field::COUNT],
    /// The values of each column of texts, indexed by [`Field`].
    texts: [Vec<Cow<'a, [u8]>>; Field::COUNT],
    weight: usize,
}

impl<'a> Draft<'a> {
    /// An empty draft of a segment that has only `parts`, and [`Part::Runs`].
    pub(crate) fn new(parts: Parts) -> Self {
        Self {
            parts: parts | Part::Runs,
            numbers: [const { Vec::new() }; _],
            texts: [const { Vec::new() }; _],
            weight: 0,
        }
    }

    /// About how many bytes its rows take. Each row counts for at least a kilobyte.
    pub(crate) fn weight(&self) -> usize {
        self.weight
    }

    /// Adds a run that is not swept.
    pub(crate) fn add_run(&mut self, sequence: i64, run: &Run) {
        let words = if self.parts.has(Part::Text) { searchable_text(run) } else { String::new() };
        self.weight += base_weight(words.len(), run.tools.len());
        self.texts[Field::Words as usize].push(words.into_bytes().into());
        self.push_text(Field::Pool, run.detail.pool.as_deref());
        self.push_id(Field::Id, Some(run.id));
        self.push_id(Field::Key, run.detail.key);
        self.push_id(Field::Session, run.session);

        let detail_flags = flag_bits([
            (Flag::Unswept, true),
            (Flag::CallsForAttention, run.calls_for_attention()),
            (Flag::HasTitle, run.detail.title.is_some()),
        ]);
        self.add_facts(sequence, &run.facts, detail_flags);
    }

    /// Adds a swept run, of which only the facts are left.
    pub(crate) fn add_swept(&mut self, sequence: i64, facts: &Facts) {
        let text_bytes = 0;
        self.weight += base_weight(text_bytes, facts.tools.len());
        for field in [Field::Words, Field::Pool, Field::Id, Field::Key, Field::Session] {
            self.push_text(field, None);
        }
        let detail_flags = 0;
        self.add_facts(sequence, facts, detail_flags);
    }

    /// Adds a row of `source`, which must have all parts.
    pub(super) fn copy_row(&mut self, source: &'a Segment, row: usize) {
        let new_row = self.next_row();
        // The sieve is the Bloom filter, which has no rows. `finish` builds it anew.
        for part in source.parts().without(Part::Sieve.into()).iter() {
            let first_field = part.fields()[0];
            // A list has any number of items for each run, and its first column says which row owns each.
            let is_list = first_field.column_type() == ColumnType::Owner;
            let items = if is_list { source.items(first_field, row) } else { row..row + 1 };
            for &field in part.fields() {
                let column = source.column(field);
                let items = items.clone();
                match field.column_type() {
                    ColumnType::Number => self.numbers[field as usize].extend(items.map(|item| column.get(item))),
                    ColumnType::Text => self.texts[field as usize].extend(items.map(|item| column.text(item).into())),
                    ColumnType::Owner => self.numbers[field as usize].extend(items.map(|_| new_row)),
                }
            }
        }
        self.weight += row_weight(source, row);
    }

    pub(crate) fn finish(mut self) -> Segment {
        if self.parts.has(Part::Sieve) {
            self.numbers[Field::SieveBits as usize] = self.build_bloom_filter();
        }

        let mut segment = Segment::default();
        for part in self.parts.iter() {
            let mut block = BlockWriter::default();
            for &field in part.fields() {
                match field.column_type() {
                    ColumnType::Text => block.push_texts(&self.texts[field as usize]),
                    ColumnType::Number | ColumnType::Owner => block.push_numbers(&self.numbers[field as usize]),
                }
            }
            segment.blocks[part as usize] = Some(Arc::new(block.finish()));
        }
        segment
    }

    fn next_row(&self) -> u64 {
        self.numbers[Field::Sequence as usize].len() as u64
    }

    fn build_bloom_filter(&self) -> Vec<u64> {
        let texts = |field: Field| self.texts[field as usize].iter();
        let mut filter = BloomFilterBuilder::new();
        for words in texts(Field::Words) {
            filter.insert_text(words);
        }
        for id in texts(Field::Id) {
            filter.insert_id_ends(id);
        }
        for id in texts(Field::Key).chain(texts(Field::Session)) {
            filter.insert_id(id);
        }
        filter.finish()
    }

    /// Fills the columns that the sweep does not empty. `detail_flags` are the flags that the facts do not tell.
    fn add_facts(&mut self, sequence: i64, run: &Facts, detail_flags: u64) {
        let row = self.next_row();
        let dated = run.spent_at().unwrap_or(run.received_at);
        self.push_number(Field::Sequence, sequence.cast_unsigned());
        self.push_number(Field::Flags, detail_flags | flags_of(run));
        self.push_number(Field::Dated, encode_time(dated));
        self.push_number(Field::Received, encode_time(run.received_at));
        self.push_number(Field::Ended, encode_time(run.ended_at.unwrap_or(dated)));
        self.push_optional(Field::Cost, run.cost().map(MicroUsd::get));
        self.push_optional(Field::Duration, run.duration_ms().map(Count::get));
        self.push_bytes(Field::Member, &run.reporter.member_key());

        let shares = run.dated_shares();
        self.add_session(run);
        self.add_requests(row, run, &shares);
        self.add_shares(row, run, shares);
        self.add_subject(run);
        self.add_names(run);
        self.add_labels(row, run);
        self.add_tools(row, run);
    }

    /// Adds what the run spent on each model: its share, which counts at the run's date, and its payments, which count
    /// at other times. It also adds the cost that budgets count at the date.
    fn add_shares(&mut self, row: u64, run: &Facts, shares: Vec<DatedShare<'_>>) {
        let mut counted_cost = run.counted_cost();
        for DatedShare { model, rest, payments, .. } in shares {
            self.push_number(Field::ShareOf, row);
            self.push_text(Field::Model, Some(model));
            self.push_tokens(Field::SHARE_TOKENS, rest.tokens);
            self.push_optional(Field::ShareCost, rest.cost.map(MicroUsd::get));

            self.weight += payments.len() * PAYMENT_WEIGHT;
            for DatedPayment { paid_at, spent } in payments {
                let cost = spent.cost.unwrap_or_default();
                counted_cost = counted_cost.saturating_sub(cost);
                self.push_number(Field::PaymentOf, row);
                self.push_number(Field::PaidAt, encode_time(paid_at));
                self.push_text(Field::PaidModel, Some(model));
                self.push_tokens(Field::PAID_TOKENS, spent.tokens);
                self.push_number(Field::PaidCost, cost.get());
            }
        }
        self.push_number(Field::CountedCost, counted_cost.get());
    }

    fn add_subject(&mut self, run: &Facts) {
        let subject = &run.subject;
        // A subject that is no card is named by the label that has its type as the key, such as `job`.
        let name = if subject.is_card() { None } else { run.labels.get(subject.kind()) };
        self.push_id(Field::SubjectId, Some(subject.id()));
        self.push_text(Field::SubjectKind, Some(subject.kind()));
        self.push_number(Field::CardNumber, subject.card_number().map_or(0, |number| number.get().into()));
        self.push_text(Field::SubjectName, name);
    }

    fn add_names(&mut self, run: &Facts) {
        for &field in Part::Names.fields() {
            match field {
                Field::Bridge => self.push_id(field, run.bridge),
                // The pool is not among the facts, so `add_run` and `add_swept` add it.
                Field::Pool => {}
                _ => self.push_bytes(field, field.name_in(run).unwrap_or_default()),
            }
        }
    }

    fn add_labels(&mut self, row: u64, run: &Facts) {
        for (key, value) in run.labels.iter() {
            self.push_number(Field::LabelOf, row);
            self.texts[Field::Label as usize].push(label_text(key, value).into());
        }
    }

    fn add_tools(&mut self, row: u64, run: &Facts) {
        for (tool, tally) in &run.tools {
            self.push_number(Field::ToolOf, row);
            self.push_text(Field::Tool, Some(tool));
            self.push_number(Field::Calls, tally.calls.get());
            self.push_number(Field::Errors, tally.errors.get());
            self.push_number(Field::ToolMs, tally.ms.get());
            self.push_optional(Field::LongestMs, tally.longest_ms.map(Count::get));
        }
    }

    fn push_tokens(&mut self, [input, output, cache_read, cache_write]: [Field; 4], tokens: TokenCounts) {
        self.push_number(input, tokens.input.get());
        self.push_number(output, tokens.output.get());
        self.push_number(cache_read, tokens.cache_read.get());
        self.push_number(cache_write, tokens.cache_write.get());
    }

    fn push_number(&mut self, field: Field, number: u64) {
        if self.parts.has(field.part()) {
            self.numbers[field as usize].push(number);
        }
    }

    /// Writes what [`Column::optional`](super::Column::optional) reads.
    fn push_optional(&mut self, field: Field, number: Option<u64>) {
        self.push_number(field, number.map_or(0, |number| number + 1));
    }

    fn push_text(&mut self, field: Field, text: Option<&str>) {
        self.push_bytes(field, text.unwrap_or_default().as_bytes());
    }

    fn push_id(&mut self, field: Field, id: Option<impl Into<Uuid>>) {
        match id {
            Some(id) => self.push_bytes(field, id.into().as_bytes()),
            None => self.push_bytes(field, &[]),
        }
    }

    fn push_bytes(&mut self, field: Field, bytes: &[u8]) {
        if self.parts.has(field.part()) {
            self.texts[field as usize].push(bytes.to_vec().into());
        }
    }
}

/// What a row adds to the [weight](Draft::weight) of its segment.
pub(super) fn row_weight(segment: &Segment, row: usize) -> usize {
    let count = |owner| segment.items(owner, row).len();
    let text_bytes = segment.column(Field::Words).text(row).len();
    base_weight(text_bytes, count(Field::ToolOf))
        + count(Field::PaymentOf) * PAYMENT_WEIGHT
        + (count(Field::GroupOf) + count(Field::StretchOf)) * REQUESTS_WEIGHT
}

/// The weight of a row without its payments and requests.
fn base_weight(text_bytes: usize, tools: usize) -> usize {
    (text_bytes + tools * TOOL_WEIGHT).max(MIN_ROW_WEIGHT)
}

fn flags_of(run: &Facts) -> u64 {
    flag_bits([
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
        (Flag::SwitchedVariant, run.experiment.as_ref().is_some_and(|assignment| assignment.switched_from.is_some())),
    ])
}

fn flag_bits<const N: usize>(flags: [(Flag, bool); N]) -> u64 {
    flags.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| flag.bit()).sum()
}
