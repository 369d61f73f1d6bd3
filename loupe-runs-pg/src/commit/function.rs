//! The function in the database that locks, checks and writes in one call.
//!
//! One plain statement could not do that: it would check the guards against a snapshot from before it had its locks.
//! The function knows no rule and no kind of record. Its text follows from the core's tables.
//!
//! Each guard and each write of a call is one *item*, with its values at the same place in each of the arrays `item_…`.
//! A *step* does one [`Action`] in one table, for a range of items.

use std::sync::LazyLock;

use loupe_runs::store::{Column, FORMAT, Table, ValueKind};

use crate::{
    sql::list,
    transaction::{BE_DURABLE, SETTINGS, TAKE_LOCKS, hash},
};

/// What a step does. All guards are checked before the first write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    Guard,
    Put,
    Delete,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) table: Table,
}

pub(crate) struct Function {
    /// It has a hash of the text, so replicas of different releases each find their own.
    pub(crate) name: String,
    /// The statements that create it.
    pub(crate) definition: String,
    /// The statement that calls it.
    pub(super) call: String,
    /// The columns of all tables. Each has a parameter, after the [`FIXED_PARAMETERS`].
    pub(super) columns: Vec<Column>,
    /// Sorted. A step's number is its place here.
    steps: Vec<Step>,
}

pub(crate) static FUNCTION: LazyLock<Function> = LazyLock::new(Function::new);

const FIXED_PARAMETERS: [&str; 11] = [
    "lock_ids bigint[]",
    "lock_is_exclusive boolean[]",
    "highest_restored bigint",
    "write_count integer",
    "step_numbers integer[]",
    "step_last_items integer[]",
    "item_set integer[]",
    "item_guarded_version bigint[]",
    "item_write integer[]",
    "item_restored_sequence bigint[]",
    "item_record text[]",
];

impl Function {
    fn new() -> Self {
        let mut columns: Vec<Column> = Table::ALL.iter().flat_map(|table| table.columns()).collect();
        columns.sort();
        columns.dedup();
        let mut steps = Vec::new();
        for action in [Action::Guard, Action::Put, Action::Delete] {
            steps.extend(Table::ALL.iter().map(|&table| Step { action, table }));
        }
        steps.sort();

        let mut parameters = FIXED_PARAMETERS.map(str::to_owned).to_vec();
        for column in &columns {
            parameters.push(format!("item_{} {}[]", column.name(), type_name(column.kind())));
        }
        let text = text(&parameters, &steps);
        let name = format!("commit_{:08x}", hash(text.as_bytes()).as_fields().0);
        // It runs with its caller's rights, so it gives nobody more than they have.
        let definition =
            format!("CREATE FUNCTION loupe_runs.{name} {text}; GRANT EXECUTE ON FUNCTION loupe_runs.{name} TO PUBLIC");
        let arguments: Vec<_> = (1..=parameters.len()).map(|number| format!("${number}")).collect();
        let call = format!(
            "SELECT newer_format, refused_sets, numbers, {BE_DURABLE} FROM loupe_runs.{name}({})",
            arguments.join(", ")
        );
        Self { name, definition, call, columns, steps }
    }

    pub(super) fn number_of(&self, step: Step) -> i32 {
        self.steps.partition_point(|earlier| *earlier < step) as i32
    }
}

/// All of the definition that follows the name. `refused_sets` stays null where the call has done nothing.
fn text(parameters: &[String], steps: &[Step]) -> String {
    let parameters = parameters.join(", ");
    let settings = SETTINGS.map(|setting| format!("SET {setting}")).join(" ");
    let run_step = branch(steps, 0);
    format!(
        "({parameters}, OUT newer_format integer, OUT refused_sets integer[], OUT numbers bigint[])
LANGUAGE plpgsql {settings} AS $$
DECLARE
    step integer;
    first_item integer;
    last_item integer := 0;
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN;
    END IF;
    PERFORM {TAKE_LOCKS} FROM unnest(lock_ids, lock_is_exclusive) AS locks (id, exclusive);
    IF highest_restored IS NOT NULL THEN
        PERFORM setval('loupe_runs.numbers', greatest(highest_restored, nextval('loupe_runs.numbers')));
    END IF;
    SELECT (SELECT version FROM loupe_runs.migrations WHERE version > {FORMAT} LIMIT 1),
        ARRAY(SELECT nextval('loupe_runs.numbers') FROM generate_series(1, write_count))
        INTO newer_format, numbers;
    IF newer_format IS NOT NULL THEN
        RETURN;
    END IF;
    refused_sets := '{{}}';
    FOR turn IN 1..cardinality(step_numbers) LOOP
        step := step_numbers[turn];
        first_item := last_item + 1;
        last_item := step_last_items[turn];
{run_step}
    END LOOP;
END $$"
    )
}

/// Picks among `steps`, whose numbers begin at `first`, by halving. Postgres sets up each condition that it meets anew
/// in each transaction, so a flat list of them would cost more than a small batch.
fn branch(steps: &[Step], first: usize) -> String {
    if let [step] = steps {
        return statement(*step);
    }
    let (lower, upper) = steps.split_at(steps.len() / 2);
    let middle = first + lower.len();
    format!("IF step < {middle} THEN\n{}\nELSE\n{}\nEND IF;", branch(lower, first), branch(upper, middle))
}

fn statement(Step { action, table }: Step) -> String {
    const ITEMS: &str = "generate_series(first_item, last_item) AS item";
    const IS_ACCEPTED: &str = "item_set[item] <> ALL (refused_sets)";

    let name = table.name();
    let key = table.key().columns();
    let key_names = list("", key, "");
    let of_the_item = format!("FROM loupe_runs.{name} WHERE ({key_names}) = ({})", list("item_", key, "[item]"));
    match action {
        Action::Guard => format!(
            "refused_sets := refused_sets || ARRAY(SELECT item_set[item] FROM {ITEMS} \
             WHERE item_guarded_version[item] IS DISTINCT FROM (SELECT version {of_the_item}));"
        ),
        // The keys are locked, so their rows stay where the lookup finds them.
        Action::Delete => format!(
            "DELETE FROM loupe_runs.{name} \
             WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid {of_the_item}) FROM {ITEMS} WHERE {IS_ACCEPTED}));"
        ),
        Action::Put => {
            let columns = table.columns();
            let mut changed = "version = excluded.version, record = excluded.record".to_owned();
            for column in &columns[key.len()..] {
                changed += &format!(", {0} = excluded.{0}", column.name());
            }
            format!(
                "INSERT INTO loupe_runs.{name} ({}, version, sequence, record) \
                 SELECT {}, numbers[item_write[item]], \
                 coalesce(item_restored_sequence[item], numbers[item_write[item]]), item_record[item]::json \
                 FROM {ITEMS} WHERE {IS_ACCEPTED} ON CONFLICT ({key_names}) DO UPDATE SET {changed};",
                list("", &columns, ""),
                list("item_", &columns, "[item]"),
            )
        }
    }
}

fn type_name(kind: ValueKind) -> &'static str {
    match kind {
        ValueKind::Uuid => "uuid",
        ValueKind::Integer => "bigint",
        ValueKind::Time => "timestamptz",
        ValueKind::Text => "text",
    }
}
