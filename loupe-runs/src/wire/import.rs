//! The answer to an import.

use serde_json::{Value, json};

use crate::report::Imported;

impl Imported {
    /// As an item of the `runs` that `POST /api/projects/{handle}/imports` answers with.
    pub fn to_json(&self) -> Value {
        let (result, id) = match self {
            Self::Created(id) => ("created", id),
            Self::Revised(id) => ("revised", id),
            Self::Known(id) => ("known", id),
            Self::Covered(id) => ("covered", id),
            Self::Refused(violations) => return json!({ "result": "refused", "violations": violations }),
        };
        json!({ "result": result, "id": id })
    }
}
