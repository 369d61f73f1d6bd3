//! Whether a report was read from a body, or built in Rust.

/// Where a report is from.
///
/// If a run cannot take a report's usage, a body's is dropped, since a bridge would throw a refused report away. A
/// caller in Rust gets an error instead.
#[derive(Debug, Clone, Copy, Default, Eq)]
pub(crate) enum Origin {
    #[default]
    Body,
    Rust,
}

impl Origin {
    /// Whether the report was built in Rust. Use this and not `==`, for which all origins are equal.
    pub(crate) fn is_rust(self) -> bool {
        matches!(self, Self::Rust)
    }
}

/// Two reports that say the same are equal, wherever each is from.
impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
