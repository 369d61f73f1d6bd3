//! The person that a run belongs to.
//!
//! A token *stamps* labels: it puts them on every run that it reports. A *person* is an account, together with the
//! `user` that its token stamps, if any.

use serde::{Deserialize, Serialize};

use crate::{
    Person,
    record::{Facts, is_default},
    value::{AccountId, LabelKey, LabelValue, Labels},
};

/// The person who reported a run first. The default is the project's owner, with a token that stamps nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reporter {
    /// The person's account, unless it owned the project. The owner's runs go with the project to a new owner.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) member: Option<AccountId>,
    /// The `user` that the person's token stamps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) user: Option<LabelValue>,
    /// The keys of the other labels that the token stamps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) stamped_keys: Vec<LabelKey>,
    /// Whether `user` was only taken from the run's label, since the formats before 3 did not store whether a token
    /// stamped it. The run then also belongs to the token that stamps no user, until either of the two sends a state
    /// report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_guess: bool,
}

impl Reporter {
    /// The likely reporter of a run with these labels that was stored before format 3.
    pub(crate) fn guessed_from(labels: &Labels) -> Self {
        let user = labels.user().cloned();
        Self { is_guess: user.is_some(), user, ..Self::default() }
    }

    /// The index key by which a member's runs are found: their account, then their user. The owner's key is empty.
    pub(crate) fn member_key(&self) -> Vec<u8> {
        let Some(member) = self.member else { return Vec::new() };
        let user = self.user.as_deref().unwrap_or_default();
        [member.to_uuid().as_bytes(), user.as_bytes()].concat()
    }
}

impl Facts {
    /// The account of the bridge that last reported the run.
    pub(crate) fn bridge_account(&self) -> AccountId {
        self.reporter.member.unwrap_or(self.owner)
    }

    /// The persons whose bridge may have reported the run, given the account that owns its project. There are two only
    /// for a [guess](Reporter::is_guess).
    pub(crate) fn possible_reporters(&self, owner: AccountId) -> Vec<Person> {
        let account = self.reporter.member.unwrap_or(owner);
        let mut persons = vec![Person { account, user: self.reporter.user.clone() }];
        if self.reporter.is_guess {
            persons.push(account.into());
        }
        persons
    }

    /// Whether the run belongs to `person`, given the account that owns its project.
    ///
    /// A run that the host has opened belongs to every person of its account, since any of their bridges may hold its
    /// transcript.
    pub(crate) fn belongs_to(&self, person: &Person, owner: AccountId) -> bool {
        let Reporter { member, user, is_guess, .. } = &self.reporter;
        let is_of_the_whole_account = self.bridge.is_none() && user.is_none();
        let is_same_user = *user == person.user || (*is_guess && person.user.is_none());
        member.unwrap_or(owner) == person.account && (is_same_user || is_of_the_whole_account)
    }
}
