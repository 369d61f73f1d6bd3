//! The old forms of the parts that several records have.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Deserialize;

use crate::{
    record::{Assignment, Harness, ModelUsage, TokenCounts, Usage, UsageSource, Work},
    value::*,
};

#[derive(Deserialize)]
#[serde(try_from = "OldSubjectKeys")]
pub(super) struct OldSubject(pub(super) Subject);

#[derive(Deserialize)]
struct OldSubjectKeys {
    r#type: Slug,
    id: SubjectId,
    number: Option<CardNumber>,
}

impl TryFrom<OldSubjectKeys> for OldSubject {
    type Error = InvalidValue;

    fn try_from(old: OldSubjectKeys) -> Result<Self, InvalidValue> {
        Subject::new(old.r#type, old.id, old.number).map(Self)
    }
}

#[derive(Deserialize)]
pub(super) struct OldWork {
    subject: OldSubject,
    kind: Option<String>,
    request: Option<WorkRequestId>,
    rule: Option<RuleId>,
}

impl OldWork {
    /// The subject and the rest of the work, which are stored apart now.
    pub(super) fn split(self) -> (Subject, Work) {
        (self.subject.0, Work { kind: self.kind, request: self.request, rule: self.rule })
    }
}

#[derive(Default, Deserialize)]
pub(super) struct OldHarness {
    name: Option<Slug>,
    account: Option<HarnessAccount>,
    model: Option<ModelName>,
    session: Option<HarnessSessionId>,
}

impl From<OldHarness> for Harness {
    fn from(old: OldHarness) -> Self {
        Self { name: old.name, account: old.account, model: old.model, session: old.session, ..Self::default() }
    }
}

#[derive(Deserialize)]
pub(super) struct OldAssignment {
    name: ExperimentName,
    variant: VariantName,
    requested_model: Option<ModelName>,
    switched_from: Option<VariantName>,
}

impl From<OldAssignment> for Assignment {
    fn from(OldAssignment { name, variant, requested_model, switched_from }: OldAssignment) -> Self {
        Self { name, variant, requested_model, switched_from }
    }
}

/// A host could store more labels than the rule allows. Only the first ones by key are kept.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct OldLabels(BTreeMap<LabelKey, LabelValue>);

impl From<OldLabels> for Labels {
    fn from(old: OldLabels) -> Self {
        let mut labels = Self::new();
        labels.insert_what_fits(old.0);
        labels
    }
}

#[derive(Deserialize)]
#[serde(try_from = "OldUsageKeys")]
pub(super) struct OldUsage(pub(super) Usage);

#[derive(Deserialize)]
struct OldUsageKeys {
    source: UsageSource,
    models: BTreeMap<String, OldShare>,
}

#[derive(Deserialize)]
struct OldShare {
    tokens: OldTokens,
    cost: Option<MicroUsd>,
}

#[derive(Deserialize)]
struct OldTokens {
    input: Count,
    output: Count,
    cache_read: Count,
    cache_write: Count,
}

/// A host could store more models than the rule allows. The cheapest are then read as one, or as two where some of them
/// have no price, so that all tokens and all cost still count.
impl TryFrom<OldUsageKeys> for OldUsage {
    type Error = InvalidValue;

    fn try_from(old: OldUsageKeys) -> Result<Self, InvalidValue> {
        let mut models = Vec::from_iter(old.models);
        let mut kept_names = models.len();
        if models.len() > Usage::MAX_MODELS {
            models.sort_by_key(|(_, share)| Reverse(share.cost));
            // Two places stay free for the merged models, those with a price and those without.
            kept_names = Usage::MAX_MODELS - 2;
        }

        let mut usage = Usage::new(old.source);
        for (index, (name, share)) in models.iter().enumerate() {
            let name = if index < kept_names {
                name.as_str()
            } else if share.cost.is_some() {
                "(other models)"
            } else {
                "(other models, unpriced)"
            };
            let OldTokens { input, output, cache_read, cache_write } = share.tokens;
            let cost = share.cost.map(|cost| cost.min(MicroUsd::MAX_STATED));
            let spent = ModelUsage::new(TokenCounts { input, output, cache_read, cache_write }, cost);
            usage = usage.with_model(name, spent)?;
        }
        Ok(Self(usage))
    }
}
