//! One uuid type for each thing that has an id, so that none can be passed for another.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid};

use super::{InvalidValue, Timestamp, inline_schema};

/// Declares a uuid type for each name.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Uuid);

        impl $name {
            /// A new random id.
            pub fn random() -> Self {
                Self(Uuid::new_v4())
            }

            /// The id that `name` always gives, in every process and every release.
            pub fn named(name: &str) -> Self {
                Self(Uuid::new_v5(&Uuid::NAMESPACE_OID, name.as_bytes()))
            }

            /// The id that is this uuid.
            pub const fn from_uuid(uuid: Uuid) -> Self {
                Self(uuid)
            }

            /// The plain uuid.
            pub const fn to_uuid(self) -> Uuid {
                self.0
            }
        }

        inline_schema!($name, { "type": "string", "format": "uuid" });

        impl From<Uuid> for $name {
            fn from(uuid: Uuid) -> Self {
                Self(uuid)
            }
        }

        impl From<$name> for Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidValue;

            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                Uuid::try_parse(text).map(Self).map_err(|_| InvalidValue::new("must be a uuid"))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

ids! {
    /// An account of the host. It owns projects and bridges.
    AccountId;
    /// A project of the host.
    ProjectId;
    /// The id that a bridge gave itself. It names a bridge only together with an [`AccountId`].
    ///
    /// A run is known by its bridge and its key, so a bridge must keep its id: see [`BridgeId::named`].
    BridgeId;
    /// The server's id of a run.
    RunId;
    /// The bridge's id of a run: the `runId` in the path of a state report.
    RunKey;
    /// The session that a worker runs as. A resumed run keeps it.
    SessionId;
    /// What a run is about; for a card, the card's id.
    SubjectId;
    /// The host's work request that a run serves.
    WorkRequestId;
    /// A command to a bridge.
    CommandId;
    /// An event for the host, the same on every delivery.
    EventId;
}

impl RunId {
    /// A new id that sorts by `received_at`, so that the retention sweep can walk the index of ids.
    pub(crate) fn received_at(received_at: Timestamp) -> Self {
        let millis = u64::try_from(received_at.unix_millis()).unwrap_or(0);
        // A version 7 UUID has six bytes of time, and ten that are nearly all random.
        let mut random = [0; 10];
        random.copy_from_slice(&Uuid::new_v4().as_bytes()[6..]);
        Self(Builder::from_unix_timestamp_millis(millis, &random).into_uuid())
    }
}

impl RunKey {
    /// The key of an old bridge's one-time report. Stored keys depend on this: it must never change.
    pub(crate) fn of_one_time_report(card: SubjectId, started_at: Timestamp) -> Self {
        Self(Uuid::new_v5(&card.0, started_at.unix_seconds().to_string().as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn run_ids_sort_by_arrival_time() {
        let ids = [0, 1, 60, 4_000_000_000].map(|second| RunId::received_at(Timestamp::from_unix_seconds(second)));
        assert!(ids.is_sorted());
    }

    #[test]
    fn the_id_of_a_name_never_changes() {
        assert_eq!(BridgeId::named("queue").to_string(), "fb3aa2b2-33e1-59c5-9602-fe9cd08c6668");
    }

    #[test]
    fn the_key_of_a_one_time_report_never_changes() {
        let card = "0199a0e2-b1f3-7a44-9c11-2d3e4f506172".parse().unwrap();
        let key = RunKey::of_one_time_report(card, Timestamp::from_unix_seconds(1_789_293_600));
        assert_eq!(key.to_string(), "a8fb3ff4-4fa3-5c19-b26a-71bd58a33544");
    }
}
