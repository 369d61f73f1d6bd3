//! What the records mean that agents export to the server.

use std::{
    borrow::Cow,
    sync::{Arc, PoisonError, RwLock},
};

use loupe_runs::{report::TelemetryEvent, value::Timestamp};
use loupe_runs_agents::{Agent, prices::Prices, telemetry};
use loupe_runs_http::otlp::{LogDecoder, LogRecord};

/// Decodes the records of every known agent. A clone shares its prices.
#[derive(Clone)]
pub(crate) struct AgentLogs {
    agents: Arc<[Box<dyn Agent>]>,
    prices: Arc<RwLock<Prices>>,
}

impl AgentLogs {
    pub(crate) fn new() -> Self {
        Self { agents: loupe_runs_agents::known().into(), prices: Arc::default() }
    }

    pub(crate) fn use_prices(&self, prices: Prices) {
        *self.prices.write().unwrap_or_else(PoisonError::into_inner) = prices;
    }
}

impl LogDecoder for AgentLogs {
    fn decode(&self, record: &LogRecord<'_>) -> Result<Option<TelemetryEvent>, String> {
        let prices = self.prices.read().unwrap_or_else(PoisonError::into_inner);
        telemetry::event_of(&Received(record), &self.agents, &prices).map_err(|fault| fault.to_string())
    }
}

struct Received<'a>(&'a LogRecord<'a>);

impl telemetry::LogRecord for Received<'_> {
    fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        self.0.attribute(name)
    }

    fn logged_at(&self) -> Option<Timestamp> {
        self.0.logged_at()
    }
}
