//! The names of the timed passes. Each subject has its own passes, and `upkeep` has the loop that runs them.

use crate::value::named_enum;

named_enum! {
    /// A piece of timed work. Its name is that in logs and metrics.
    pub enum Pass {
        /// [`Runs::fold`](crate::Runs::fold).
        Fold = "fold",
        /// [`Runs::check_budgets`](crate::Runs::check_budgets).
        CheckBudgets = "check-budgets",
        /// [`Jobs::check`](crate::Jobs::check).
        CheckJobs = "check-jobs",
        /// [`Runs::time_out_runs`](crate::Runs::time_out_runs).
        TimeOut = "time-out-worker-runs",
        /// [`Runs::expire_commands`](crate::Runs::expire_commands).
        ExpireCommands = "expire-commands",
        /// [`Runs::purge_expired`](crate::Runs::purge_expired).
        Sweep = "purge-worker-runs",
        /// [`Runs::deliver_events`](crate::Runs::deliver_events).
        DeliverEvents = "deliver-events",
        /// [`Runs::deliver_alerts`](crate::Runs::deliver_alerts).
        DeliverAlerts = "deliver-alerts",
    }
}
