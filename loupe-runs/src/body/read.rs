//! Reads typed values out of a JSON tree.
//!
//! A reader that meets a broken rule notes a violation, returns `None`, and lets its caller go on with the other
//! fields. So one answer lists every broken rule. To keep that so, read all fields first, and apply `?` to them last.

use std::{cell::RefCell, fmt, io, ops::RangeInclusive};

use super::{
    ReportError, Violations,
    json::{self, Json},
};
use crate::value::InvalidValue;

/// Parses `body`, and reads a value from it with `read`, which may return `None` only after noting a violation.
///
/// JSON that is not an object counts as `{}`.
pub(crate) fn read<T>(body: &[u8], read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<T, ReportError> {
    json::parse(body, |json| Ok(read_root(json, read)?))
}

/// Like [`read`], for a body that is read as it arrives.
pub(crate) fn read_stream<T>(
    body: &mut dyn io::Read,
    read: impl FnOnce(&Node<'_>) -> Option<T>,
) -> Result<T, ReportError> {
    json::parse_stream(body, |json| Ok(read_root(json, read)?))
}

/// A type that can be read from one JSON value.
pub(crate) trait Read: Sized {
    /// Returns the value, or `None` after noting a violation that says why not.
    fn read(node: &Node<'_>) -> Option<Self>;
}

/// A JSON value, with its path in the body and the list that its violations go to.
pub(crate) struct Node<'a> {
    pub(crate) json: &'a Json<'a>,
    path: Path<'a>,
    violations: &'a RefCell<Violations>,
}

impl<'a> Node<'a> {
    /// A field of this object, unless it is missing or `null`.
    pub(crate) fn field<'b>(&'b self, name: &'b str) -> Option<Node<'b>> {
        let json = self.json.field(name)?;
        Some(self.child(json, Path::Field(&self.path, name)))
    }

    /// A field of this object. A missing one is a violation.
    pub(crate) fn required_field<'b>(&'b self, name: &'b str) -> Option<Node<'b>> {
        match self.field(name) {
            Some(field) => Some(field),
            None => self.refuse_field(name, "is required"),
        }
    }

    /// The node of one entry of this map, whose key is data, such as a model's name.
    pub(crate) fn entry<'b>(&'b self, name: &'b str, json: &'b Json<'b>) -> Node<'b> {
        self.child(json, Path::Entry(&self.path, name))
    }

    /// Reads a field that may be missing.
    pub(crate) fn optional<T: Read>(&self, name: &str) -> Option<T> {
        T::read(&self.field(name)?)
    }

    /// Reads a field that must be there.
    pub(crate) fn required<T: Read>(&self, name: &str) -> Option<T> {
        T::read(&self.required_field(name)?)
    }

    /// Reads an optional field for which `""` counts as missing.
    pub(crate) fn unless_empty<T: Read>(&self, name: &str) -> Option<T> {
        let field = self.field(name)?;
        if field.json.as_str() == Some("") { None } else { T::read(&field) }
    }

    /// Reads an optional field for which white space alone counts as missing.
    pub(crate) fn unless_blank<T: Read>(&self, name: &str) -> Option<T> {
        let field = self.field(name)?;
        if field.is_blank() { None } else { T::read(&field) }
    }

    /// The text of a field. A field that is not a string counts as missing, and is no violation.
    pub(crate) fn text(&self, name: &str) -> Option<&'a str> {
        self.json.field(name)?.as_str()
    }

    /// This node's text. Anything but a string is a violation.
    pub(crate) fn string(&self) -> Option<&'a str> {
        match self.json.as_str() {
            Some(text) => Some(text),
            None => self.refuse("must be a string"),
        }
    }

    /// Parses this node's text.
    pub(crate) fn parse<T: std::str::FromStr<Err = InvalidValue>>(&self) -> Option<T> {
        self.ok_or_refuse(self.string()?.parse())
    }

    /// Whether this node is a string that has nothing but white space.
    pub(crate) fn is_blank(&self) -> bool {
        matches!(self.json.as_str(), Some(text) if text.trim().is_empty())
    }

    /// This node. Anything but an object is a violation.
    pub(crate) fn object(&self) -> Option<&Self> {
        if matches!(self.json, Json::Object(_)) { Some(self) } else { self.refuse("must be an object") }
    }

    /// The items of this list. Anything but a list whose length is in `length` is a violation.
    pub(crate) fn items(&self, length: RangeInclusive<usize>) -> Option<impl Iterator<Item = Node<'_>>> {
        match self.json.as_list() {
            Some(items) if length.contains(&items.len()) => {
                Some(items.iter().enumerate().map(|(index, json)| self.child(json, Path::Item(&self.path, index))))
            }
            _ => self.refuse(format_args!("must be a list of {} to {} items", length.start(), length.end())),
        }
    }

    /// Reads all [`items`](Self::items). An item that cannot be read is left out, after its violation is noted.
    pub(crate) fn list<T: Read>(&self, length: RangeInclusive<usize>) -> Option<Vec<T>> {
        Some(self.items(length)?.filter_map(|item| T::read(&item)).collect())
    }

    /// Reads a field that is a [`list`](Self::list), and that may be missing.
    pub(crate) fn optional_list<T: Read>(&self, name: &str, length: RangeInclusive<usize>) -> Option<Vec<T>> {
        self.field(name)?.list(length)
    }

    /// Reads a field that is a [`list`](Self::list), and that must be there.
    pub(crate) fn required_list<T: Read>(&self, name: &str, length: RangeInclusive<usize>) -> Option<Vec<T>> {
        self.required_field(name)?.list(length)
    }

    /// This node's number. Anything but an integer in `range` is a violation.
    pub(crate) fn integer_in(&self, range: RangeInclusive<i64>) -> Option<i64> {
        match self.json.as_i64() {
            Some(integer) if range.contains(&integer) => Some(integer),
            _ => self.refuse(format_args!("must be an integer from {} to {}", range.start(), range.end())),
        }
    }

    /// Reads a value that is dropped if it breaks a rule. The body is not refused for it.
    pub(crate) fn leniently<T>(&self, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Option<T> {
        self.on_its_own(read).ok()
    }

    /// Reads a value as if this node were the whole body. Its violations are returned, and not added to the body's.
    pub(crate) fn on_its_own<T>(&self, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<T, Violations> {
        read_root(self.json, read)
    }

    /// Returns a valid value. For an invalid one, it notes the broken rule as a violation at this node.
    pub(crate) fn ok_or_refuse<T>(&self, value: Result<T, InvalidValue>) -> Option<T> {
        match value {
            Ok(value) => Some(value),
            Err(rule) => self.refuse(rule),
        }
    }

    /// Notes that this node breaks `rule`, and returns `None` for its reader to pass on.
    pub(crate) fn refuse<T>(&self, rule: impl fmt::Display) -> Option<T> {
        self.violations.borrow_mut().add(self.path, rule);
        None
    }

    /// Notes that a field of this object breaks `rule`, and returns `None` for its reader to pass on.
    pub(crate) fn refuse_field<T>(&self, name: &str, rule: impl fmt::Display) -> Option<T> {
        self.add_violation(name, rule);
        None
    }

    /// Notes that a field of this object breaks `rule`.
    pub(crate) fn add_violation(&self, name: &str, rule: impl fmt::Display) {
        self.violations.borrow_mut().add(Path::Field(&self.path, name), rule);
    }

    /// Checks the rules between the top-level fields of the body. The fields must all have been read before.
    pub(crate) fn between_fields<T>(&self, check: impl FnOnce(&mut RulesBetweenFields<'_>) -> T) -> T {
        check(&mut RulesBetweenFields::new(&mut self.violations.borrow_mut()))
    }

    fn child<'b>(&'b self, json: &'b Json<'b>, path: Path<'b>) -> Node<'b> {
        Node { json, path, violations: self.violations }
    }
}

/// Notes the broken rules between fields. Such a rule is skipped if a field that it reads has broken its own rule.
pub(crate) struct RulesBetweenFields<'a> {
    violations: &'a mut Violations,
    /// How many of the violations, from the first, are of a field's own rule.
    own_rule_violations: usize,
}

impl<'a> RulesBetweenFields<'a> {
    pub(crate) fn new(violations: &'a mut Violations) -> Self {
        Self { own_rule_violations: violations.as_slice().len(), violations }
    }

    /// Notes a violation of `rule` if it `is_broken`. `fields` are those that the rule reads, and the first gets the
    /// violation.
    pub(crate) fn refuse_if<const N: usize>(&mut self, is_broken: bool, fields: [&str; N], rule: impl fmt::Display) {
        if is_broken && !self.has_any_broken_its_own_rule(&fields) {
            self.violations.add(fields[0], rule);
        }
    }

    fn has_any_broken_its_own_rule(&self, fields: &[&str]) -> bool {
        let violations = &self.violations.as_slice()[..self.own_rule_violations];
        violations.iter().any(|violation| fields.contains(&violation.property_path.as_str()))
    }
}

/// Reads a value with `json` as the root of all paths, and with a list of violations of its own.
fn read_root<T>(json: &Json<'_>, read: impl FnOnce(&Node<'_>) -> Option<T>) -> Result<T, Violations> {
    let violations = RefCell::default();
    let value = read(&Node { json, path: Path::Root, violations: &violations });
    violations.into_inner().into_result(value)
}

/// Where a value is in the body, as in `usage.models[opus].costUsd`. It becomes text only for a violation.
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
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
            Self::Entry(parent, name) => write!(f, "{parent}[{name}]"),
        }
    }
}
