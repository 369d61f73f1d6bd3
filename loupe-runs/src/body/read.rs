//! Reading typed values out of a JSON tree, noting each broken rule and going on.

use std::{cell::RefCell, fmt, io, ops::RangeInclusive};

use super::{
    ReportError, Violations,
    json::{self, Json},
};
use crate::value::*;

/// Reads `body` with `read`, which returns `None` only after noting a violation. JSON that is no object counts as `{}`.
pub(crate) fn read<T>(body: &[u8], read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<T, ReportError> {
    json::parse(body, |json| root(json, read))
}

/// The same for a body that is not held whole.
pub(crate) fn read_stream<T>(
    body: &mut dyn io::Read,
    read: impl FnOnce(&Node<'_>) -> Option<T>,
) -> Result<T, ReportError> {
    json::parse_stream(body, |json| root(json, read))
}

fn root<T>(json: &Json<'_>, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<T, ReportError> {
    let violations = RefCell::default();
    let report = read(&Node { json, path: Path::Root, violations: &violations });
    Ok(violations.into_inner().or(report)?)
}

/// A type that can be read from one JSON value.
pub(crate) trait Read: Sized {
    /// The value, or `None` after noting why not.
    fn read(node: &Node<'_>) -> Option<Self>;
}

/// A JSON value, and where in the body it stands.
pub(crate) struct Node<'a> {
    pub(crate) json: &'a Json<'a>,
    path: Path<'a>,
    violations: &'a RefCell<Violations>,
}

impl<'a> Node<'a> {
    pub(crate) fn field<'b>(&'b self, name: &'b str) -> Option<Node<'b>> {
        self.json.field(name).map(|json| self.child(json, Path::Field(&self.path, name)))
    }

    pub(crate) fn required_field<'b>(&'b self, name: &'b str) -> Option<Node<'b>> {
        self.field(name).or_else(|| self.refuse_field(name, "is required"))
    }

    /// The value under a name that is data, such as a model's.
    pub(crate) fn entry<'b>(&'b self, name: &'b str, json: &'b Json<'b>) -> Node<'b> {
        self.child(json, Path::Entry(&self.path, name))
    }

    pub(crate) fn optional<T: Read>(&self, name: &str) -> Option<T> {
        T::read(&self.field(name)?)
    }

    pub(crate) fn required<T: Read>(&self, name: &str) -> Option<T> {
        T::read(&self.required_field(name)?)
    }

    /// An optional field for which `""` counts as missing.
    pub(crate) fn unless_empty<T: Read>(&self, name: &str) -> Option<T> {
        T::read(&self.field(name).filter(|node| node.json.as_str() != Some(""))?)
    }

    /// An optional field for which white space alone counts as missing.
    pub(crate) fn unless_blank<T: Read>(&self, name: &str) -> Option<T> {
        T::read(&self.field(name).filter(|node| !node.is_blank())?)
    }

    /// A field that is left out, and not refused, where it is no string.
    pub(crate) fn text(&self, name: &str) -> Option<&'a str> {
        self.json.field(name)?.as_str()
    }

    /// This node's string, as the value that it spells.
    pub(crate) fn parse<T: std::str::FromStr<Err = InvalidValue>>(&self) -> Option<T> {
        match self.json.as_str() {
            Some(text) => self.accept(text.parse()),
            None => self.refuse("must be a string"),
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.json.as_str().is_some_and(|text| text.trim().is_empty())
    }

    /// This node, if it is an object.
    pub(crate) fn object(&self) -> Option<&Self> {
        if matches!(self.json, Json::Object(_)) { Some(self) } else { self.refuse("must be an object") }
    }

    /// The items of a list whose length is in `length`.
    pub(crate) fn items(&self, length: RangeInclusive<usize>) -> Option<impl Iterator<Item = Node<'_>>> {
        let Some(items) = self.json.as_list().filter(|items| length.contains(&items.len())) else {
            return self.refuse(format_args!("must be a list of {} to {} items", length.start(), length.end()));
        };
        Some(items.iter().enumerate().map(|(place, json)| self.child(json, Path::Item(&self.path, place))))
    }

    /// A list whose length is in `length`, without the items that broke a rule.
    pub(crate) fn list<T: Read>(&self, length: RangeInclusive<usize>) -> Option<Vec<T>> {
        Some(self.items(length)?.filter_map(|item| T::read(&item)).collect())
    }

    pub(crate) fn integer_in(&self, range: RangeInclusive<i64>) -> Option<i64> {
        let integer = self.json.as_i64().filter(|integer| range.contains(integer));
        integer.or_else(|| self.refuse(format_args!("must be an integer from {} to {}", range.start(), range.end())))
    }

    /// Reads a value that is dropped, and not refused, where it breaks a rule.
    pub(crate) fn leniently<T>(&self, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Option<T> {
        self.on_its_own(read).ok()
    }

    /// Reads a value as if it were the whole body, so that the rules which it breaks are its own.
    pub(crate) fn on_its_own<T>(&self, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<T, Violations> {
        let violations = RefCell::default();
        let value = read(&Node { json: self.json, path: Path::Root, violations: &violations });
        violations.into_inner().or(value)
    }

    pub(crate) fn accept<T>(&self, value: Result<T, InvalidValue>) -> Option<T> {
        value.map_or_else(|rule| self.refuse(rule), Some)
    }

    pub(crate) fn refuse<T>(&self, rule: impl fmt::Display) -> Option<T> {
        self.violations.borrow_mut().add(self.path, rule);
        None
    }

    pub(crate) fn refuse_field<T>(&self, name: &str, rule: impl fmt::Display) -> Option<T> {
        self.violations.borrow_mut().add(Path::Field(&self.path, name), rule);
        None
    }

    /// Checks rules between the fields of the body's top level.
    pub(crate) fn between_fields<T>(&self, check: impl FnOnce(&mut Between<'_>) -> T) -> T {
        check(&mut Between::new(&mut self.violations.borrow_mut()))
    }

    fn child<'b>(&'b self, json: &'b Json<'b>, path: Path<'b>) -> Node<'b> {
        Node { json, path, violations: self.violations }
    }
}

/// Notes the broken rules between fields. Such a rule is skipped when a field that it reads broke its own rule.
pub(crate) struct Between<'a> {
    violations: &'a mut Violations,
    own_rules: usize,
}

impl<'a> Between<'a> {
    pub(crate) fn new(violations: &'a mut Violations) -> Self {
        Self { own_rules: violations.as_slice().len(), violations }
    }

    /// Blames the first of `fields`, all of which the rule reads, where the rule is `broken`.
    pub(crate) fn refuse_if<const N: usize>(&mut self, broken: bool, fields: [&str; N], rule: impl fmt::Display) {
        let unreadable = &self.violations.as_slice()[..self.own_rules];
        if broken && !unreadable.iter().any(|violation| fields.contains(&violation.property_path.as_str())) {
            self.violations.add(fields[0], rule);
        }
    }
}

#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
    Entry(&'a Path<'a>, &'a str),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
            Self::Item(parent, place) => write!(f, "{parent}[{place}]"),
            Self::Entry(parent, name) => write!(f, "{parent}[{name}]"),
        }
    }
}

/// Implements [`Read`] for types that are parsed from a JSON string.
macro_rules! read_as_text {
    ($($type:ty),+) => {$(
        impl $crate::body::Read for $type {
            fn read(node: &$crate::body::Node<'_>) -> Option<Self> {
                node.parse()
            }
        }
    )+};
}

pub(crate) use read_as_text;

read_as_text!(BridgeId, ProjectId, RunKey, SessionId, SubjectId, WorkRequestId);
read_as_text!(HarnessAccount, ExperimentName, VariantName, HarnessSessionId, MetricKey, ModelName, RuleId, Slug);
read_as_text!(LabelValue, RequestId, ServiceName, LabelKey, ThreadId, TimeZone, UsageModel);
read_as_text!(CronLine, ResultStatus, Timestamp);
read_as_text!(AskId, BackgroundId, BridgeName, CliVersion, Output, Purpose, Reason, Signature, SkipReason, ToolName);

impl Read for ToolInput {
    fn read(node: &Node<'_>) -> Option<Self> {
        if let Json::Copied(shared) = node.json { node.accept(Self::shared(shared)) } else { node.parse() }
    }
}

macro_rules! read_number {
    ($($type:ty: $number:ident => $convert:ident),+) => {$(
        impl Read for $type {
            fn read(node: &Node<'_>) -> Option<Self> {
                node.accept(node.json.$number().ok_or(InvalidValue::new(Self::RULE)).and_then(Self::$convert))
            }
        }
    )+};
}

read_number!(
    CallSeq: as_i64 => try_from,
    CardNumber: as_i64 => try_from,
    RequestSeq: as_i64 => try_from,
    Count: as_i64 => try_from,
    ExitCode: as_i64 => try_from,
    Percent: as_f64 => try_from,
    MicroUsd: as_f64 => from_dollars
);

impl Read for bool {
    fn read(node: &Node<'_>) -> Option<Self> {
        if let Json::Bool(value) = node.json { Some(*value) } else { node.refuse("must be true or false") }
    }
}

impl Read for ResultReason {
    fn read(node: &Node<'_>) -> Option<Self> {
        Some(Slug::read(node)?.parse().unwrap_or(Self::Other))
    }
}

impl Read for ResultFields {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.accept(node.json.to_value().try_into())
    }
}
