//! The prices that the commands go by.

use std::{env, fs, path::Path};

use anyhow::{Context, Result};

use crate::{notice, prices::Prices, state::StateDir};

/// Loads the built-in prices, with the installed table over them, and those of `file` over both.
pub(super) fn load(state: &StateDir, file: Option<&Path>) -> Result<Prices> {
    let installed = state.prices().load()?;
    let Some(file) = file else { return Ok(installed) };

    let not_used = || format!("the prices in {} are not used", file.display());
    let overrides = fs::read(file).with_context(not_used)?;
    let prices = installed.overridden_by(&overrides).with_context(not_used)?;
    for warning in prices.warnings() {
        notice::warn(format_args!("in {}, {warning}", file.display()));
    }
    Ok(prices)
}

/// Like [`load`], for a command that has no `--prices`. It takes the file that the variable of that option names.
pub(super) fn load_by_variable(state: &StateDir) -> Result<Prices> {
    let file = env::var_os("LOUPE_RUNS_PRICES").filter(|file| !file.is_empty());
    load(state, file.as_deref().map(Path::new))
}
