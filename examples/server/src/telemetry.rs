//! Logs and metrics.

use std::{
    io::{IsTerminal, stderr},
    sync::LazyLock,
    time::Duration,
};

use loupe_runs::{Runs, insight::JobState, value::Timestamp};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing_subscriber::EnvFilter;

use crate::config::Config;

const LAST_BACKUP: &str = "loupe_runs_last_backup_timestamp_seconds";
const JOB_LAST_SUCCESS: &str = "loupe_runs_job_last_success_timestamp_seconds";
const RELOADED: &str = "loupe_runs_last_reload_succeeded";
const OLDEST_ALERT_AGE: &str = "loupe_runs_oldest_undelivered_alert_age_seconds";
const OLDEST_EVENT_AGE: &str = "loupe_runs_oldest_undelivered_event_age_seconds";

/// Logs to standard error, as `RUST_LOG` says.
pub(crate) fn start_logging() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,sqlx=warn,rmcp=warn".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_ansi(stderr().is_terminal());
    // It would tell of a log that cannot be written, as on a full disk, by `eprintln!`, which then panics.
    log.log_internal_errors(false).init();
}

/// An error with its causes, leaving out those that an earlier message quotes.
pub(crate) fn one_line(error: &anyhow::Error) -> String {
    let line =
        error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |line, cause| {
            if line.contains(&cause) { line } else { format!("{line}: {cause}") }
        });
    line.replace(char::is_control, " ")
}

static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let batch_sizes = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0];
    let recorder = PrometheusBuilder::new().set_buckets(&batch_sizes).and_then(PrometheusBuilder::install_recorder);
    recorder.expect("there are buckets, and no other recorder")
});

/// Starts to record, and returns the task that folds histogram samples, which would pile up between scrapes.
pub(crate) fn start_metrics() -> impl Future<Output = ()> {
    LazyLock::force(&METRICS);
    describe_counter!("loupe_runs_reports_total", "Reports of runs, by result");
    describe_counter!("loupe_runs_conflicts_total", "Commits that lost a race and were decided again");
    describe_counter!("loupe_runs_time_outs_total", "Runs marked as timed out");
    describe_counter!("loupe_runs_job_misses_total", "Times that a job was found missed");
    describe_counter!("loupe_runs_swept_runs_total", "Runs that the retention sweep took");
    describe_counter!("loupe_runs_folded_runs_total", "Runs that were folded into the derived view");
    describe_histogram!("loupe_runs_commit_batch_size", "Change sets in one transaction of the store");
    describe_gauge!("loupe_runs_pass_last_success_timestamp_seconds", "When each pass last came to its end");
    describe_gauge!(LAST_BACKUP, "When the last whole backup through this process began; 0 with none");
    describe_gauge!(RELOADED, "Whether the config was valid when it was last read");
    gauge!(LAST_BACKUP).set(0);
    note_reload(true);
    // A rate needs the zero before the first increase.
    counter!("loupe_runs_conflicts_total").increment(0);
    counter!("loupe_runs_time_outs_total").increment(0);
    counter!("loupe_runs_job_misses_total").increment(0);
    async {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            METRICS.run_upkeep();
        }
    }
}

pub(crate) fn note_backup(began: Timestamp) {
    gauge!(LAST_BACKUP).set(began.unix_seconds() as f64);
}

pub(crate) fn note_reload(has_succeeded: bool) {
    gauge!(RELOADED).set(u8::from(has_succeeded));
}

/// It answers while the store is down too, which is when the counters matter most.
pub(crate) async fn render_metrics(runs: &Runs, config: &Config) -> String {
    // A recorder of its own, so that a budget or a project that has gone leaves no series behind.
    let scrape = PrometheusBuilder::new().build_recorder();
    let set = |name: &'static str, help: &'static str, labels: &[(&'static str, String)], value: f64| {
        // The exporter takes two backslashes for one that is escaped already.
        let labels: Vec<_> = labels.iter().map(|(key, value)| (*key, value.replace('\\', "\\\\"))).collect();
        metrics::with_local_recorder(&scrape, || {
            describe_gauge!(name, help);
            gauge!(name, &labels).set(value);
        });
    };
    let read = async {
        let age = runs
            .upkeep()
            .oldest_undelivered_event()
            .await?
            .map_or(0.0, |raised| runs.now().since(raised).as_secs_f64());
        set(OLDEST_EVENT_AGE, "How long the oldest undelivered event has waited; 0 with none", &[], age);
        let oldest_alert = runs.upkeep().oldest_undelivered_alert().await?;
        let age = oldest_alert.map_or(0.0, |raised| runs.now().since(raised).as_secs_f64());
        set(OLDEST_ALERT_AGE, "How long the oldest undelivered alert has waited; 0 with none", &[], age);
        set(
            "loupe_runs_fold_lag_runs",
            "Runs that wait for the fold, up to 10000",
            &[],
            runs.upkeep().fold_lag().await? as f64,
        );
        for listed in &config.projects {
            let (project, of) = (listed.into(), [("project", listed.slug.clone())]);
            if runs.upkeep().is_project_deleted(&project).await? {
                continue;
            }
            let summary = runs.questions().summary(&project).await?;
            set("loupe_runs_open_runs", "Runs that are under way", &of, summary.open as f64);
            set(
                "loupe_runs_runs_needing_attention",
                "Runs that wait for a person",
                &of,
                summary.needs_attention as f64,
            );
            set("loupe_runs_missed_jobs", "Expected jobs that are missed", &of, summary.missed_jobs as f64);
            for job in runs.jobs().scheduled(&project).await?.jobs {
                let of = [of[0].clone(), ("name", job.name.to_string())];
                let is_missed = u8::from(job.status == JobState::Missed);
                set("loupe_runs_job_missed", "Whether an expected job is missed", &of, is_missed.into());
                let last_success = job.last_success_at.map_or(0, Timestamp::unix_seconds);
                set(JOB_LAST_SUCCESS, "When an expected job last succeeded; 0 if never", &of, last_success as f64);
            }
            for status in runs.budgets(&project).await? {
                let of = [of[0].clone(), ("budget", status.name.to_string())];
                set("loupe_runs_budget_spent_usd", "The spend in a budget's period", &of, status.spent.to_dollars());
                set("loupe_runs_budget_limit_usd", "A budget's limit", &of, status.budget.limit().to_dollars());
            }
        }
        Ok::<_, loupe_runs::Error>(())
    };
    let is_read = matches!(tokio::time::timeout(Duration::from_secs(5), read).await, Ok(Ok(())));
    set("loupe_runs_store_up", "Whether this scrape could read the store", &[], u8::from(is_read).into());
    METRICS.render() + &scrape.handle().render()
}
