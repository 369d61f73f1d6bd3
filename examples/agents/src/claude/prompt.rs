//! Telling a prompt from the other lines of the type `user`.

use super::format::Line;

/// Tags with which Claude Code begins a note of its own to the model.
const NOTES: [&str; 6] = [
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<bash-notification>",
    "<agent-notification>",
];
/// Tags of what an editor or Claude Code puts before a person's words.
const CONTEXT: [&str; 3] = ["ide_opened_file", "ide_selection", "system-reminder"];

pub(super) enum UserLine<'a> {
    /// With the person's own words, which an image alone has none of.
    Prompt(&'a str),
    /// A slash command by its name, or a `!` command.
    Command(&'a str),
    Interrupt,
    ToolResult,
    /// A note of Claude Code's own, which only its tag or its origin marks.
    TaggedNote,
    Note,
}

pub(super) fn classify<'a>(line: &'a Line<'_>) -> UserLine<'a> {
    let first = line.texts().next().unwrap_or_default();
    if line.blocks().iter().any(|block| block.tool_use_id.0.is_some()) {
        return UserLine::ToolResult;
    }
    if line.interrupted_by_cancel.is_true() || first.starts_with("[Request interrupted by user") {
        return UserLine::Interrupt;
    }
    if line.is_meta.is_true() || line.is_compact_summary.is_true() || line.prompt_source.0 == Some("system") {
        return UserLine::Note;
    }
    let is_notification = line.origin.0.as_ref().is_some_and(|origin| origin.kind.ends_with("notification"));
    if is_notification || NOTES.iter().any(|tag| first.trim_start().starts_with(tag)) {
        return UserLine::TaggedNote;
    }
    if first.starts_with("<command-")
        && let Some(name) = within(first, "command-name")
    {
        return UserLine::Command(name);
    }
    if first.starts_with("<bash-input>") {
        // Its arguments may be secret, and the title says enough without them.
        return UserLine::Command("A shell command");
    }
    match line.texts().map(without_context).find(|text| !text.is_empty()) {
        Some(words) => UserLine::Prompt(words),
        None if line.texts().next().is_some() || line.blocks().iter().any(|block| block.source.is_some()) => {
            UserLine::Prompt("")
        }
        None => UserLine::Note,
    }
}

fn within<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    rest.split('<').next()
}

fn without_context(text: &str) -> &str {
    let mut rest = text.trim_start();
    while let Some(tag) = CONTEXT.iter().find(|tag| rest.strip_prefix('<').is_some_and(|rest| rest.starts_with(**tag)))
    {
        rest = rest.split_once(&format!("</{tag}>")).map_or("", |(_, after)| after).trim_start();
    }
    rest
}
