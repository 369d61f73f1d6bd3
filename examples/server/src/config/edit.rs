//! Changing the config file, with its comments and its layout kept.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use anyhow::{Context, Result};
use loupe_runs::value::AccountId;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};

use super::Config;

/// Replaces the file with what `change` makes of it, if that is a valid config. Otherwise the file stays as it was.
pub(crate) fn edit<T>(path: &Path, change: impl FnOnce(&Config, &mut Document) -> Result<T>) -> Result<T> {
    Config::load(path)?;
    let (path, cannot_write) = (path.canonicalize()?, || format!("cannot write {}", path.display()));
    let folder = path.parent().with_context(cannot_write)?;
    // The file itself is replaced, so two edits at once meet at its folder.
    let turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).with_context(cannot_write)?;

    let bytes = fs::read(&path)?;
    let (config, text) = (Config::parse(&bytes)?, encoding_rs::UTF_8.decode(&bytes).0);
    let mut document = Document(text.replace("\r\n", "\n").parse()?);
    let answer = change(&config, &mut document)?;
    let changed = document.0.to_string().replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" });
    Config::parse(changed.as_bytes()).context("nothing was changed, since the config would be wrong")?;

    let replace = || {
        let (mut draft, before) = (tempfile::NamedTempFile::new_in(folder)?, fs::metadata(&path)?);
        draft.write_all(changed.as_bytes())?;
        // A service must still be able to read what root has edited.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(draft.as_file(), Some(before.uid()), Some(before.gid()))?;
        }
        draft.as_file().set_permissions(before.permissions())?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        turn.sync_all()
    };
    replace().with_context(cannot_write).map(|()| answer)
}

/// A config that is valid, so each of its lists is missing, or `[[tables]]`, or an array.
pub(crate) struct Document(DocumentMut);

impl Document {
    pub(crate) fn push(&mut self, list: &str, mut entry: Table) {
        // At the very end, and so below any comment that ends the file.
        let end = self.0.trailing().as_str().unwrap_or_default().to_owned();
        match self.0.entry(list).or_insert(ArrayOfTables::new().into()) {
            Item::ArrayOfTables(tables) => {
                entry.decor_mut().set_prefix(format!("{end}\n"));
                entry.set_position(Some(isize::MAX));
                tables.push(entry);
                self.0.set_trailing("");
            }
            other => other.as_array_mut().into_iter().for_each(|it| it.push(entry.clone().into_inline_table())),
        }
    }

    /// Has the project at `place` list an account under `key`, or not.
    pub(crate) fn set_listed(&mut self, place: usize, key: &str, account: AccountId, is_listed: bool) {
        let project = self.0.get_mut("projects").and_then(|projects| projects.get_mut(place));
        let Some(project): Option<&mut dyn TableLike> = project.and_then(Item::as_table_like_mut) else { return };
        if !is_listed && !project.contains_key(key) {
            return;
        }
        let Some(accounts) = project.entry(key).or_insert(Array::new().into()).as_array_mut() else { return };
        let is_it = |listed: &Value| listed.as_str().is_some_and(|id| id.parse() == Ok(account));
        if !is_listed {
            accounts.retain(|listed| !is_it(listed));
        } else if !accounts.iter().any(is_it) {
            accounts.push(account.to_string());
        }
    }

    /// Removes the entries of `list` for which `entries`, which has an item for each, says true.
    pub(crate) fn remove_each(
        &mut self,
        list: &str,
        entries: impl DoubleEndedIterator<Item = bool> + ExactSizeIterator,
    ) {
        for (place, _) in entries.enumerate().rev().filter(|&(_, is_removed)| is_removed) {
            self.remove(list, place);
        }
    }

    /// The comments above the entry stay, since they may be about the others too.
    pub(crate) fn remove(&mut self, list: &str, place: usize) {
        let (comments, next) = match self.0.get_mut(list) {
            Some(Item::ArrayOfTables(tables)) => (prefix_of(&tables.remove(place)), tables.get_mut(place)),
            Some(Item::Value(Value::Array(items))) => return drop(items.remove(place)),
            _ => return,
        };
        match next {
            _ if !comments.contains('#') => {}
            Some(next) => {
                let both = comments + prefix_of(next).trim_start();
                next.decor_mut().set_prefix(both);
            }
            None => self.0.set_trailing(comments + self.0.trailing().as_str().unwrap_or_default()),
        }
    }
}

fn prefix_of(table: &Table) -> String {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().to_owned()
}
