//! Whether a report was read from a body, or built in Rust.

/// Where a report is from. The specification has a body's usage dropped where the run cannot take it, since a bridge
/// would throw a refused report away. A caller in Rust gets an error instead.
#[derive(Debug, Clone, Copy, Default, Eq)]
pub(crate) enum Origin {
    #[default]
    Body,
    Rust,
}

impl Origin {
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
