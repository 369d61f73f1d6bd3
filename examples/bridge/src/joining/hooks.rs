//! One entry in an agent's settings, which has it run a command when a session ends. All else in the file stays as it is.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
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

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Hook {
    pub(super) file: PathBuf,
    command: String,
    /// The file's text without the hook; `None` where there was no file.
    before: Option<String>,
    after: String,
}

impl Hook {
    /// Changes nothing yet. It fails where the file cannot be read or parsed.
    pub(super) fn plan(file: &Path, command: &str) -> Result<Self> {
        // Where it is a link, as into a repository of dotfiles, it stays one.
        let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        anyhow::ensure!(!file.is_symlink(), "{} is a link to nothing", file.display());
        let before = read(&file)?;
        let add = if is_toml(&file) { add_to_toml } else { add_to_json };
        let after = edit(&file, before.as_deref().unwrap_or_default(), |text| add(text, command))?;
        Ok(Self { file, command: command.to_owned(), before, after })
    }

    pub(super) fn install(&self) -> Result<()> {
        replace_file(&self.file, &self.after)
    }

    pub(super) fn is_in_place(&self) -> bool {
        let Ok(Some(text)) = read(&self.file) else { return false };
        self.taken_out_of(&text).is_ok_and(|without| without != text)
    }

    fn taken_out_of(&self, text: &str) -> Result<String> {
        let remove = if is_toml(&self.file) { remove_from_toml } else { remove_from_json };
        edit(&self.file, text, |text| remove(text, &self.command))
    }

    /// Gives the file its bytes back. If it has changed since, only the hook is taken out.
    pub(super) fn uninstall(&self) -> Result<()> {
        let Some(text) = read(&self.file)? else { return Ok(()) };
        if text == self.after {
            return match &self.before {
                Some(before) => replace_file(&self.file, before),
                None => remove_file(&self.file),
            };
        }
        let without = self.taken_out_of(&text)?;
        if without == text { Ok(()) } else { replace_file(&self.file, &without) }
    }
}

fn read(file: &Path) -> Result<Option<String>> {
    match fs::read_to_string(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", file.display())),
    }
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "toml")
}

/// A parser's own message could quote a key of the user's.
fn edit(file: &Path, text: &str, change: impl Fn(&str) -> Option<String>) -> Result<String> {
    let (mark, rest) = text.strip_prefix(BYTE_ORDER_MARK).map_or(("", text), |rest| (BYTE_ORDER_MARK, rest));
    let changed =
        change(rest).ok_or_else(|| anyhow!("{} cannot be parsed, or its hooks are no list", file.display()))?;
    Ok(format!("{mark}{changed}"))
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
    let command_of = |hook: &CstNode| hook.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok();
    let entries = root.object_value().and_then(|settings| settings.object_value("hooks")?.array_value(EVENT));
    for entry in entries.iter().flat_map(|entries| entries.elements()) {
        let Some(hooks) = entry.as_object().and_then(|entry| entry.array_value("hooks")) else { continue };
        let Some(ours) = hooks.elements().into_iter().find(|hook| command_of(hook).as_deref() == Some(command)) else {
            continue;
        };
        if hooks.elements().len() == 1 { entry.remove() } else { ours.remove() }
    }
    Some(root.to_string())
}

/// The entry is put after the text, which so keeps its line ends too.
fn add_to_toml(text: &str, command: &str) -> Option<String> {
    let hook = Table::from_iter([("type", "command"), ("command", command)]);
    let added = format!("{text}\n[[hooks.{EVENT}]]\n\n[[hooks.{EVENT}.hooks]]\n{hook}");
    added.parse::<DocumentMut>().is_ok().then_some(added)
}

fn remove_from_toml(text: &str, command: &str) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let is_ours = |hook: &Table| hook.get("command").and_then(Item::as_str) == Some(command);
    let entries = document.get_mut("hooks").and_then(|hooks| hooks.as_table_mut()?.get_mut(EVENT));
    let Some(entries) = entries.and_then(Item::as_array_of_tables_mut) else { return Some(text.to_owned()) };
    let mut has_changed = false;
    for place in (0..entries.len()).rev() {
        let hooks = entries.get_mut(place).and_then(|entry| entry.get_mut("hooks")?.as_array_of_tables_mut());
        let Some(hooks) = hooks.filter(|hooks| hooks.iter().any(is_ours)) else { continue };
        hooks.retain(|hook| !is_ours(hook));
        if hooks.is_empty() {
            entries.remove(place);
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
