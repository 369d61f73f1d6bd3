//! What the server tells its operator about itself: a log and Prometheus metrics.

pub(crate) mod logging;
pub(crate) mod metrics;
