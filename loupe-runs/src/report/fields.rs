//! Readers of the fields that several reports share.

use std::{fmt::Display, str::FromStr};

use uuid::Uuid;

use crate::{
    body::{Node, Read},
    value::{CardNumber, Subject, SubjectId},
};

/// Reads a name that must be that of one of the `allowed` values.
pub(super) fn read_one_of<T>(node: &Node<'_>, allowed: impl IntoIterator<Item = T> + Clone) -> Option<T>
where
    T: FromStr + Display + PartialEq,
{
    if let Some(name) = node.json.as_str()
        && let Ok(value) = name.parse::<T>()
        && allowed.clone().into_iter().any(|candidate| candidate == value)
    {
        return Some(value);
    }
    let names: Vec<_> = allowed.into_iter().map(|value| value.to_string()).collect();
    node.refuse(format_args!("must be one of {}", names.join(", ")))
}

/// Reads the three fields of `report` that name its subject.
pub(super) fn read_subject(report: &Node<'_>) -> Option<Subject> {
    let kind = report.required("subjectType");
    let id: Option<SubjectId> = report.required("subjectId");
    let number = match report.field("cardNumber") {
        Some(number) => Some(CardNumber::read(&number)?),
        None => None,
    };

    // The rule on the card's number does not read the id, so it is checked even if the id is broken.
    let id = id.unwrap_or(Uuid::nil().into());
    match Subject::new(kind?, id, number) {
        Ok(subject) => Some(subject),
        Err(rule) => report.refuse_field("cardNumber", rule),
    }
}
