//! Telling a prompt from the other lines of the type `user`.

use super::format::Line;

/// Tags with which Claude Code begins a note of its own to the model.
const NOTE_TAGS: [&str; 6] = [
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<bash-notification>",
    "<agent-notification>",
];
/// Tags of what an editor or Claude Code puts before a person's words.
const CONTEXT_TAGS: [&str; 3] = ["ide_opened_file", "ide_selection", "system-reminder"];

/// What a line of the type `user` is.
pub(super) enum UserLine<'a> {
    /// A prompt with the person's own words. They are empty if it has only an image.
    Prompt(&'a str),
    /// A slash command by its name, or a `!` command.
    Command(&'a str),
    Interrupt,
    ToolResult,
    /// A note of Claude Code's own, which only its tag or its origin marks.
    TaggedNote,
    /// Any other line that no person has written.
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
    if is_notification || NOTE_TAGS.iter().any(|tag| first.trim_start().starts_with(tag)) {
        return UserLine::TaggedNote;
    }
    if first.starts_with("<command-")
        && let Some(name) = text_within(first, "command-name")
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

/// The text that follows `<tag>`, up to the next tag.
fn text_within<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    rest.split('<').next()
}

/// A text without the [context](CONTEXT_TAGS) at its start.
fn without_context(text: &str) -> &str {
    let mut rest = text.trim_start();
    while let Some(tag) = leading_context_tag(rest) {
        let Some((_context, after)) = rest.split_once(&format!("</{tag}>")) else { return "" };
        rest = after.trim_start();
    }
    rest
}

fn leading_context_tag(text: &str) -> Option<&'static str> {
    let after_bracket = text.strip_prefix('<')?;
    CONTEXT_TAGS.into_iter().find(|tag| after_bracket.starts_with(tag))
}
