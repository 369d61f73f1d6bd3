//! What an agent did and spent, from what it stores and prints.
//!
//! Only an [`Agent`] knows a format. Its [`Decoder`] turns lines into [`Event`]s, and one fold makes [`Turn`]s of the
//! events of any agent: it drops repeats, places the work of subagents, and shares out totals. A [`SessionReader`] does
//! that for the files of one session, and reads only the bytes that are new. An import is all turns of all sessions. A
//! wrapped run is the turns that a [`Watch`] sees them gain.
//!
//! ```no_run
//! use loupe_runs_agents::{ClaudeCode, SessionReader, prices::Prices};
//!
//! let (home, id) = (std::path::Path::new("/home/user/.claude"), "7ccb287f-b19e-4c1b-8e02-e0e413a1b2c3");
//! let mut session = SessionReader::new(std::sync::Arc::new(ClaudeCode), home, id);
//! session.find_files();
//! session.read_to_the_end();
//! let prices = Prices::default();
//! for turn in session.history(&prices, true).turns {
//!     println!("{}: {:?}", turn.started_at, prices.usage(&turn.spend).cost());
//! }
//! ```
//!
//! [`known`] lists the agents. OpenCode is among them only with the feature `opencode`, which compiles SQLite in.
//!
//! Nothing here fails or panics, whatever it is given: these programs change weekly. What cannot be read is a warning,
//! and makes its turn an estimate. Nothing is masked yet, and nothing uses the network.

pub mod prices;
pub mod telemetry;

mod agent;
mod decoding;
mod files;
mod fold;
mod known;
mod model;
mod session;
mod shell;
#[cfg(test)]
mod tests;
mod watch;

// One module for each agent. No other module knows a format.
mod claude;
mod codex;
mod copilot;
mod gemini;
#[cfg(feature = "opencode")]
mod opencode;
mod pi;
mod qwen;

pub use agent::{Agent, Asked, Decoder, HomeVariable, Launch, PrintedDecoder, Process, Session, Spec, Variables};
pub use claude::ClaudeCode;
pub use codex::Codex;
pub use copilot::Copilot;
pub use files::{Line, LineSource, Lines, SessionFile, files_below, text_of};
pub use gemini::GeminiCli;
pub use known::{UNREAD, Unread, known};
pub use model::{
    call::Call,
    calls::Calls,
    event::{Event, ModelTotal, Request, Totals, TurnStart, TurnState},
    spend::{Charge, Paid, Service, Spend, Tokens},
    turn::{History, READER_VERSION, Turn, key_of_turn},
    unreadable::Unreadable,
};
#[cfg(feature = "opencode")]
pub use opencode::OpenCode;
pub use pi::Pi;
pub use qwen::QwenCode;
pub use session::{Problems, SessionReader};
pub use shell::{
    invocation::{Invocation, program_in},
    signature::signature_of_words,
};
pub use watch::{Transcript, Watch};
