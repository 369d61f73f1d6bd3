//! The command `login`, which checks a token and saves it.

use std::io::{IsTerminal, Read, stdin};

use anyhow::{Context, ensure};

use super::connection::Connection;
use crate::{
    client::{Address, Client},
    exit::Exit,
    notice,
    state::Login,
};

const MAX_TOKEN_BYTES: u64 = 16 << 10;

pub(super) async fn login(connection: &Connection) -> anyhow::Result<Exit> {
    let state = connection.state();
    let saved = state.login().ok().flatten();
    let address = connection.address(saved.as_ref())?;
    let project = connection.project(saved.as_ref()).context("give --project, with the project's slug or id")?;
    warn_if_in_clear(&address);

    let token = match connection.token() {
        Some(token) => token,
        None => read_token().context("cannot read the token")?,
    };
    ensure!(!token.is_empty(), "the token is empty");

    let client = Client::new(address, &token)?;
    // This checks the token's scope: unlike a project's id, only the scope `agent` may read the holds.
    client.card_holds().await?;
    let login = Login { url: client.address().to_string(), project: client.project_id(&project).await?, token };
    state.note_store(client.address(), client.store_id(&project).await?);

    let path =
        state.save_login(&login).with_context(|| format!("cannot save the login in {}", state.path.display()))?;
    notice::info(format_args!("logged in to {project} at {}; the token is in {}", login.url, path.display()));
    Ok(Exit::SUCCESS)
}

pub(super) fn warn_if_in_clear(address: &Address) {
    if !address.is_https() && !address.is_loopback() {
        notice::warn(format_args!("{address} has no TLS, so the token and every report cross the network in clear"));
    }
}

/// Asks for the token at a terminal, or else reads it from stdin.
fn read_token() -> std::io::Result<String> {
    if stdin().is_terminal() {
        return Ok(rpassword::prompt_password("Token: ")?.trim().to_owned());
    }
    let mut bytes = Vec::new();
    stdin().take(MAX_TOKEN_BYTES).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.trim().to_owned())
}
