//! `login`.

use std::io::{IsTerminal, Read, stdin};

use anyhow::{Context, ensure};

use super::connection;
use crate::{
    client::{Address, Client},
    job::Exit,
    notice,
    state::Login,
};

pub(super) async fn login(connection: &connection::Options) -> anyhow::Result<Exit> {
    let state = connection.state();
    let before = state.login().ok().flatten();
    let address = connection.address(before.as_ref())?;
    let project = connection.project(before.as_ref()).context("give --project, with the project's slug or id")?;
    warn_if_in_clear(&address);
    let token = connection.token().map_or_else(ask_for_token, Ok).context("cannot read the token")?;
    ensure!(!token.is_empty(), "the token is empty");

    let client = Client::new(address, &token)?;
    // Unlike a project's id, only the scope `agent` may read these.
    client.card_holds().await?;
    let login = Login { url: client.address().to_string(), project: client.project_id(&project).await?, token };
    state.note_store(client.address(), client.store_id(&project).await?);
    let path =
        state.save_login(&login).with_context(|| format!("cannot save the login in {}", state.path.display()))?;
    notice::say(format_args!("logged in to {project} at {}; the token is in {}", login.url, path.display()));
    Ok(Exit::Code(0))
}

pub(super) fn warn_if_in_clear(address: &Address) {
    if !address.is_https() && !address.is_loopback() {
        notice::warn(format_args!("{address} has no TLS, so the token and every report cross the network in clear"));
    }
}

fn ask_for_token() -> std::io::Result<String> {
    if stdin().is_terminal() {
        return Ok(rpassword::prompt_password("Token: ")?.trim().to_owned());
    }
    let mut bytes = Vec::new();
    stdin().take(16 << 10).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.trim().to_owned())
}
