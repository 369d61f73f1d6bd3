//! Changes the config file, and keeps its comments and its layout.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use loupe_runs::value::AccountId;
use tempfile::NamedTempFile;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};

use super::Config;

/// Replaces the file with what `change` makes of it, if that is a valid config. Otherwise the file stays as it was.
///
/// `change` gets the file twice: parsed, to read from, and as a document, to change.
pub(crate) fn edit<T>(path: &Path, change: impl FnOnce(&Config, &mut Document) -> Result<T>) -> Result<T> {
    // A missing or broken file gets the same message here as everywhere else.
    Config::load(path)?;

    let cannot_write = || format!("cannot write {}", path.display());
    let file = path.canonicalize()?;
    let folder = file.parent().with_context(cannot_write)?;
    // An edit replaces the file itself, so two edits at once must lock its folder.
    let locked_folder = File::open(folder).with_context(cannot_write)?;
    locked_folder.lock().with_context(cannot_write)?;

    let bytes = fs::read(&file)?;
    let config = Config::parse(&bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let line_ending = if text.contains("\r\n") { "\r\n" } else { "\n" };

    let mut document = Document(text.replace("\r\n", "\n").parse()?);
    let answer = change(&config, &mut document)?;
    let new_text = document.0.to_string().replace('\n', line_ending);
    Config::parse(new_text.as_bytes()).context("nothing was changed, since the config would be wrong")?;

    replace_file(&file, folder, &new_text).with_context(cannot_write)?;
    locked_folder.sync_all().with_context(cannot_write)?;
    Ok(answer)
}

/// The TOML of a valid config. Each of its lists, such as `tokens`, is missing, or `[[tables]]`, or an inline array.
pub(crate) struct Document(DocumentMut);

impl Document {
    /// Appends `entry` to `list`.
    pub(crate) fn push(&mut self, list: &str, mut entry: Table) {
        let trailing_comments = self.trailing_comments().to_owned();
        match self.0.entry(list).or_insert(ArrayOfTables::new().into()) {
            Item::ArrayOfTables(tables) => {
                // The table goes to the very end, and so below any comment that ends the file.
                entry.decor_mut().set_prefix(format!("{trailing_comments}\n"));
                entry.set_position(Some(isize::MAX));
                tables.push(entry);
                self.0.set_trailing("");
            }
            Item::Value(Value::Array(items)) => items.push(entry.into_inline_table()),
            _ => {}
        }
    }

    /// Removes the entry of `list` at `index`. The comments above it stay, since they may be about the others too.
    pub(crate) fn remove(&mut self, list: &str, index: usize) {
        match self.0.get_mut(list) {
            Some(Item::ArrayOfTables(tables)) => {
                let comments = text_above(&tables.remove(index));
                if !comments.contains('#') {
                    return;
                }
                if let Some(next) = tables.get_mut(index) {
                    let both = comments + text_above(next).trim_start();
                    next.decor_mut().set_prefix(both);
                } else {
                    self.0.set_trailing(comments + self.trailing_comments());
                }
            }
            Some(Item::Value(Value::Array(items))) => {
                items.remove(index);
            }
            _ => {}
        }
    }

    /// Removes the entries of `list` that `should_remove` picks. `entries` is the same list, parsed.
    pub(crate) fn remove_where<T>(&mut self, list: &str, entries: &[T], should_remove: impl Fn(&T) -> bool) {
        for (index, entry) in entries.iter().enumerate().rev() {
            if should_remove(entry) {
                self.remove(list, index);
            }
        }
    }

    /// Adds an account to a project's `list`, such as `members`, unless it is there already.
    pub(crate) fn add_to_project(&mut self, project_index: usize, list: &str, account: AccountId) {
        if let Some(project) = self.project(project_index)
            && let Some(accounts) = project.entry(list).or_insert(Array::new().into()).as_array_mut()
            && !accounts.iter().any(|listed| is_account(listed, account))
        {
            accounts.push(account.to_string());
        }
    }

    /// Removes an account from a project's `list`, such as `members`, if it is there.
    pub(crate) fn remove_from_project(&mut self, project_index: usize, list: &str, account: AccountId) {
        if let Some(project) = self.project(project_index)
            && let Some(accounts) = project.get_mut(list).and_then(Item::as_array_mut)
        {
            accounts.retain(|listed| !is_account(listed, account));
        }
    }

    fn project(&mut self, index: usize) -> Option<&mut dyn TableLike> {
        self.0.get_mut("projects")?.get_mut(index)?.as_table_like_mut()
    }

    /// The comments and blank lines that end the file.
    fn trailing_comments(&self) -> &str {
        self.0.trailing().as_str().unwrap_or_default()
    }
}

/// Replaces `file`, which lies in `folder`, in one step. Its owner and its permissions stay.
fn replace_file(file: &Path, folder: &Path, text: &str) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(folder)?;
    let original = fs::metadata(file)?;
    draft.write_all(text.as_bytes())?;
    // A service must still be able to read what root has edited.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(draft.as_file(), Some(original.uid()), Some(original.gid()))?;
    }
    draft.as_file().set_permissions(original.permissions())?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}

fn is_account(value: &Value, account: AccountId) -> bool {
    value.as_str().is_some_and(|id| id.parse() == Ok(account))
}

/// The comments and blank lines above a table.
fn text_above(table: &Table) -> String {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().to_owned()
}
