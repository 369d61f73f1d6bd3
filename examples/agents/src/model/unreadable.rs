//! The error of a line that cannot be decoded.

/// Why a line cannot be read. It quotes nothing of the line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreadable {
    /// The line is not JSON, for example because it was cut short.
    #[error("it is not JSON")]
    NotJson,
    /// A field is missing, or has another type.
    #[error("it has another shape")]
    Shape,
    /// A count of tokens is negative, or larger than any request's.
    #[error("its counts of tokens cannot be right")]
    Counts,
    /// The line is an answer of the model, and no line says how many tokens that took.
    #[error("it is an answer with no counts of tokens, as another release of the agent may write")]
    NoCounts,
    /// The line says that its file has a newer format than this crate knows.
    #[error("it names a newer format, so the session may count too little")]
    NewerFormat,
    /// The line is longer than the limit.
    #[error("it is over 4 MiB long")]
    TooLong,
}

impl From<serde_json::Error> for Unreadable {
    fn from(error: serde_json::Error) -> Self {
        if error.is_data() { Self::Shape } else { Self::NotJson }
    }
}
