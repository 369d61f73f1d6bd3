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
mod calls;
mod cause;
mod claude;
mod codex;
mod command_line;
mod copilot;
mod cursor;
mod event;
mod files;
mod fold;
mod gemini;
mod json;
mod known;
mod launch;
mod lines;
#[cfg(feature = "opencode")]
mod opencode;
mod pi;
mod qwen;
mod session;
mod signature;
mod spend;
#[cfg(test)]
mod tests;
mod tools;
mod turn;
mod watch;

pub use agent::{Agent, Asked, Decoder, HomeVariable, PrintedDecoder, Spec, Unreadable};
pub use calls::{Call, Calls};
pub use claude::ClaudeCode;
pub use codex::Codex;
pub use command_line::{Invocation, program_in};
pub use copilot::Copilot;
pub use event::{Event, ModelTotal, Request, Totals, TurnStart, TurnState};
pub use files::{LineSource, SessionFile, files_below};
pub use gemini::GeminiCli;
pub use known::{UNREAD, Unread, known};
pub use launch::{Launch, Process, Session, Variables};
pub use lines::{Line, Lines, text_of};
#[cfg(feature = "opencode")]
pub use opencode::OpenCode;
pub use pi::Pi;
pub use qwen::QwenCode;
pub use session::{Problems, SessionReader};
pub use signature::of_words as signature_of_words;
pub use spend::{Charge, Paid, Service, Spend, Tokens};
pub use turn::{History, READER_VERSION, Turn, key_of_turn};
pub use watch::{Transcript, Watch};
