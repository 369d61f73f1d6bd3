//! Picking options and the prompt out of an agent's arguments. Each option is given by all of its names.

/// The last value of an option, written as `NAME VALUE` or as `NAME=VALUE`.
pub(crate) fn value<'a>(arguments: &'a [String], names: &[&str]) -> Option<&'a str> {
    for (index, word) in arguments.iter().enumerate().rev() {
        if let Some((name, value)) = word.split_once('=')
            && names.contains(&name)
        {
            return Some(value);
        }
        if names.contains(&word.as_str())
            && let Some(value) = arguments.get(index + 1)
        {
            return Some(value);
        }
    }
    None
}

/// The last value of an option, if that is a UUID.
pub(crate) fn uuid_value(arguments: &[String], names: &[&str]) -> Option<String> {
    value(arguments, names).filter(|id| uuid::Uuid::try_parse(id).is_ok()).map(str::to_owned)
}

/// Whether an option is present, with or without a value.
pub(crate) fn has(arguments: &[String], names: &[&str]) -> bool {
    arguments.iter().any(|word| names.contains(&word.split('=').next().unwrap_or(word)))
}

/// The first argument that is surely the prompt, since it follows nothing that could take it as a value. `switches` are
/// the options and subcommands that take no value.
pub(crate) fn prompt<'a>(arguments: &'a [String], switches: &[&str]) -> Option<&'a str> {
    let mut may_be_a_value = false;
    for word in arguments {
        let is_switch = switches.contains(&word.as_str());
        if !is_switch && !may_be_a_value && !word.starts_with('-') {
            return Some(word);
        }
        may_be_a_value = !is_switch;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn the_value_of_an_option_is_never_taken_for_the_prompt() {
        for (line, expected) in
            [("-p Look --model m", Some("Look")), ("Look -p", Some("Look")), ("-p --settings hunter2", None)]
        {
            assert_eq!(prompt(&words(line), &["-p"]), expected);
        }
        assert_eq!(value(&words("-m a exec --model=b --color=never"), &["-m", "--model"]), Some("b"));
    }
}
