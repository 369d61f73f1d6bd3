//! What a search text finds.

use memchr::memmem::Finder;
use uuid::Uuid;

use super::{Field, Part, Parts, Segment, sieve::Sieve};
use crate::{
    record::Run,
    value::{CardNumber, folded, without_escapes, without_nul},
};

/// The fewest characters at an end of a run's id that name it.
const SHORTEST_ID_END: usize = 8;

/// The texts of a run that a search looks through, a line for each, so that no phrase runs from one into the next.
pub(super) fn searchable(run: &Run) -> String {
    let texts = [
        run.detail.title.as_deref(),
        run.work.kind.as_deref(),
        run.cause_kind.as_deref(),
        run.detail.cause_message.as_deref(),
        run.detail.outcome.failure_reason.as_deref(),
        Some(&run.detail.output),
    ];
    let mut lines = String::new();
    for text in texts.into_iter().flatten().chain(run.labels.iter().map(|(_, value)| value.as_str())) {
        push_comparable(&mut lines, &without_escapes(text));
        lines.push('\n');
    }
    lines
}

/// In one letter case, and with one space for any white space.
fn push_comparable(line: &mut String, text: &str) {
    for (place, word) in folded(text).split_whitespace().enumerate() {
        line.extend([if place > 0 { " " } else { "" }, word]);
    }
}

/// A search of a text that comes in pieces, such as a log.
pub(crate) struct TextSearch {
    unmet: Vec<Term>,
    /// The end of the last piece, in which a term may begin.
    overlap: String,
}

impl TextSearch {
    pub(crate) fn new(search: &str) -> Self {
        Self { unmet: Term::all_of(search), overlap: String::new() }
    }

    /// Whether the pieces so far hold each word and phrase.
    pub(crate) fn is_met(&self) -> bool {
        self.unmet.is_empty()
    }

    pub(crate) fn read(&mut self, piece: &str) {
        const OVERLAP_BYTES: usize = 1024;

        let text = std::mem::take(&mut self.overlap) + piece;
        let mut comparable = String::new();
        push_comparable(&mut comparable, &without_escapes(&text));
        self.unmet.retain(|term| term.text.find(comparable.as_bytes()).is_none());
        self.overlap = text[text.floor_char_boundary(text.len().saturating_sub(OVERLAP_BYTES))..].to_owned();
    }
}

/// A word or a quoted phrase of a search, read in each of the ways that it can match.
#[derive(Debug, Clone)]
pub(super) struct Term {
    text: Finder<'static>,
    card: Option<CardNumber>,
    /// A run's id, key or session.
    id: Option<Uuid>,
    /// Its first and last four bytes, where it may be the start or the end of a run's id.
    id_ends: Option<[[u8; 4]; 2]>,
}

impl Term {
    pub(super) fn all_of(search: &str) -> Vec<Self> {
        // Phones and word processors curl the quotes.
        let search = without_nul(search.replace(['“', '”', '„'], "\""));
        let pieces = search.split('"').zip([false, true].into_iter().cycle());
        let texts = pieces.flat_map(|(piece, is_quoted)| piece.split(move |c: char| c.is_whitespace() && !is_quoted));
        let mut terms: Vec<_> = texts.filter(|text| !text.trim().is_empty()).map(Self::new).collect();
        for place in 1..terms.len() {
            if terms[place - 1].text.needle() == b"card" {
                terms[place - 1].card = terms[place].card;
            }
        }
        terms
    }

    fn new(given: &str) -> Self {
        let mut text = String::new();
        push_comparable(&mut text, given);
        let number = text.strip_prefix("card ").unwrap_or(&text);
        let digits = text.replace('-', "");
        let four_bytes = |at: usize| Some(u32::from_str_radix(digits.get(at..at + 8)?, 16).ok()?.to_be_bytes());
        let is_hex = digits.len() >= SHORTEST_ID_END && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        Self {
            card: number.strip_prefix('#').unwrap_or(number).parse().ok(),
            id: Uuid::try_parse(&text).ok(),
            id_ends: is_hex.then(|| Some([four_bytes(0)?, four_bytes(digits.len() - 8)?])).flatten(),
            text: Finder::new(&text).into_owned(),
        }
    }

    /// The parts that it needs of every segment.
    pub(super) fn parts(&self) -> Parts {
        if self.card.is_some() { Part::Sieve | Part::Subjects } else { Part::Sieve.into() }
    }

    /// The further parts in which it may match; `None` where it matches no row.
    pub(super) fn further_parts(&self, segment: &Segment) -> Option<Parts> {
        let sieve = Sieve(segment.column(Field::SieveBits));
        let mut ids =
            self.id.iter().map(|id| id.as_bytes().as_slice()).chain(self.id_ends.iter().flatten().map(|end| &end[..]));
        let found =
            [(Part::Text, sieve.may_hold_text(self.text.needle())), (Part::Ids, ids.any(|id| sieve.may_hold_id(id)))];
        let parts = found.into_iter().filter(|&(_, may)| may).fold(Parts::NONE, |parts, (part, _)| parts | part);
        (parts != Parts::NONE || self.card.is_some()).then_some(parts)
    }

    /// A part that the segment lacks is one in which the term cannot match.
    pub(super) fn narrow(&self, segment: &Segment, rows: &mut Vec<usize>) {
        let words = segment.has(Part::Text.into()).then(|| segment.column(Field::Words));
        let card = self.card.map(|number| (segment.column(Field::CardNumber), u64::from(number.get())));
        let has_ids = segment.has(Part::Ids.into()) && (self.id.is_some() || self.id_ends.is_some());
        rows.retain(|&row| {
            card.is_some_and(|(cards, number)| cards.get(row) == number)
                || words.is_some_and(|words| self.text.find(words.text(row)).is_some())
                || has_ids && self.names(segment, row)
        });
    }

    fn names(&self, segment: &Segment, row: usize) -> bool {
        let id_in = |field| Uuid::from_slice(segment.column(field).text(row)).ok();
        let is_an_end = |id: Uuid| {
            let mut buffer = Uuid::encode_buffer();
            let text = id.hyphenated().encode_lower(&mut buffer).as_bytes();
            text.starts_with(self.text.needle()) || text.ends_with(self.text.needle())
        };
        self.id.is_some() && [Field::Id, Field::Key, Field::Session].map(id_in).contains(&self.id)
            || self.id_ends.is_some() && id_in(Field::Id).is_some_and(is_an_end)
    }
}
