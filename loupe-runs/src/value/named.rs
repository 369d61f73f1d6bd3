//! Enums whose variants each have one name, used on the wire and in storage alike.

/// Declares such an enum, with `ALL`, `as_str`, `Display`, `FromStr`, serde and a JSON schema.
macro_rules! named_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        $vis enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every variant. A later release may add more.
            $vis const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The name in the API and in storage.
            $vis const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        $crate::value::inline_schema!($name, { "type": "string", "enum": [$($text),+] });

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::value::InvalidValue;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let known = Self::ALL.iter().copied().find(|variant| variant.as_str() == text);
                known.ok_or_else(|| Self::Err::new(format!("must be one of {}", [$($text),+].join(", "))))
            }
        }
    };
}

pub(crate) use named_enum;
