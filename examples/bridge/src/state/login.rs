//! The saved login.

use std::{fs, io, path::PathBuf};

use anyhow::bail;
use loupe_runs::value::ProjectId;
use serde::{Deserialize, Serialize};

use super::StateDir;
use crate::files::{ignore_not_found, read_if_exists};

const LOGIN: &str = "login.json";
const LOGIN_BEFORE_JOIN: &str = "login-before-join.json";

/// The server, project and token that `login` and `join` save.
#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub(crate) url: String,
    pub(crate) project: ProjectId,
    pub(crate) token: String,
}

impl StateDir {
    /// Reads the saved login, if there is one.
    pub(crate) fn login(&self) -> anyhow::Result<Option<Login>> {
        let path = self.path.join(LOGIN);
        let Some(bytes) = read_if_exists(&path)? else { return Ok(None) };
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        match serde_json::from_str(&text) {
            Ok(login) => Ok(Some(login)),
            // The parser's own message could quote the token.
            Err(_) => bail!("{} is damaged: log in again", path.display()),
        }
    }

    /// Saves the login, and returns the path of its file.
    pub(crate) fn save_login(&self, login: &Login) -> io::Result<PathBuf> {
        let path = self.path.join(LOGIN);
        self.replace_file_durably(&path, &serde_json::to_string_pretty(login)?)?;
        Ok(path)
    }

    /// Keeps the login from before `join`, if there is one, for `leave`.
    pub(crate) fn set_login_aside(&self) -> io::Result<()> {
        ignore_not_found(fs::rename(self.path.join(LOGIN), self.path.join(LOGIN_BEFORE_JOIN)))
    }

    /// Removes the login, and puts back the one that was set aside, if any.
    pub(crate) fn put_login_back(&self) -> io::Result<()> {
        ignore_not_found(fs::remove_file(self.path.join(LOGIN)))?;
        ignore_not_found(fs::rename(self.path.join(LOGIN_BEFORE_JOIN), self.path.join(LOGIN)))
    }
}
