//! The pieces of SQL that follow from the core's tables and indexes.
//!
//! Values travel as one array for each column, so a statement's text does not depend on the size of its batch, and it
//! is prepared once. Only the names that the core declares are written into a statement.

use std::collections::BTreeMap;

use loupe_runs::{
    store::{Column, Index, Key, Table, Value, ValueKind},
    value::Timestamp,
};
use sqlx::{
    Decode, Encode, Postgres, QueryBuilder, Row, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgHasArrayType, PgRow, PgTypeInfo, PgValueRef, types::Oid},
};

pub(crate) type Sql = QueryBuilder<Postgres>;

/// Binds an array of `kind`, followed by a comma.
pub(crate) fn push_array<'a>(sql: &mut Sql, kind: ValueKind, values: impl Iterator<Item = Option<&'a Value>>) {
    macro_rules! bind {
        ($variant:ident, $convert:expr) => {{
            let typed =
                values.map(|value| if let Some(Value::$variant(it)) = value { Some($convert(it)) } else { None });
            sql.push_bind(typed.collect::<Vec<_>>())
        }};
    }
    match kind {
        ValueKind::Uuid => bind!(Uuid, Clone::clone),
        ValueKind::Integer => bind!(Integer, Clone::clone),
        ValueKind::Time => bind!(Time, |time: &Timestamp| Time(*time)),
        ValueKind::Text => bind!(Text, String::as_str),
    }
    .push(", ");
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

/// The names of `columns`, each between `before` and `after`, with commas between them.
pub(crate) fn list(before: &str, columns: &[Column], after: &str) -> String {
    columns.iter().map(|column| [before, column.name(), after].concat()).collect::<Vec<_>>().join(", ")
}

/// The condition of a partial index, as the migrations state it. They say why it is what it is.
pub(crate) fn predicate(index: Index) -> String {
    let (table, number) = (index.table(), index.number());
    if index == table.key() {
        return "true".to_owned();
    }
    let nullable = |column: &&Column| **column != Column::SEQUENCE && !table.key().columns().contains(column);
    let present = index.columns().iter().filter(nullable).map(|column| format!("{} IS NOT NULL AND ", column.name()));
    format!("{}sequence <> -{number}", present.collect::<String>())
}

/// Keys by their table, each with its place among all of them.
pub(crate) fn by_table<'a>(keys: impl Iterator<Item = &'a Key>) -> BTreeMap<Table, Vec<(i64, &'a Key)>> {
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for (place, key) in (0..).zip(keys) {
        tables.entry(key.table()).or_default().push((place, key));
    }
    tables
}

/// A `FROM` clause with a row for each of `keys` that has a record: its `place`, and the `columns` of that record.
pub(crate) fn push_lookup(sql: &mut Sql, table: Table, keys: &[(i64, &Key)], columns: &str) {
    let key = table.key().columns();
    sql.push(" FROM unnest(");
    for (number, column) in key.iter().enumerate() {
        push_array(sql, column.kind(), keys.iter().map(|(_, key)| key.values().get(number)));
    }
    sql.push_bind(keys.iter().map(|&(place, _)| place).collect::<Vec<_>>());
    let (names, wanted, table) = (list("", key, ""), list("wanted.", key, ""), table.name());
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
