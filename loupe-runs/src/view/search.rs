//! Text search: what is searched of a run, how a search is split into terms, and what each term matches.
//!
//! A *segment* holds runs in columns, which are read in groups called *parts*. The part `Sieve` is its Bloom filter.

use memchr::memmem::Finder;
use uuid::Uuid;

use super::{Field, Part, Parts, Segment, bloom::BloomFilter};
use crate::{
    record::Run,
    value::{CardNumber, case_folded, without_escapes, without_nul},
};

/// The fewest hex digits at either end of a run's id by which the run is found. They make four bytes.
const ID_END_DIGITS: usize = 8;

/// A search of a text that comes in pieces, such as a log.
pub(crate) struct TextSearch {
    missing_terms: Vec<Term>,
    /// The end of the last piece, in which a term may begin.
    overlap: String,
}

impl TextSearch {
    const OVERLAP_BYTES: usize = 1024;

    pub(crate) fn new(search: &str) -> Self {
        Self { missing_terms: Term::parse_all(search), overlap: String::new() }
    }

    /// Searches the next piece of the text.
    pub(crate) fn feed(&mut self, piece: &str) {
        let text = std::mem::take(&mut self.overlap) + piece;
        let mut normalized = String::new();
        push_normalized(&mut normalized, &without_escapes(&text));
        self.missing_terms.retain(|term| term.text.find(normalized.as_bytes()).is_none());

        let overlap_start = text.floor_char_boundary(text.len().saturating_sub(Self::OVERLAP_BYTES));
        self.overlap = text[overlap_start..].to_owned();
    }

    /// Whether the pieces so far hold every word and phrase of the search.
    pub(crate) fn has_found_all(&self) -> bool {
        self.missing_terms.is_empty()
    }
}

/// A word or a quoted phrase of a search, parsed in each of the ways in which it can match a run.
#[derive(Debug, Clone)]
pub(super) struct Term {
    text: Finder<'static>,
    /// The term as the number of a card.
    card: Option<CardNumber>,
    /// The term as a run's whole id, key or session.
    id: Option<Uuid>,
    /// The term's first and last four bytes, if it may be the start or the end of a run's id.
    id_ends: Option<[[u8; 4]; 2]>,
}

impl Term {
    /// Splits a search into its words and quoted phrases.
    pub(super) fn parse_all(search: &str) -> Vec<Self> {
        // Phones and word processors curl the quotes.
        let search = without_nul(search.replace(['“', '”', '„'], "\""));

        let mut terms = Vec::new();
        for (index, piece) in search.split('"').enumerate() {
            let is_quoted = index % 2 == 1;
            if !is_quoted {
                terms.extend(piece.split_whitespace().map(Self::new));
            } else if !piece.trim().is_empty() {
                terms.push(Self::new(piece));
            }
        }

        // Both words of `card 42` match the runs of that card.
        for index in 1..terms.len() {
            if terms[index - 1].text.needle() == b"card" {
                terms[index - 1].card = terms[index].card;
            }
        }
        terms
    }

    /// The parts that the term needs of every stored segment.
    pub(super) fn parts(&self) -> Parts {
        if self.card.is_some() { Part::Sieve | Part::Subjects } else { Part::Sieve.into() }
    }

    /// The further parts of `segment` in which the term may match, by the Bloom filter. `None` if it can match no row.
    pub(super) fn candidate_parts(&self, segment: &Segment) -> Option<Parts> {
        let filter = BloomFilter::of(segment);
        let may_be_id = self.id.is_some_and(|id| filter.may_contain_id(id.as_bytes()));
        let may_be_id_end = self.id_ends.iter().flatten().any(|end| filter.may_contain_id(end));

        let mut parts = Parts::NONE;
        if filter.may_contain_text(self.text.needle()) {
            parts |= Part::Text;
        }
        if may_be_id || may_be_id_end {
            parts |= Part::Ids;
        }
        if parts == Parts::NONE && self.card.is_none() { None } else { Some(parts) }
    }

    /// Keeps the rows that the term matches. A part that `segment` lacks is taken to hold no match.
    pub(super) fn retain_matching(&self, segment: &Segment, rows: &mut Vec<usize>) {
        let words = if segment.has(Part::Text.into()) { Some(segment.column(Field::Words)) } else { None };
        let card = self.card.map(|number| (segment.column(Field::CardNumber), u64::from(number.get())));
        let may_match_ids = segment.has(Part::Ids.into()) && (self.id.is_some() || self.id_ends.is_some());
        rows.retain(|&row| {
            if let Some((card_numbers, number)) = &card
                && card_numbers.get(row) == *number
            {
                return true;
            }
            if let Some(words) = &words
                && self.text.find(words.text(row)).is_some()
            {
                return true;
            }
            may_match_ids && self.matches_an_id(segment, row)
        });
    }

    fn new(word_or_phrase: &str) -> Self {
        let mut text = String::new();
        push_normalized(&mut text, word_or_phrase);
        let number = text.strip_prefix("card ").unwrap_or(&text);
        Self {
            card: number.strip_prefix('#').unwrap_or(number).parse().ok(),
            id: Uuid::try_parse(&text).ok(),
            id_ends: parse_id_ends(&text),
            text: Finder::new(&text).into_owned(),
        }
    }

    /// Whether the term is the run's id, key or session, or the start or the end of its id.
    fn matches_an_id(&self, segment: &Segment, row: usize) -> bool {
        let id_in = |field| Uuid::from_slice(segment.column(field).text(row)).ok();
        if self.id.is_some() && [Field::Id, Field::Key, Field::Session].map(id_in).contains(&self.id) {
            return true;
        }
        if self.id_ends.is_some()
            && let Some(id) = id_in(Field::Id)
        {
            let mut buffer = Uuid::encode_buffer();
            let text = id.hyphenated().encode_lower(&mut buffer).as_bytes();
            return text.starts_with(self.text.needle()) || text.ends_with(self.text.needle());
        }
        false
    }
}

/// The texts of a run that a search looks through. Each has a line of its own, so that no phrase spans two.
pub(super) fn searchable_text(run: &Run) -> String {
    let texts = [
        run.detail.title.as_deref(),
        run.work.kind.as_deref(),
        run.cause_kind.as_deref(),
        run.detail.cause_message.as_deref(),
        run.detail.outcome.failure_reason.as_deref(),
        Some(&run.detail.output),
    ];
    let label_values = run.labels.iter().map(|(_, value)| value.as_str());

    let mut lines = String::new();
    for text in texts.into_iter().flatten().chain(label_values) {
        push_normalized(&mut lines, &without_escapes(text));
        lines.push('\n');
    }
    lines
}

/// Appends `text` in the form that a search compares: case-folded, and with one space between words.
fn push_normalized(line: &mut String, text: &str) {
    for (index, word) in case_folded(text).split_whitespace().enumerate() {
        if index > 0 {
            line.push(' ');
        }
        line.push_str(word);
    }
}

/// The first and the last four bytes that `text` spells, if it is enough hex digits and nothing else but hyphens.
fn parse_id_ends(text: &str) -> Option<[[u8; 4]; 2]> {
    let digits = text.replace('-', "");
    if digits.len() < ID_END_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let first = u32::from_str_radix(&digits[..ID_END_DIGITS], 16).ok()?;
    let last = u32::from_str_radix(&digits[digits.len() - ID_END_DIGITS..], 16).ok()?;
    Some([first.to_be_bytes(), last.to_be_bytes()])
}
