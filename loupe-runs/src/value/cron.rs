//! A line of a crontab, and the times at which it fires.

use std::{fmt, str::FromStr, sync::Arc};

use croner::{Cron, parser::CronParser};
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::{InvalidValue, TimeZone, Timestamp, inline_schema};

const MAX_LINE_BYTES: usize = 400;
const RULE: &str = "must be five fields as in a crontab, such as `0 3 * * MON-FRI`, or a name such as @daily";

/// The five fields of a line of a crontab, or a name such as `@daily`. It means what it does in crontab(5): if both the
/// day of the month and the day of the week are restricted, either will do.
///
/// ```
/// use loupe_runs::value::{CronLine, Timestamp};
///
/// let nightly: CronLine = "30 2 * * *".parse()?;
/// // That night the clocks go from 02:00 to 03:00.
/// let due = nightly.next_after("2026-03-28T12:00:00Z".parse()?, &"Europe/Berlin".parse()?);
/// assert_eq!(due, "2026-03-29T03:00:00+02:00".parse::<Timestamp>()?);
/// # Ok::<(), loupe_runs::value::InvalidValue>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CronLine {
    text: String,
    times: Arc<Cron>,
}

inline_schema!(CronLine, { "type": "string", "examples": ["0 3 * * *", "@daily"] });

impl CronLine {
    /// The line's first time after `moment`, on the clocks of `zone`. It is [`Timestamp::MAX`] if no time is left.
    ///
    /// A time that the clocks skip comes at the first instant after the gap, and one that they show twice counts only
    /// the first time.
    pub fn next_after(&self, moment: Timestamp, zone: &TimeZone) -> Timestamp {
        let mut local_time = zone.clock_at(moment);
        let includes_start = false;
        // In an hour that the clocks show twice, a later local time may have had its first moment already.
        while let Ok(next) = self.times.find_next_occurrence(&local_time, includes_start) {
            let due = zone.first_moment_of(next);
            if due > moment {
                return due;
            }
            local_time = next;
        }
        Timestamp::MAX
    }
}

impl FromStr for CronLine {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if text.len() > MAX_LINE_BYTES {
            return Err(InvalidValue::new(RULE));
        }
        let fields: Vec<_> = text.split_whitespace().collect();
        let must_match_both_days = match fields[..] {
            [name] if name.eq_ignore_ascii_case("@reboot") => {
                return Err(InvalidValue::new("never fires at a time: @reboot has none"));
            }
            [name] if name.starts_with('@') => false,
            // Either the day or the weekday will do only if both are restricted. To cron, a field that begins with a
            // star is not restricted, even `*/2`.
            [_, _, day, _, weekday] if fields.iter().all(|field| is_crontab_syntax(field)) => {
                day.starts_with('*') || weekday.starts_with('*')
            }
            _ => return Err(InvalidValue::new(RULE)),
        };

        let text = fields.join(" ");
        let parser = CronParser::builder().dom_and_dow(must_match_both_days).build();
        let times = parser.parse(&text).map_err(|cause| InvalidValue::new(format!("{RULE} ({cause})")))?;
        let any_start = DateTime::constant(2000, 1, 1, 0, 0, 0, 0);
        let includes_start = true;
        if times.find_next_occurrence(&any_start, includes_start).is_err() {
            return Err(InvalidValue::new("never fires: none of its months has such a day"));
        }
        Ok(Self { text, times: Arc::new(times) })
    }
}

/// Whether a field is free of the syntax that only other schedulers know, such as `L`, `15W`, `?` or `5#2`.
fn is_crontab_syntax(field: &str) -> bool {
    let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_name = |part: &str| part.len() == 3 && part.bytes().all(|byte| byte.is_ascii_alphabetic());
    field.split(['*', ',', '-', '/']).all(|part| is_number(part) || is_name(part))
}

impl TryFrom<String> for CronLine {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.parse()
    }
}

impl From<CronLine> for String {
    fn from(line: CronLine) -> Self {
        line.text
    }
}

impl PartialEq for CronLine {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for CronLine {}

impl fmt::Display for CronLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for CronLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first three times after noon on Thursday, 1 January 2026.
    fn first_times(line: &str) -> String {
        let line: CronLine = line.parse().unwrap();
        let zone = TimeZone::default();
        let mut at = "2026-01-01T12:00:00Z".parse().unwrap();
        let mut times = Vec::new();
        for _ in 0..3 {
            at = line.next_after(at, &zone);
            times.push(zone.format(at, "%a %-d %b %H:%M"));
        }
        times.join(", ")
    }

    #[test]
    fn a_line_means_what_it_does_in_a_crontab() {
        for (lines, expected) in [
            (&["@daily", "@midnight", " 0\t0 *  * * "][..], "Fri 2 Jan 00:00, Sat 3 Jan 00:00, Sun 4 Jan 00:00"),
            (&["*/15 * * * *"], "Thu 1 Jan 12:15, Thu 1 Jan 12:30, Thu 1 Jan 12:45"),
            (
                &["0 3 * * MON-FRI", "00 03 * * mon-fri", "0 3 * * 1-5"],
                "Fri 2 Jan 03:00, Mon 5 Jan 03:00, Tue 6 Jan 03:00",
            ),
            (
                &["0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly"],
                "Sun 4 Jan 00:00, Sun 11 Jan 00:00, Sun 18 Jan 00:00",
            ),
            (&["0 0 * * 6-7", "0 0 * * SAT-SUN", "0 0 * * 6,0"], "Sat 3 Jan 00:00, Sun 4 Jan 00:00, Sat 10 Jan 00:00"),
            // With both days restricted, either will do: the 3rd, or a Monday.
            (&["0 0 3 * MON"], "Sat 3 Jan 00:00, Mon 5 Jan 00:00, Mon 12 Jan 00:00"),
            // A day that begins with a star must match too: a Monday on an odd day.
            (&["0 0 */2 * MON"], "Mon 5 Jan 00:00, Mon 19 Jan 00:00, Mon 9 Feb 00:00"),
            (&["0 0 29 feb *"], "Tue 29 Feb 00:00, Sun 29 Feb 00:00, Fri 29 Feb 00:00"),
        ] {
            for line in lines {
                assert_eq!(first_times(line), expected, "{line}");
            }
        }
    }

    #[test]
    fn a_line_that_cron_would_not_run_is_refused() {
        let why = |line: &str| line.parse::<CronLine>().unwrap_err().to_string();
        for line in ["0 0 30 2 *", "0 0 31 apr,jun *", "@reboot"] {
            assert!(why(line).starts_with("never fires"), "{line}");
        }
        let others =
            ["", "0 3 * *", "0 0 3 * * *", "0 3 * * * claude", "60 * * * *", "*/0 * * * *", "@often", "é * * * *"];
        for line in others.into_iter().chain(["0 0 L * *", "0 0 ? * 1", "0 0 * * 5#2", "0 0 * * 5L", "0 0 * * 8"]) {
            assert!(why(line).starts_with("must be five fields"), "{line}");
        }
    }
}
