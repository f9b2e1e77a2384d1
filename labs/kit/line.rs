//! The observation line: `U59 <key>=<verdict> [name=value]...`, in ASCII.

use std::fmt::{self, Write};

/// The course's unit label, which opens every line.
pub const UNIT: &str = "U59";

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Pass,
    /// This engine cannot host the lab. Never counted as passed.
    Skip,
    /// The lab could not run.
    Error,
    /// The broker misbehaved.
    Fail,
}

impl Verdict {
    const ALL: [Self; 4] = [Self::Pass, Self::Skip, Self::Error, Self::Fail];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Skip => "SKIP",
            Self::Error => "ERROR",
            Self::Fail => "FAIL",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub key: String,
    pub verdict: Verdict,
    /// A value with an empty name stands alone, as the version does in `brokerVersion=PASS V5_5_1`.
    pub values: Vec<(String, String)>,
}

impl Line {
    pub fn new(key: &str, verdict: Verdict) -> Self {
        Self { key: key.to_owned(), verdict, values: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.values.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }

    /// Finds an observation anywhere in a line of text, say after a shell prompt.
    pub fn find(text: &str) -> Option<Self> {
        text.match_indices(UNIT).find_map(|(start, _)| {
            let mut words = text[start + UNIT.len()..].split_whitespace();
            let (key, verdict) = words.next()?.split_once('=')?;
            let verdict = Verdict::ALL.into_iter().find(|known| known.as_str() == verdict)?;
            let pairs = words.map(|word| word.split_once('=').unwrap_or(("", word)));
            Some(pairs.fold(Self::new(key, verdict), |line, (name, value)| line.with(name, unescape(value))))
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{UNIT} {}={}", self.key, self.verdict)?;
        self.values.iter().try_for_each(|(name, value)| match name.as_str() {
            "" => write!(f, " {}", escape(value)),
            _ => write!(f, " {name}={}", escape(value)),
        })
    }
}

/// Percent-encodes what is not visible ASCII. A `%` that cannot be misread stays, as in `%RETRY%group`.
pub fn escape(value: &str) -> String {
    let bytes = value.as_bytes();
    let mut escaped = String::new();
    for (at, &byte) in bytes.iter().enumerate() {
        if byte.is_ascii_graphic() && escape_at(&bytes[at..]).is_none() {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
    }
    escaped
}

pub fn unescape(escaped: &str) -> String {
    let mut rest = escaped.as_bytes();
    let mut bytes = Vec::new();
    while let Some(&first) = rest.first() {
        let (byte, width) = escape_at(rest).map_or((first, 1), |byte| (byte, 3));
        bytes.push(byte);
        rest = &rest[width..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn escape_at(bytes: &[u8]) -> Option<u8> {
    let digit = |byte: &u8| b"0123456789ABCDEF".iter().position(|known| known == byte);
    let [b'%', high, low, ..] = bytes else { return None };
    Some((digit(high)? * 16 + digit(low)?) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_survives_as_one_ascii_word() {
        for value in ["张 三", "%41", "100%", "a\nU59 delay=PASS", "%RETRY%dead", "a=b", ""] {
            let line = Line::new("retry", Verdict::Fail).with("", "V5_5_1").with("student", value);
            let written = line.to_string();
            assert!(written.is_ascii() && written.split_whitespace().count() == 4, "{written}");
            assert_eq!(Line::find(&format!("PS C:\\U59> {written}\r")), Some(line));
        }
    }

    #[test]
    fn system_topics_are_written_as_they_are() {
        assert_eq!(escape("%RETRY%billing,%DLQ%billing"), "%RETRY%billing,%DLQ%billing");
    }

    #[test]
    fn other_text_is_no_observation() {
        assert_eq!(Line::find("U59 is the unit; U59 delay=MAYBE"), None);
    }
}
