//! The names of this machine and of its user.

use nix::unistd::{Uid, User};

pub(crate) fn host_name() -> Option<String> {
    nix::unistd::gethostname().ok()?.into_string().ok()
}

/// The value of `USER`, or else the name of the effective user.
pub(crate) fn user_name() -> Option<String> {
    if let Ok(name) = std::env::var("USER") {
        return Some(name);
    }
    match User::from_uid(Uid::effective()) {
        Ok(Some(user)) => Some(user.name),
        Ok(None) | Err(_) => None,
    }
}
