//! Masking secrets in what leaves the machine.

use std::{borrow::Cow, cmp::Reverse, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};

const MASK: &str = "[masked]";

/// A word that holds one of these, in a variable's name, suggests a secret.
const TELLING_PARTS: [&str; 7] = ["SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "COOKIE", "WEBHOOK"];
/// These suggest one only at a word's end: `MAX_TOKENS` and `KEYBOARD` do not.
const TELLING_ENDS: [&str; 6] = ["TOKEN", "KEY", "KEYS", "PASS", "PWD", "AUTH"];
const TELLING_WORDS: [&str; 5] = ["PW", "AUTHORIZATION", "PAT", "DSN", "JWT"];

/// How a secret is named where it is assigned, in a query, a dump of the environment, JSON, YAML or a header.
const NAME: &str = r#"(?:password|passwd|secret|token|(?:api|access|secret|private)[_-]?key)\\?["']?"#;

/// Each pattern keeps its groups, which are what stands before the secret and after it.
static SHAPES: LazyLock<[Regex; 12]> = LazyLock::new(|| {
    [
        // A key goes on only for as long as lines look like its own, since a line may just quote its first one.
        r"(?mx) () -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY
            (?: .*? -----END\ [A-Z\ ]*-----
              | .*
                (?: \n (?: [A-Za-z0-9+/=]{4} )* \r? $
                  | \n .* (?: Proc-Type | DEK-Info | Version | Comment ) : .*
                  | (?: \n .* )? \n .* [A-Za-z0-9+/]{20} .*
                )*
                (?: (?: \n .* )?? \n .*? -----END\ [A-Z\ ]*----- )?
            )",
        // What has only digits before a slash is a port.
        r"(://[^\s/:@]*:)(?:\d*[^\s\d/]\S*|\d+)(@)",
        r"(://)[\w-]{20,}(@)",
        r#"(?i)((?:\bbearer|authorization"?: *"?(?:basic|token)) +)[\w.~+/=-]{12,}"#,
        concat!(
            // In JSON, a line begins behind a letter.
            r"(\b|\\[nrt]|%3D)(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}",
            r"|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|(?:npm|hf|lr)_[A-Za-z0-9]{30,}",
            r"|pypi-[\w-]{40,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|hooks\.slack\.com/services/[\w/]+)",
        ),
        &format!(r#"(?i)({NAME} *[=:] *\\?["'])[^"'\n]{{3,}}[^"'\n\\]"#),
        &format!(r#"(?i)({NAME}=)[^\s"'&]{{6,}}"#),
        // In a sentence, such as "invalid token: expired", what follows has no digit.
        &format!(r#"(?i)({NAME} *[=:] +)[^\s"'\d]*\d[^\s"']{{0,200}}"#),
        r#"(?im)((?:password|passwd|passphrase): +)[^\s"']{4,}(\r?)$"#,
        r#"(?i)(\bcookie: *)[^\s=]+=[^\r\n"']*"#,
        r"(\b(?:mysql|mariadb)[^\n]*? -p)\S+",
        r#"(\bcurl [^\n]*?(?:-u|--user)[ =]?["']?[^\s:]+:)[^\s"']+"#,
    ]
    .map(compile)
});

/// An option or a name, and what stands between it and its value.
static NAMING: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"--([\w-]+) +["']?|([\w.-]+)(?:\\?["']? *[=:] *\\?["']|=)"#));

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a test uses each pattern")
}

/// The values to mask, the longest first.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Takes the values of the variables whose names suggest a secret, and the password of any that is a URL.
    pub(crate) fn among(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in variables {
            let name = name.to_ascii_uppercase();
            let password = url::Url::parse(&value).ok().and_then(|url| url.password().map(str::to_owned));
            secrets.extend(password.filter(|password| is_distinct(password, 8)));
            if suggests_a_secret(&name) && !(value.starts_with('/') && std::path::Path::new(&value).exists()) {
                let shortest = if name.contains("PASS") { 4 } else { 6 };
                // By lines, since a terminal or a logger may change what is between them.
                for line in value.lines().map(str::trim).filter(|line| is_distinct(line, shortest)) {
                    let in_json = serde_json::Value::from(line).to_string();
                    secrets.extend([line, &in_json[1..in_json.len() - 1]].map(str::to_owned));
                }
            }
        }
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        secrets.dedup();
        Self(secrets)
    }

    /// Whether `text` begins a private key and does not end it, so that the lines which follow are secret too.
    pub(crate) fn ends_in_a_key(text: &str) -> bool {
        let last = SHAPES[0].find_iter(text.as_bytes()).last();
        last.is_some_and(|key| key.end() == text.len() && memchr::memmem::find(key.as_bytes(), b"-----END ").is_none())
    }

    /// `text` without its secrets, and without the escape sequences that could hide one. Mask before cutting: a part of
    /// a secret is not found.
    pub(crate) fn mask(&self, text: &str) -> String {
        // By lines, so that a sequence which never ends does not take the rest with it.
        let lines: Vec<_> = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string()).collect();
        let mut text = lines.join("\n");
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        for shape in SHAPES.iter() {
            if let Cow::Owned(masked) = shape.replace_all(text.as_bytes(), format!("${{1}}{MASK}${{2}}").as_bytes()) {
                text = String::from_utf8_lossy(&masked).into_owned();
            }
        }
        mask_named_values(&text)
    }
}

/// Masks what is given to a name or an option that would suggest a secret as a variable's name.
fn mask_named_values(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for found in NAMING.captures_iter(text.as_bytes()) {
        let Some(name) = found.get(1).or(found.get(2)) else { continue };
        let (name, start) = (&text[name.range()], found.get_match().end());
        // Alone and in small letters, these are as a rule the keys of a map.
        if start < copied || ["key", "keys"].contains(&name) || !suggests_a_secret(&name.to_ascii_uppercase()) {
            continue;
        }
        let rest = &text[start..];
        let end = match text.as_bytes()[start - 1] {
            quote @ (b'"' | b'\'') => rest.find([char::from(quote), '\n']),
            _ => rest.find(|next: char| next.is_whitespace() || ['"', '\'', '&'].contains(&next)),
        };
        let value = rest[..end.unwrap_or(rest.len())].trim_end_matches('\\');
        if is_distinct(value, 4) && !value.starts_with(['-', '=']) {
            masked.push_str(&text[copied..start]);
            masked.push_str(MASK);
            copied = start + value.len();
        }
    }
    masked + &text[copied..]
}

fn suggests_a_secret(name: &str) -> bool {
    !["PWD", "OLDPWD"].contains(&name)
        && name.split(['_', '-', '.']).any(|word| {
            TELLING_ENDS.iter().any(|end| word.ends_with(end))
                || TELLING_WORDS.contains(&word)
                || TELLING_PARTS.iter().any(|part| word.contains(part))
        })
}

/// Masking a switch such as `USE_AUTH=true` would garble ordinary text.
fn is_distinct(value: &str, shortest: usize) -> bool {
    value.len() >= shortest && !["true", "false", "none", "enabled", "disabled"].contains(&&*value.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among(variables: &[(&str, &str)]) -> Secrets {
        Secrets::among(variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())))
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
