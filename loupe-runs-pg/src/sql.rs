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
    Encode, Postgres, QueryBuilder, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, types::Oid},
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

/// The names of `columns`, each between `before` and `after`, with commas between them.
pub(crate) fn list(before: &str, columns: &[Column], after: &str) -> String {
    columns.iter().map(|column| [before, column.name(), after].concat()).collect::<Vec<_>>().join(", ")
}

/// The condition of a partial index, as the migrations state it. They say why it is what it is.
pub(crate) fn predicate(index: Index) -> String {
    let table = index.table();
    let Some(number) = table.indexes().position(|other| other == index).filter(|&number| number > 0) else {
        return "true".to_owned();
    };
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
        const YEAR_2000_IN_UNIX_MILLIS: i64 = 946_684_800_000;
        Encode::<Postgres>::encode((self.0.unix_millis() - YEAR_2000_IN_UNIX_MILLIS) * 1000, buffer)
    }
}
