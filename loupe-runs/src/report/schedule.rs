//! The body that declares when a job is expected.

use crate::{
    body::{self, ReportError},
    record::Schedule,
    value::Count,
};

/// Likely misspellings, each with the key that was meant.
const MISTYPED_KEYS: [(&str, &str); 5] = [
    ("timezone", "timeZone"),
    ("time_zone", "timeZone"),
    ("tz", "timeZone"),
    ("late", "lateSeconds"),
    ("late_seconds", "lateSeconds"),
];

impl Schedule {
    /// Reads the body of `PUT /api/projects/{handle}/jobs/{name}`.
    ///
    /// # Errors
    /// The body is not JSON, or breaks rules. A likely misspelling of a key is a violation, since an ignored zone would
    /// have the job expected at another hour.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |body| {
            for (mistyped, meant) in MISTYPED_KEYS {
                if body.field(mistyped).is_some() {
                    body.add_violation(mistyped, format_args!("is no key of a job, which takes {meant}"));
                }
            }
            let cron = body.required("cron");
            let zone = body.unless_blank("timeZone");
            let late = body.optional::<Count>("lateSeconds");

            let mut schedule = Self::new(cron?);
            schedule.time_zone = zone.unwrap_or_default();
            let Some(late) = late else { return Some(schedule) };
            match schedule.late_by(late.get()) {
                Ok(schedule) => Some(schedule),
                Err(rule) => body.refuse_field("lateSeconds", rule),
            }
        })
    }
}
