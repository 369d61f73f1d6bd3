//! The row codec, for the fuzz targets. No other build has it.

use loupe_runs::{record::Record, store::StoreError};

use crate::format::{NewRow, Row};

/// Decodes `row` as the store does on reading it from the file.
pub fn decode(row: &[u8]) -> Result<Record, StoreError> {
    Ok(Row::parse(row)?.record()?)
}

/// Encodes `record` as the store does on writing it to the file.
pub fn encode(record: &Record) -> Result<Vec<u8>, StoreError> {
    Ok(NewRow::encode(record)?.with_version(1))
}
