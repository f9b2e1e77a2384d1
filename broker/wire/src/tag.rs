//! Tags, and the hash by which a broker filters them.
//!
//! A ConsumeQueue entry holds only the hash of a message's tag, so the broker filters without
//! reading the message. Two tags can share a hash (`Aa` and `BB` do), which is why the client
//! compares the text again.

/// Java's `String.hashCode`, which counts in UTF-16 units.
pub fn java_hash(text: &str) -> i32 {
    extend_java_hash(0, text)
}

/// The hash of a text that goes on with `more`.
pub fn extend_java_hash(hash: i32, more: &str) -> i32 {
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    // Every send hashes its id and its tag, and ASCII needs no converting.
    if more.is_ascii() {
        more.bytes().map(u16::from).fold(hash, step)
    } else {
        more.encode_utf16().fold(hash, step)
    }
}

/// What a ConsumeQueue entry holds for this tag.
pub fn tag_code(tag: Option<&str>) -> i64 {
    tag.map_or(0, java_hash).into()
}

/// A subscription such as `A || B`. Empty or `*` means every message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TagExpression {
    tags: Vec<String>,
    codes: Vec<i32>,
}

impl TagExpression {
    pub fn parse(expression: &str) -> Self {
        if expression == "*" {
            return Self::default();
        }
        // Java's `trim` removes blanks and control characters, and no other white space.
        let tags = expression.split("||").map(|tag| tag.trim_matches(|c| c <= ' '));
        let tags: Vec<String> = tags.filter(|tag| !tag.is_empty()).map(String::from).collect();
        Self { codes: tags.iter().map(|tag| java_hash(tag)).collect(), tags }
    }

    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    pub fn codes(&self) -> &[i32] {
        &self.codes
    }

    /// The broker's test.
    pub fn matches_code(&self, tag_code: i64) -> bool {
        self.tags.is_empty() || self.codes.contains(&(tag_code as i32))
    }

    /// The client's test.
    pub fn matches_tag(&self, tag: Option<&str>) -> bool {
        self.tags.is_empty() || self.tags.iter().any(|wanted| Some(wanted.as_str()) == tag)
    }
}
