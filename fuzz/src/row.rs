//! The rows of a redb file, which a failing disk can turn into anything.

use std::hint::black_box;

use loupe_runs::store::StoreErrorKind;
use loupe_runs_redb::fuzzing::{decode, encode};

/// A row is refused as corrupt, or is a record that can be indexed and written again.
pub fn redb_record(row: &[u8]) {
    let record = match decode(row) {
        Ok(record) => record,
        Err(error) => {
            assert_eq!(error.kind(), StoreErrorKind::Corrupt);
            return;
        }
    };

    // Bytes are compared, since a record with a NaN does not equal itself.
    let written = encode(&record).unwrap();
    assert_eq!(encode(&decode(&written).unwrap()).unwrap(), written);

    black_box(record.key());
    let any_sequence = 1;
    for index in record.table().indexes() {
        black_box(record.position(index, any_sequence));
    }
}
