//! The body that declares when a job is expected.

use crate::{
    body::{self, ReportError},
    record::Schedule,
    value::Count,
};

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
    /// The body is not JSON, or breaks rules. A key that differs from a known one only in its spelling does: a mistyped
    /// zone would expect the job at another hour.
    pub fn from_json(body: &[u8]) -> Result<Self, ReportError> {
        body::read(body, |body| {
            for (mistyped, meant) in MISTYPED_KEYS {
                if body.field(mistyped).is_some() {
                    body.refuse_field::<()>(mistyped, format_args!("is no key of a job, which takes {meant}"));
                }
            }
            let cron = body.required("cron");
            let zone = body.unless_blank("timeZone");
            let late = body.optional::<Count>("lateSeconds");

            let mut schedule = Self::new(cron?);
            schedule.time_zone = zone.unwrap_or_default();
            match late {
                Some(late) => {
                    schedule.late_by(late.get()).ok().or_else(|| body.refuse_field("lateSeconds", Self::LATE_RULE))
                }
                None => Some(schedule),
            }
        })
    }
}
