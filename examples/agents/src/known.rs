//! The agents that this crate reads, and some that it does not.

use crate::{Agent, ClaudeCode, Codex, Copilot, GeminiCli, Pi, QwenCode};

/// Every agent that this crate reads. If a line has the [marks](crate::Spec::marks) of two, the later one is meant.
pub fn known() -> Vec<Box<dyn Agent>> {
    vec![
        Box::new(ClaudeCode),
        Box::new(Codex),
        Box::new(Copilot),
        Box::new(GeminiCli),
        #[cfg(feature = "opencode")]
        Box::new(crate::OpenCode),
        Box::new(Pi),
        Box::new(QwenCode),
    ]
}

/// An agent that this crate does not read, so that its spend is in no total.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unread {
    /// Its name for people.
    pub name: &'static str,
    /// A folder below the user's home that shows that it has run.
    pub folder: &'static str,
}

/// Agents that this crate does not read, so that a person can be told what a total lacks.
pub const UNREAD: &[Unread] = &[
    Unread { name: "Aider", folder: ".aider" },
    Unread { name: "Amp", folder: ".local/share/amp" },
    Unread { name: "Cline", folder: ".cline" },
    Unread { name: "Codebuff", folder: ".config/manicode" },
    Unread { name: "Continue", folder: ".continue" },
    Unread { name: "Crush", folder: ".local/share/crush" },
    Unread { name: "Cursor", folder: ".cursor" },
    Unread { name: "Droid", folder: ".factory" },
    Unread { name: "Goose", folder: ".local/share/goose" },
    Unread { name: "Grok", folder: ".grok" },
    Unread { name: "Hermes", folder: ".hermes" },
    Unread { name: "Kilo", folder: ".local/share/kilo" },
    Unread { name: "Kimi", folder: ".kimi" },
    Unread { name: "Kiro", folder: ".kiro" },
    Unread { name: "OpenClaw", folder: ".openclaw" },
    Unread { name: "Windsurf", folder: ".codeium" },
];
