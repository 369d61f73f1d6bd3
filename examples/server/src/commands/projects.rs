//! The command `project add`.

use std::io::{Write, stdout};

use anyhow::Result;
use loupe_runs::value::ProjectId;
use toml_edit::Table;

use super::output::RELOAD_HINT;
use crate::{cli::ConfigFile, config::edit::edit};

pub(super) fn add(slug: &str, name: Option<&str>, owner: Option<&str>, file: &ConfigFile) -> Result<()> {
    let id = ProjectId::random().to_string();
    let slug = slug.trim();
    edit(file.path(), |config, document| {
        let owner = config.account_or_default(owner, None)?.to_string();
        let entry = [("id", id.as_str()), ("slug", slug), ("name", name.unwrap_or(slug)), ("owner", &owner)];
        document.push("projects", Table::from_iter(entry));
        Ok(())
    })?;
    writeln!(stdout(), "The project {slug} has the id {id}. {RELOAD_HINT}")?;
    Ok(())
}
