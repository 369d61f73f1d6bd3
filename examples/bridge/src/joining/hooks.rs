//! One entry in an agent's settings, which has it run a command when a session ends. All else in the file stays as it
//! is.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::{
    ParseOptions,
    cst::{CstNode, CstRootNode},
    json,
};
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, Table};

use super::{remove_file, replace_file};

const EVENT: &str = "SessionEnd";
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A hook in one file of settings, with all that is needed to take it out again.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Hook {
    pub(super) file: PathBuf,
    command: String,
    /// The file's text without the hook, or `None` if there was no file.
    before: Option<String>,
    /// The file's text with the hook.
    after: String,
}

impl Hook {
    /// Works out the file's new text, and changes nothing yet. It fails if the file cannot be read or parsed.
    pub(super) fn plan(file: &Path, command: &str) -> Result<Self> {
        // If the file is a link, as into a repository of dotfiles, it stays one.
        let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        ensure!(!file.is_symlink(), "{} is a link to nothing", file.display());

        let before = read_settings(&file)?;
        let add = if is_toml(&file) { add_to_toml } else { add_to_json };
        let after = edit(&file, before.as_deref().unwrap_or_default(), |text| add(text, command))?;
        Ok(Self { file, command: command.to_owned(), before, after })
    }

    pub(super) fn install(&self) -> Result<()> {
        replace_file(&self.file, &self.after)
    }

    pub(super) fn is_installed(&self) -> bool {
        let Ok(Some(text)) = read_settings(&self.file) else { return false };
        self.remove_from(&text).is_ok_and(|without_hook| without_hook != text)
    }

    /// Gives the file its bytes back. If it has changed since, only the hook is taken out.
    pub(super) fn uninstall(&self) -> Result<()> {
        let Some(text) = read_settings(&self.file)? else { return Ok(()) };
        if text == self.after {
            return match &self.before {
                Some(before) => replace_file(&self.file, before),
                None => remove_file(&self.file),
            };
        }

        let without_hook = self.remove_from(&text)?;
        if without_hook != text {
            replace_file(&self.file, &without_hook)?;
        }
        Ok(())
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        let remove = if is_toml(&self.file) { remove_from_toml } else { remove_from_json };
        edit(&self.file, text, |text| remove(text, &self.command))
    }
}

/// The text of a file, or `None` if there is no such file.
fn read_settings(file: &Path) -> Result<Option<String>> {
    match fs::read_to_string(file) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cause).with_context(|| format!("cannot read {}", file.display())),
    }
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "toml")
}

/// Applies `change` to the `text` of `file`, and keeps any byte order mark. `change` returns `None` if it cannot parse
/// the text, and gives no reason, since a parser's own message could quote a key of the user's.
fn edit(file: &Path, text: &str, change: impl Fn(&str) -> Option<String>) -> Result<String> {
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    match change(&text[mark.len()..]) {
        Some(changed) => Ok(format!("{mark}{changed}")),
        None => bail!("{} cannot be parsed, or its hooks are no list", file.display()),
    }
}

fn parse_json(text: &str) -> Option<CstRootNode> {
    // The editor forgives more than an agent does.
    if !text.trim().is_empty() {
        serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    }
    CstRootNode::parse(text, &ParseOptions::default()).ok()
}

fn add_to_json(text: &str, command: &str) -> Option<String> {
    let root = parse_json(text)?;
    let entries = root.object_value_or_create()?.object_value_or_create("hooks")?.array_value_or_create(EVENT)?;
    entries.append(json!({ "hooks": [{ "type": "command", "command": command }] }));
    Some(root.to_string())
}

fn remove_from_json(text: &str, command: &str) -> Option<String> {
    let root = parse_json(text)?;
    let Some(entries) = root.object_value().and_then(|settings| settings.object_value("hooks")?.array_value(EVENT))
    else {
        return Some(root.to_string());
    };
    for entry in entries.elements() {
        let Some(hooks) = entry.as_object().and_then(|entry| entry.array_value("hooks")) else { continue };
        let hooks = hooks.elements();
        let is_only_hook = hooks.len() == 1;
        let Some(hook) = hooks.into_iter().find(|hook| command_of(hook).as_deref() == Some(command)) else { continue };
        if is_only_hook {
            entry.remove();
        } else {
            hook.remove();
        }
    }
    Some(root.to_string())
}

fn command_of(hook: &CstNode) -> Option<String> {
    hook.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}

/// The entry is put after the text, which so keeps its line ends too.
fn add_to_toml(text: &str, command: &str) -> Option<String> {
    let hook = Table::from_iter([("type", "command"), ("command", command)]);
    let with_hook = format!("{text}\n[[hooks.{EVENT}]]\n\n[[hooks.{EVENT}.hooks]]\n{hook}");
    with_hook.parse::<DocumentMut>().ok()?;
    Some(with_hook)
}

fn remove_from_toml(text: &str, command: &str) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let entries = document.get_mut("hooks").and_then(|hooks| hooks.as_table_mut()?.get_mut(EVENT));
    let Some(entries) = entries.and_then(Item::as_array_of_tables_mut) else { return Some(text.to_owned()) };

    let is_ours = |hook: &Table| hook.get("command").and_then(Item::as_str) == Some(command);
    let mut has_changed = false;
    for index in (0..entries.len()).rev() {
        let hooks = entries.get_mut(index).and_then(|entry| entry.get_mut("hooks")?.as_array_of_tables_mut());
        let Some(hooks) = hooks else { continue };
        if !hooks.iter().any(is_ours) {
            continue;
        }
        hooks.retain(|hook| !is_ours(hook));
        if hooks.is_empty() {
            entries.remove(index);
        }
        has_changed = true;
    }
    Some(if has_changed { document.to_string() } else { text.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMAND: &str = r#"'/my "bin"/loupe-runs' import"#;

    #[test]
    fn settings_come_back_byte_for_byte_or_keep_what_was_changed_since() {
        let own_hook = r#"{"hooks":{"SessionEnd":[{"hooks":[{"type":"command","command":"mine"}]}]},"model":"opus"}"#;
        for (name, text) in [
            ("settings.json", "\u{feff}{\r\n\t\"model\" : \"opus\"\r\n}"),
            ("settings.json", own_hook),
            ("config.toml", "# mine\r\nmodel = 'opus'"),
            ("config.toml", "model = 'opus'\n[[hooks.SessionEnd]]\nhooks = [{ type = 'command', command = 'mine' }]\n"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let file = folder.path().join(name);
            let now = || fs::read_to_string(&file).unwrap();
            fs::write(&file, text).unwrap();
            let hook = Hook::plan(&file, COMMAND).unwrap();
            hook.install().unwrap();
            assert!(now().contains("loupe-runs") && now().contains("mine") == text.contains("mine"), "{}", now());
            hook.uninstall().unwrap();
            assert_eq!(now(), text);

            hook.install().unwrap();
            fs::write(&file, now().replace("opus", "haiku")).unwrap();
            hook.uninstall().unwrap();
            assert!(!now().contains("loupe-runs") && now().contains("haiku"), "{}", now());
            assert_eq!(now().contains("mine"), text.contains("mine"));
            Hook::plan(&file, COMMAND).unwrap();
        }
    }

    #[test]
    fn settings_that_cannot_be_parsed_get_no_hook() {
        for (name, text) in [
            ("settings.json", r#"{"key": "hunter22",}"#),
            ("settings.json", r#"{"hooks": []}"#),
            ("settings.json", "[]"),
            ("config.toml", "key = hunter22"),
            ("config.toml", "hooks = { other = 1 }"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(name), text).unwrap();
            let why = format!("{:#}", Hook::plan(&folder.path().join(name), COMMAND).map(drop).unwrap_err());
            assert!(why.contains(name) && !why.contains("hunter22"), "{why}");
        }
    }
}
