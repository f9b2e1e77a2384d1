//! Java's `.properties` syntax, as people really write it.
//!
//! Where Java would misread what was plainly meant, we read what was meant: `D:\rocketmq\store` keeps
//! its backslashes, and neither a trailing `# comment` nor surrounding quotes become part of a value.

use std::fmt::Write;

use super::ConfigError;

const SEPARATORS: [char; 4] = ['=', ':', '＝', '：'];

/// The keys and values of a file, in order.
pub fn parse_properties(text: &str) -> Result<Vec<(String, String)>, ConfigError> {
    let text = text.replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(str::trim).enumerate();
    let mut settings = Vec::new();
    while let Some((_, first)) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        let mut line = first.to_string();
        while line.chars().rev().take_while(|&character| character == '\\').count() % 2 == 1 {
            line.pop();
            let Some((index, next)) = lines.next() else { break };
            if next.split_once('=').is_some_and(|(key, _)| key.trim().chars().all(char::is_alphanumeric)) {
                return Err(ConfigError::SwallowedLine { line: index });
            }
            line.push_str(next);
        }
        let key_end =
            line.find(|it: char| it.is_whitespace() || SEPARATORS.contains(&it)).unwrap_or(line.len());
        let (key, rest) = line.split_at(key_end);
        let rest = rest.trim_start();
        settings.push((key.into(), unescape(bare(rest.strip_prefix(SEPARATORS).unwrap_or(rest)))));
    }
    Ok(settings)
}

/// A value without its trailing comment and its quotes.
fn bare(value: &str) -> &str {
    // JSON may hold a password, in which anything can occur.
    let comment_from = if value.trim_start().starts_with('{') { value.rfind('}').unwrap_or(0) } else { 0 };
    let comment = [" #", "\t#"].iter().filter_map(|mark| value[comment_from..].find(mark)).min();
    let value = value[..comment.map_or(value.len(), |at| comment_from + at)].trim();
    ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}

fn unescape(mut rest: &str) -> String {
    let mut units: Vec<u16> = Vec::new();
    while let Some((before, after)) = rest.split_once('\\') {
        units.extend(before.encode_utf16());
        let hex = after.strip_prefix('u').and_then(|digits| u16::from_str_radix(digits.get(..4)?, 16).ok());
        let (unit, length) = match (hex, after.bytes().next()) {
            (Some(unit), _) => (unit, 5),
            (None, Some(byte @ (b'\\' | b':' | b'=' | b' ' | b'#' | b'!'))) => (byte.into(), 1),
            _ => (b'\\'.into(), 0),
        };
        units.push(unit);
        rest = &after[length..];
    }
    String::from_utf16_lossy(&units) + rest
}

/// One line of a file, in the ASCII that Java reads back exactly.
pub(super) fn line(key: &str, value: &str) -> String {
    let mut line = format!("{key}=");
    for unit in value.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'\\' | b'#')) => line.extend(['\\', byte.into()]),
            Ok(byte @ b' '..=b'~') => line.push(byte.into()),
            _ => write!(line, "\\u{unit:04X}").expect("a String accepts any text"),
        }
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of(text: &str) -> String {
        let settings = parse_properties(text).unwrap();
        assert_eq!((settings.len(), settings[0].0.as_str()), (1, "key"), "{text:?}");
        settings[0].1.clone()
    }

    #[test]
    fn every_way_of_writing_a_line_gives_the_same_value() {
        let ways = [
            "key=1s 5s",
            "  key = 1s 5s \r\n",
            "key: 1s 5s",
            "key\t1s 5s",
            "key＝1s 5s",
            "# title\r! note\r\rkey=1s 5s\r",
            "key=1s 5s   # two levels",
            "key=\"1s 5s\"",
            "key=1s \\\n    5s",
            "key=1s\\ 5\\u0073",
        ];
        for way in ways {
            assert_eq!(value_of(way), "1s 5s", "{way:?}");
        }
    }

    #[test]
    fn a_windows_path_reads_the_same_escaped_or_not() {
        assert_eq!(value_of(r"key=D:\users\rocketmq\temp"), r"D:\users\rocketmq\temp");
        assert_eq!(value_of(r"key=D\:\\users\\rocketmq\\temp"), r"D:\users\rocketmq\temp");
    }

    #[test]
    fn a_password_may_hold_a_comment_mark() {
        assert_eq!(value_of(r#"key={"password":"a #b"} # root"#), r#"{"password":"a #b"}"#);
    }

    #[test]
    fn a_trailing_backslash_does_not_swallow_the_next_setting() {
        let text = "storePathRootDir=D:\\store\\\nauthenticationEnabled=true";
        assert_eq!(parse_properties(text), Err(ConfigError::SwallowedLine { line: 1 }));
    }

    proptest::proptest! {
        #[test]
        fn no_text_panics(text in r#"[a-z\\u0-9=: #{}"'\n\r＝é]{0,40}"#) {
            let _ = parse_properties(&text);
        }
    }
}
