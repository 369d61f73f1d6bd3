//! Logs and metrics.

use std::{
    io::{IsTerminal, stderr},
    sync::LazyLock,
    time::Duration,
};

use loupe_runs::Runs;
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing_subscriber::EnvFilter;

const OLDEST_EVENT_AGE: &str = "loupe_runs_oldest_undelivered_event_age_seconds";

/// Logs to standard error, as `RUST_LOG` says.
pub(crate) fn start_logging() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,sqlx=warn,rmcp=warn".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_ansi(stderr().is_terminal());
    // It would tell of a log that cannot be written, as on a full disk, by `eprintln!`, which then panics.
    log.log_internal_errors(false).init();
    // redb panics on a damaged page, and the store turns that into an error that says so.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if place.file().contains("/redb-") => tracing::debug!("{panic}"),
        _ => usual(panic),
    }));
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
    describe_counter!("loupe_runs_swept_runs_total", "Runs that the retention sweep took");
    describe_counter!("loupe_runs_folded_runs_total", "Runs that were folded into the derived view");
    describe_histogram!("loupe_runs_commit_batch_size", "Change sets in one transaction of the store");
    describe_gauge!("loupe_runs_pass_last_success_timestamp_seconds", "When each pass last came to its end");
    describe_gauge!(OLDEST_EVENT_AGE, "How long the oldest undelivered event has waited; 0 with none");
    // A rate needs the zero before the first increase.
    counter!("loupe_runs_conflicts_total").increment(0);
    counter!("loupe_runs_time_outs_total").increment(0);
    async {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            METRICS.run_upkeep();
        }
    }
}

/// It answers while the store is down too, which is when the counters matter most.
pub(crate) async fn render_metrics(runs: &Runs) -> String {
    let oldest = runs.oldest_undelivered_event().await;
    let age = oldest.map(|oldest| oldest.map_or(Duration::ZERO, |raised_at| runs.now().since(raised_at)));
    gauge!(OLDEST_EVENT_AGE).set(age.map_or(f64::NAN, |age| age.as_secs_f64()));
    METRICS.render()
}
