//! Decodes the log records that agents export to the server over OTLP.

use std::{
    borrow::Cow,
    sync::{Arc, PoisonError, RwLock},
};

use loupe_runs::{report::TelemetryEvent, value::Timestamp};
use loupe_runs_agents::{Agent, prices::Prices, telemetry};
use loupe_runs_http::otlp::{LogDecoder, LogRecord};

/// Decodes the records of every known agent. A clone shares its prices.
#[derive(Clone)]
pub(crate) struct AgentLogDecoder {
    agents: Arc<[Box<dyn Agent>]>,
    prices: Arc<RwLock<Prices>>,
}

impl AgentLogDecoder {
    pub(crate) fn new() -> Self {
        Self { agents: loupe_runs_agents::known().into(), prices: Arc::default() }
    }

    pub(crate) fn set_prices(&self, prices: Prices) {
        *self.prices.write().unwrap_or_else(PoisonError::into_inner) = prices;
    }
}

impl LogDecoder for AgentLogDecoder {
    fn decode(&self, record: &LogRecord<'_>) -> Result<Option<TelemetryEvent>, String> {
        let prices = self.prices.read().unwrap_or_else(PoisonError::into_inner);
        telemetry::event_of(&RecordAdapter(record), &self.agents, &prices).map_err(|fault| fault.to_string())
    }
}

/// A record of the HTTP crate, in the form in which the agents' crate reads one.
struct RecordAdapter<'a>(&'a LogRecord<'a>);

impl telemetry::LogRecord for RecordAdapter<'_> {
    fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        self.0.attribute(name)
    }

    fn logged_at(&self) -> Option<Timestamp> {
        self.0.logged_at()
    }
}
