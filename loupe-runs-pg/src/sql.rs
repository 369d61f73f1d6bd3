//! The pieces of SQL that follow from the core's tables and indexes.
//!
//! Values travel as one array for each column, so a statement's text does not depend on the size of its batch, and it
//! is prepared once. Only the names that the core declares are written into a statement.

use std::borrow::Cow;

use loupe_runs::{
    store::{Column, Index, Key, Table, Value, ValueKind},
    value::Timestamp,
};
use sqlx::{
    Arguments, Decode, Encode, Postgres, QueryBuilder, Row, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgArguments, PgHasArrayType, PgRow, PgTypeInfo, PgValueRef, types::Oid},
};
use uuid::Uuid;

pub(crate) type Sql = QueryBuilder<Postgres>;

/// Values of one kind, as the array that is sent for them.
enum Array<'a> {
    Uuid(Vec<Option<Uuid>>),
    Integer(Vec<Option<i64>>),
    Time(Vec<Option<Time>>),
    Text(Vec<Option<&'a str>>),
}

impl<'a> Array<'a> {
    fn new(kind: ValueKind, values: impl Iterator<Item = Option<&'a Value>>) -> Self {
        match kind {
            ValueKind::Uuid => Self::Uuid(values.map(as_uuid).collect()),
            ValueKind::Integer => Self::Integer(values.map(as_integer).collect()),
            ValueKind::Time => Self::Time(values.map(as_time).collect()),
            ValueKind::Text => Self::Text(values.map(as_text).collect()),
        }
    }
}

fn as_uuid(value: Option<&Value>) -> Option<Uuid> {
    if let Value::Uuid(id) = value? { Some(*id) } else { None }
}

fn as_integer(value: Option<&Value>) -> Option<i64> {
    if let Value::Integer(number) = value? { Some(*number) } else { None }
}

fn as_time(value: Option<&Value>) -> Option<Time> {
    if let Value::Time(time) = value? { Some(Time(*time)) } else { None }
}

fn as_text(value: Option<&Value>) -> Option<&str> {
    if let Value::Text(text) = value? { Some(text) } else { None }
}

/// Binds an array of `kind`, followed by a comma.
pub(crate) fn push_array<'a>(sql: &mut Sql, kind: ValueKind, values: impl Iterator<Item = Option<&'a Value>>) {
    match Array::new(kind, values) {
        Array::Uuid(array) => sql.push_bind(array),
        Array::Integer(array) => sql.push_bind(array),
        Array::Time(array) => sql.push_bind(array),
        Array::Text(array) => sql.push_bind(array),
    };
    sql.push(", ");
}

/// Adds an array of `kind` to the arguments of a statement whose text is fixed.
pub(crate) fn add_array<'a>(
    arguments: &mut PgArguments,
    kind: ValueKind,
    values: impl Iterator<Item = Option<&'a Value>>,
) -> sqlx::Result<()> {
    match Array::new(kind, values) {
        Array::Uuid(array) => add_argument(arguments, array),
        Array::Integer(array) => add_argument(arguments, array),
        Array::Time(array) => add_argument(arguments, array),
        Array::Text(array) => add_argument(arguments, array),
    }
}

pub(crate) fn add_argument<'a>(
    arguments: &mut PgArguments,
    value: impl Encode<'a, Postgres> + Type<Postgres>,
) -> sqlx::Result<()> {
    arguments.add(value).map_err(sqlx::Error::Encode)
}

/// What `row` has in `columns`.
pub(crate) fn values(row: &PgRow, columns: &[Column]) -> sqlx::Result<Vec<Value>> {
    let value = |column: &Column| match column.kind() {
        ValueKind::Uuid => row.try_get(column.name()).map(Value::Uuid),
        ValueKind::Integer => row.try_get(column.name()).map(Value::Integer),
        ValueKind::Time => row.try_get(column.name()).map(|Time(time)| Value::Time(time)),
        ValueKind::Text => row.try_get(column.name()).map(Value::Text),
    };
    columns.iter().map(value).collect()
}

/// The SQLSTATE of an error that Postgres has sent, such as `40P01` for a deadlock.
pub(crate) fn state_of(error: &sqlx::Error) -> Option<Cow<'_, str>> {
    error.as_database_error()?.code()
}

/// The names of `columns`, each between `before` and `after`, with commas between them.
pub(crate) fn list(before: &str, columns: &[Column], after: &str) -> String {
    columns.iter().map(|column| [before, column.name(), after].concat()).collect::<Vec<_>>().join(", ")
}

/// The condition of a partial index, as the migrations state it. They say why it is what it is.
pub(crate) fn predicate(index: Index) -> String {
    let key = index.table().key();
    if index == key {
        return "true".to_owned();
    }
    let mut condition = String::new();
    for column in index.columns() {
        let may_be_null = *column != Column::SEQUENCE && !key.columns().contains(column);
        if may_be_null {
            condition += &format!("{} IS NOT NULL AND ", column.name());
        }
    }
    format!("{condition}sequence <> -{}", index.number())
}

/// A `FROM` clause with a row for each of `keys` that has a record: its `place`, and the `columns` of that record.
pub(crate) fn push_lookup(sql: &mut Sql, table: Table, keys: &[(i64, &Key)], columns: &str) {
    let key = table.key().columns();
    sql.push(" FROM unnest(");
    for (number, column) in key.iter().enumerate() {
        push_array(sql, column.kind(), keys.iter().map(|(_, key)| key.values().get(number)));
    }
    sql.push_bind(keys.iter().map(|&(place, _)| place).collect::<Vec<_>>());

    let names = list("", key, "");
    let wanted = list("wanted.", key, "");
    let table = table.name();
    // The limit keeps the planner from turning the subquery into a join, which might read the whole table.
    sql.push(format_args!(
        ") AS wanted ({names}, place), \
         LATERAL (SELECT {columns} FROM loupe_runs.{table} WHERE ({names}) = ({wanted}) LIMIT 1) AS found"
    ));
}

/// A `timestamptz`. sqlx has that type only with a date crate, whose feature would spread to the host.
pub(crate) struct Time(pub(crate) Timestamp);

const YEAR_2000_IN_UNIX_MILLIS: i64 = 946_684_800_000;

impl Type<Postgres> for Time {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1184))
    }
}

impl PgHasArrayType for Time {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1185))
    }
}

impl Encode<'_, Postgres> for Time {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Postgres>::encode((self.0.unix_millis() - YEAR_2000_IN_UNIX_MILLIS) * 1000, buffer)
    }
}

impl Decode<'_, Postgres> for Time {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        let micros: i64 = Decode::<Postgres>::decode(value)?;
        Ok(Self(Timestamp::from_unix_millis(micros / 1000 + YEAR_2000_IN_UNIX_MILLIS)))
    }
}
