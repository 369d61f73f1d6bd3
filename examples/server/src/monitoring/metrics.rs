//! The Prometheus metrics: those that the process records, and gauges that each scrape reads from the store.

use std::{sync::LazyLock, time::Duration};

use loupe_runs::{Project, Result, Runs, insight::JobState, value::Timestamp};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle, PrometheusRecorder};

use crate::config::Config;

const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);
/// How long a scrape waits for the store.
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(5);

const LAST_BACKUP: &str = "loupe_runs_last_backup_timestamp_seconds";
const RELOADED: &str = "loupe_runs_last_reload_succeeded";

const STORE_UP: Gauge = Gauge { name: "loupe_runs_store_up", help: "Whether this scrape could read the store" };
const OLDEST_EVENT_AGE: Gauge = Gauge {
    name: "loupe_runs_oldest_undelivered_event_age_seconds",
    help: "How long the oldest undelivered event has waited; 0 with none",
};
const OLDEST_ALERT_AGE: Gauge = Gauge {
    name: "loupe_runs_oldest_undelivered_alert_age_seconds",
    help: "How long the oldest undelivered alert has waited; 0 with none",
};
const FOLD_LAG: Gauge = Gauge { name: "loupe_runs_fold_lag_runs", help: "Runs that wait for the fold, up to 10000" };
const OPEN_RUNS: Gauge = Gauge { name: "loupe_runs_open_runs", help: "Runs that are under way" };
const NEEDING_ATTENTION: Gauge =
    Gauge { name: "loupe_runs_runs_needing_attention", help: "Runs that wait for a person" };
const MISSED_JOBS: Gauge = Gauge { name: "loupe_runs_missed_jobs", help: "Expected jobs that are missed" };
const JOB_MISSED: Gauge = Gauge { name: "loupe_runs_job_missed", help: "Whether an expected job is missed" };
const JOB_LAST_SUCCESS: Gauge = Gauge {
    name: "loupe_runs_job_last_success_timestamp_seconds",
    help: "When an expected job last succeeded; 0 if never",
};
const BUDGET_SPENT: Gauge = Gauge { name: "loupe_runs_budget_spent_usd", help: "The spend in a budget's period" };
const BUDGET_LIMIT: Gauge = Gauge { name: "loupe_runs_budget_limit_usd", help: "A budget's limit" };

/// The process's global recorder, which the library's counters go to as well.
static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let batch_sizes = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0];
    let recorder = PrometheusBuilder::new().set_buckets(&batch_sizes).and_then(PrometheusBuilder::install_recorder);
    recorder.expect("there are buckets, and no other recorder")
});

/// Starts to record, and returns the task that folds histogram samples, which would pile up between scrapes.
pub(crate) fn init() -> impl Future<Output = ()> {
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
    record_reload(true);
    // A rate needs the zero before the first increase.
    counter!("loupe_runs_conflicts_total").increment(0);
    counter!("loupe_runs_time_outs_total").increment(0);
    counter!("loupe_runs_job_misses_total").increment(0);
    async {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            METRICS.run_upkeep();
        }
    }
}

/// Records a backup that has come to its end.
pub(crate) fn record_backup(began: Timestamp) {
    gauge!(LAST_BACKUP).set(began.unix_seconds() as f64);
}

pub(crate) fn record_reload(has_succeeded: bool) {
    gauge!(RELOADED).set(u8::from(has_succeeded));
}

/// All metrics in Prometheus's text format. It also answers while the store is down, when the counters matter most.
pub(crate) async fn render(runs: &Runs, config: &Config) -> String {
    let scrape = Scrape { runs, recorder: PrometheusBuilder::new().build_recorder() };
    let is_store_up = match tokio::time::timeout(SCRAPE_TIMEOUT, scrape.read_store(config)).await {
        Ok(outcome) => outcome.is_ok(),
        Err(_timed_out) => false,
    };
    scrape.set(STORE_UP, &[], f64::from(is_store_up));
    METRICS.render() + &scrape.recorder.handle().render()
}

/// A gauge that each scrape sets anew.
struct Gauge {
    name: &'static str,
    help: &'static str,
}

/// One reading of the store's gauges.
struct Scrape<'a> {
    runs: &'a Runs,
    /// Each scrape has its own recorder, so that a budget or a project that has gone leaves no series behind.
    recorder: PrometheusRecorder,
}

impl Scrape<'_> {
    async fn read_store(&self, config: &Config) -> Result<()> {
        let upkeep = self.runs.upkeep();
        self.set(OLDEST_EVENT_AGE, &[], self.seconds_since(upkeep.oldest_undelivered_event().await?));
        self.set(OLDEST_ALERT_AGE, &[], self.seconds_since(upkeep.oldest_undelivered_alert().await?));
        self.set(FOLD_LAG, &[], upkeep.fold_lag().await? as f64);

        for listed in &config.projects {
            let project = listed.into();
            if !upkeep.is_project_deleted(&project).await? {
                self.read_project(&project, &listed.slug).await?;
            }
        }
        Ok(())
    }

    async fn read_project(&self, project: &Project, slug: &str) -> Result<()> {
        let summary = self.runs.questions().summary(project).await?;
        let labels = [("project", slug)];
        self.set(OPEN_RUNS, &labels, summary.open as f64);
        self.set(NEEDING_ATTENTION, &labels, summary.needs_attention as f64);
        self.set(MISSED_JOBS, &labels, summary.missed_jobs as f64);

        for job in self.runs.jobs().scheduled(project).await?.jobs {
            let labels = [("project", slug), ("name", job.name.as_str())];
            self.set(JOB_MISSED, &labels, f64::from(job.status == JobState::Missed));
            self.set(JOB_LAST_SUCCESS, &labels, job.last_success_at.map_or(0, Timestamp::unix_seconds) as f64);
        }
        for status in self.runs.budgets(project).await? {
            let labels = [("project", slug), ("budget", status.name.as_str())];
            self.set(BUDGET_SPENT, &labels, status.spent.to_dollars());
            self.set(BUDGET_LIMIT, &labels, status.budget.limit().to_dollars());
        }
        Ok(())
    }

    /// The seconds since `time`, or 0 if there is none.
    fn seconds_since(&self, time: Option<Timestamp>) -> f64 {
        match time {
            Some(time) => self.runs.now().since(time).as_secs_f64(),
            None => 0.0,
        }
    }

    fn set(&self, Gauge { name, help }: Gauge, labels: &[(&'static str, &str)], value: f64) {
        // The exporter takes two backslashes for one that is escaped already, so each is escaped here.
        let labels: Vec<_> = labels.iter().map(|(key, value)| (*key, value.replace('\\', "\\\\"))).collect();
        metrics::with_local_recorder(&self.recorder, || {
            describe_gauge!(name, help);
            gauge!(name, &labels).set(value);
        });
    }
}
