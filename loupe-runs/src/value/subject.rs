//! What a run is about.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CardNumber, InvalidValue, SessionId, Slug, SubjectId};

/// What a run is about: a card, which has a number, or something else, which has none.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Unchecked")]
pub struct Subject {
    #[serde(rename = "subjectType")]
    kind: Slug,
    #[serde(rename = "subjectId")]
    id: SubjectId,
    #[serde(rename = "cardNumber")]
    number: Option<CardNumber>,
}

impl Subject {
    /// The type of a [`card`](Self::card).
    const CARD: &str = "card";
    /// The type of a [`session`](Self::session).
    pub(crate) const SESSION: &str = "session";

    /// A card.
    pub fn card(id: SubjectId, number: CardNumber) -> Self {
        Self { kind: Slug::known(Self::CARD), id, number: Some(number) }
    }

    /// An agent's session, which is the subject of a prompt that was for no card or job.
    pub fn session(id: SessionId) -> Self {
        Self { kind: Slug::known(Self::SESSION), id: id.to_uuid().into(), number: None }
    }

    /// A subject of any type.
    ///
    /// # Errors
    /// A `card` has no number, or another subject has one.
    pub fn new(kind: Slug, id: SubjectId, number: Option<CardNumber>) -> Result<Self, InvalidValue> {
        let is_card = kind.as_str() == Self::CARD;
        if is_card && number.is_none() {
            return Err(InvalidValue::new("is required for a card"));
        }
        if !is_card && number.is_some() {
            return Err(InvalidValue::new("is only for a card"));
        }
        Ok(Self { kind, id, number })
    }

    /// The subject's type, such as `card`.
    pub fn kind(&self) -> &Slug {
        &self.kind
    }

    /// The subject's id.
    pub fn id(&self) -> SubjectId {
        self.id
    }

    /// The card's number; `None` for any other subject.
    pub fn card_number(&self) -> Option<CardNumber> {
        self.number
    }

    /// Whether the subject is a card.
    pub fn is_card(&self) -> bool {
        self.number.is_some()
    }

    pub(crate) fn is_session(&self) -> bool {
        self.kind.as_str() == Self::SESSION
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Unchecked {
    subject_type: Slug,
    subject_id: SubjectId,
    /// Required for a `card`, and refused for any other subject.
    card_number: Option<CardNumber>,
}

impl TryFrom<Unchecked> for Subject {
    type Error = InvalidValue;

    fn try_from(subject: Unchecked) -> Result<Self, InvalidValue> {
        Self::new(subject.subject_type, subject.subject_id, subject.card_number)
    }
}
