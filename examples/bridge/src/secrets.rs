//! Masking secrets in what leaves the machine.

use std::{borrow::Cow, cmp::Reverse, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};

const MASK: &str = "[masked]";

/// A word of a variable's name suggests a secret if it contains one of these.
const SECRET_INFIXES: [&str; 7] = ["SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "COOKIE", "WEBHOOK"];
/// These suggest a secret only at a word's end: `MAX_TOKENS` and `KEYBOARD` do not.
const SECRET_SUFFIXES: [&str; 6] = ["TOKEN", "KEY", "KEYS", "PASS", "PWD", "AUTH"];
/// These suggest a secret only as a whole word.
const SECRET_WORDS: [&str; 5] = ["PW", "AUTHORIZATION", "PAT", "DSN", "JWT"];

/// How a secret is named where it is assigned, in a query, a dump of the environment, JSON, YAML or a header.
const NAME: &str = r#"(?:password|passwd|secret|token|(?:api|access|secret|private)[_-]?key)\\?["']?"#;

/// The index of the pattern for private keys in [`PATTERNS`].
const PRIVATE_KEY: usize = 0;

/// The usual shapes of secrets. A pattern's first group is what stands before the secret, and its second is what stands
/// after it. Masking keeps both.
static PATTERNS: LazyLock<[Regex; 12]> = LazyLock::new(|| {
    [
        // A private key. It goes on only for as long as lines look like its own, since a line may just quote its first
        // one.
        r"(?mx) () -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY
            (?: .*? -----END\ [A-Z\ ]*-----
              | .*
                (?: \n (?: [A-Za-z0-9+/=]{4} )* \r? $
                  | \n .* (?: Proc-Type | DEK-Info | Version | Comment ) : .*
                  | (?: \n .* )? \n .* [A-Za-z0-9+/]{20} .*
                )*
                (?: (?: \n .* )?? \n .*? -----END\ [A-Z\ ]*----- )?
            )",
        // The password in a URL. What has only digits before a slash is a port.
        r"(://[^\s/:@]*:)(?:\d*[^\s\d/]\S*|\d+)(@)",
        // A token as the user of a URL.
        r"(://)[\w-]{20,}(@)",
        // The credentials of an Authorization header.
        r#"(?i)((?:\bbearer|authorization"?: *"?(?:basic|token)) +)[\w.~+/=-]{12,}"#,
        // The tokens that are known by their prefixes.
        concat!(
            // In JSON a line begins after `\n`, whose letter hides the word's boundary.
            r"(\b|\\[nrt]|%3D)(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}",
            r"|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|(?:npm|hf|lr)_[A-Za-z0-9]{30,}",
            r"|pypi-[\w-]{40,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|hooks\.slack\.com/services/[\w/]+)",
        ),
        // A value that is assigned to a secret's name: in quotes, after `=`, or after a space.
        &format!(r#"(?i)({NAME} *[=:] *\\?["'])[^"'\n]{{3,}}[^"'\n\\]"#),
        &format!(r#"(?i)({NAME}=)[^\s"'&]{{6,}}"#),
        // In a sentence, such as "invalid token: expired", what follows has no digit.
        &format!(r#"(?i)({NAME} *[=:] +)[^\s"'\d]*\d[^\s"']{{0,200}}"#),
        // A password at the end of a line, a Cookie header, and the options of `mysql` and `curl`.
        r#"(?im)((?:password|passwd|passphrase): +)[^\s"']{4,}(\r?)$"#,
        r#"(?i)(\bcookie: *)[^\s=]+=[^\r\n"']*"#,
        r"(\b(?:mysql|mariadb)[^\n]*? -p)\S+",
        r#"(\bcurl [^\n]*?(?:-u|--user)[ =]?["']?[^\s:]+:)[^\s"']+"#,
    ]
    .map(compile)
});

/// An option (the first group) or a name (the second), with all that stands between it and its value.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"--([\w-]+) +["']?|([\w.-]+)(?:\\?["']? *[=:] *\\?["']|=)"#));

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a test uses each pattern")
}

/// The values to mask, the longest first.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Takes the values of the variables whose names suggest a secret, and the password of any that is a URL.
    pub(crate) fn from_variables(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in variables {
            if let Ok(url) = url::Url::parse(&value)
                && let Some(password) = url.password()
                && is_maskable(password, 8)
            {
                secrets.push(password.to_owned());
            }

            let name = name.to_ascii_uppercase();
            if !suggests_a_secret(&name) || is_existing_path(&value) {
                continue;
            }
            let min_length = if name.contains("PASS") { 4 } else { 6 };
            // Each line is a secret of its own, since a terminal or a logger may change what is between them.
            for line in value.lines().map(str::trim).filter(|line| is_maskable(line, min_length)) {
                secrets.push(line.to_owned());
                secrets.push(json_escaped(line));
            }
        }
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        secrets.dedup();
        Self(secrets)
    }

    /// Whether `text` begins a private key and does not end it, so that the lines which follow are secret too.
    pub(crate) fn ends_inside_private_key(text: &str) -> bool {
        let Some(key) = PATTERNS[PRIVATE_KEY].find_iter(text.as_bytes()).last() else { return false };
        key.end() == text.len() && memchr::memmem::find(key.as_bytes(), b"-----END ").is_none()
    }

    /// Returns `text` without its secrets, and without the escape sequences that could hide one. Mask a text before
    /// cutting it, since a part of a secret is not found.
    pub(crate) fn mask(&self, text: &str) -> String {
        // It goes by lines, so that an escape sequence which never ends does not take the rest with it.
        let lines: Vec<_> = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string()).collect();
        let mut text = lines.join("\n");

        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }

        let replacement = format!("${{1}}{MASK}${{2}}");
        for pattern in PATTERNS.iter() {
            if let Cow::Owned(masked) = pattern.replace_all(text.as_bytes(), replacement.as_bytes()) {
                text = String::from_utf8_lossy(&masked).into_owned();
            }
        }
        mask_assigned_values(&text)
    }
}

/// Masks the value of each name or option that would suggest a secret as a variable's name.
fn mask_assigned_values(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied_to = 0;
    for assignment in ASSIGNMENT.captures_iter(text.as_bytes()) {
        let Some(name) = assignment.get(1).or(assignment.get(2)) else { continue };
        let name = &text[name.range()];
        let value_start = assignment.get_match().end();
        // Alone and in small letters, these are as a rule the keys of a map.
        let is_map_key = ["key", "keys"].contains(&name);
        if value_start < copied_to || is_map_key || !suggests_a_secret(&name.to_ascii_uppercase()) {
            continue;
        }

        let value = value_at(text, value_start);
        if is_maskable(value, 4) && !value.starts_with(['-', '=']) {
            masked.push_str(&text[copied_to..value_start]);
            masked.push_str(MASK);
            copied_to = value_start + value.len();
        }
    }
    masked + &text[copied_to..]
}

/// The value that begins at `start`, right after an [`ASSIGNMENT`]. It ends at its closing quote, or else with its
/// word.
fn value_at(text: &str, start: usize) -> &str {
    let rest = &text[start..];
    let end = match text.as_bytes()[start - 1] {
        quote @ (b'"' | b'\'') => rest.find([char::from(quote), '\n']),
        _ => rest.find(|next: char| next.is_whitespace() || ['"', '\'', '&'].contains(&next)),
    };
    rest[..end.unwrap_or(rest.len())].trim_end_matches('\\')
}

/// Whether a variable's name, in capitals, suggests that its value is a secret.
fn suggests_a_secret(name: &str) -> bool {
    if ["PWD", "OLDPWD"].contains(&name) {
        return false;
    }
    name.split(['_', '-', '.']).any(|word| {
        SECRET_SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
            || SECRET_WORDS.contains(&word)
            || SECRET_INFIXES.iter().any(|infix| word.contains(infix))
    })
}

/// Whether a value can be masked without garbling ordinary text, as that of a switch such as `USE_AUTH=true` would.
fn is_maskable(value: &str, min_length: usize) -> bool {
    value.len() >= min_length && !["true", "false", "none", "enabled", "disabled"].contains(&&*value.to_lowercase())
}

fn is_existing_path(value: &str) -> bool {
    value.starts_with('/') && std::path::Path::new(value).exists()
}

/// A text as it stands between the quotes of a JSON string.
fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among(variables: &[(&str, &str)]) -> Secrets {
        Secrets::from_variables(variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())))
    }

    #[test]
    fn a_value_is_masked_where_its_name_suggests_a_secret() {
        for name in
            ["GH_TOKEN", "npm_config__authToken", "OPENAI_API_KEY", "PGPASSWORD", "MYSQL_PWD", "MY_SECRETS", "SSHPASS"]
        {
            assert_eq!(among(&[(name, "hunter22")]).mask("is hunter22."), "is [masked].", "{name}");
        }
        for (name, value) in [
            ("GIT_AUTHOR_NAME", "someone"),
            ("MAX_TOKENS", "100000"),
            ("PWD", "/no/such/folder"),
            ("SSH_AUTH_SOCK", "/dev/null"),
            ("ASK_PASS", "false"),
        ] {
            assert_eq!(among(&[(name, value)]).mask(value), value);
        }
    }

    #[test]
    fn a_value_is_found_in_the_forms_in_which_it_is_printed() {
        let secrets = among(&[
            ("A_KEY", "first-line\nsecond\"line\n"),
            ("B_KEY", "first-line-and-more"),
            ("DATABASE_URL", "postgres://app:hunter2000@db/app"),
        ]);
        for text in ["first-line", "first-line-and-more", "first\x1b[1m-line", r#"second\"line"#, "hunter2000"] {
            assert_eq!(secrets.mask(text), MASK);
        }
    }

    #[test]
    fn a_value_is_masked_in_text_by_its_name_option_or_header() {
        for form in [
            "DB_PASS=X STRIPE_KEY=X\nSECRET_KEY_BASE=X MYSQL_PWD='X' github_pat=X",
            "opts=\"DB_PASS=X\" é",
            "login --password X --token \"X\" --api-key=X --user ada",
            "mysql -h db -pX shop",
            "curl -s -u ada:X https://host",
            "password: X\r\nnext",
            r#"{"auth":"X"} {\"auth\": \"X\"}"#,
        ] {
            assert_eq!(Secrets::default().mask(&form.replace('X', "letters")), form.replace('X', MASK));
        }
        assert_eq!(Secrets::default().mask("Cookie: a=b; c=d\nok"), "Cookie: [masked]\nok");
        for ordinary in
            ["PWD=/home/ada MAX_TOKENS=4096 USE_AUTH=true", r#"{"key": "colour"} mkdir -p/a --no-auth --fast"#]
        {
            assert_eq!(Secrets::default().mask(ordinary), ordinary);
        }
    }

    #[test]
    fn the_usual_shapes_are_masked_and_ordinary_text_is_not() {
        let long = "a1B2".repeat(9);
        for (text, masked) in [
            (format!("key sk-ant-api03-{long}!"), "key [masked]!"),
            (format!("ghp_{long} eyJ{long}.{long}.{long}"), "[masked] [masked]"),
            (format!("AKIA{}", "A1".repeat(8)), "[masked]"),
            (format!("Authorization: Bearer {long}"), "Authorization: Bearer [masked]"),
            (
                format!(r#"?access_token={long}&a=1 "password": "{long}""#),
                r#"?access_token=[masked]&a=1 "password": "[masked]""#,
            ),
            (format!(r#""key:\nsk-ant-{long}\nlr_{long}""#), r#""key:\n[masked]\n[masked]""#),
            (format!("https://{long}@host pg://app:a/b@db"), "https://[masked]@host pg://app:[masked]@db"),
            (
                r#"PASSWORD='a b c' {\"secret\":\"a b c\"}"#.to_owned(),
                r#"PASSWORD='[masked]' {\"secret\":\"[masked]\"}"#,
            ),
            (
                format!("x-api-key: {long}\nSECRET_ACCESS_KEY = {long}"),
                "x-api-key: [masked]\nSECRET_ACCESS_KEY = [masked]",
            ),
            ("a\x1b]0;never ended\nerror".to_owned(), "a\nerror"),
            ("redis://:p@ss@host:1/0".to_owned(), "redis://:[masked]@host:1/0"),
            (format!("-----BEGIN RSA PRIVATE KEY-----\n{long}\n-----END RSA PRIVATE KEY-----\nok"), "[masked]\nok"),
            ("no -----BEGIN PRIVATE KEY----- here\nline 1\nerror: x".into(), "no [masked]\nline 1\nerror: x"),
            (
                format!("1: -----BEGIN PRIVATE KEY-----\n2:\n3: {long}\n4: Zg==\n5: -----END PRIVATE KEY-----\nok"),
                "1: [masked]\nok",
            ),
            (format!(r#"["-----BEGIN PRIVATE KEY-----\n{long}\n-----END PRIVATE KEY-----", 1]"#), r#"["[masked]", 1]"#),
        ] {
            assert_eq!(Secrets::default().mask(&text), masked);
        }
        let ordinary = "task-runner-of-the-month at http://host:8080/a@b used 5 tokens: the password is wrong, invalid token: expired";
        assert_eq!(Secrets::default().mask(ordinary), ordinary);
    }
}
