//! A frame's `extFields`: names and values, all text.

use std::fmt::{self, Display};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};

/// Named values, in the order received. They share one buffer, so a field costs no allocation.
#[derive(Clone, Default)]
pub struct Fields {
    text: String,
    /// Where each field's name starts, where its value starts, and where that ends.
    bounds: Vec<[usize; 3]>,
}

impl Fields {
    /// Room for the fields of a usual send.
    fn roomy() -> Self {
        Self { text: String::with_capacity(384), bounds: Vec::with_capacity(16) }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.bounds.iter().map(|&[name, value, end]| (&self.text[name..value], &self.text[value..end]))
    }

    /// Of two values for one name, the first counts.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|&(other, _)| other == name).map(|(_, value)| value)
    }

    /// Adds or replaces.
    pub fn set(&mut self, name: &str, value: impl Display) {
        self.remove(name);
        self.push(name, &value.to_string());
    }

    pub fn remove(&mut self, name: &str) {
        self.bounds.retain(|&[start, end, _]| &self.text[start..end] != name);
    }

    pub(crate) fn push(&mut self, name: &str, value: &str) {
        if self.bounds.capacity() == 0 {
            *self = Self::roomy();
        }
        let start = self.text.len();
        self.text.push_str(name);
        self.text.push_str(value);
        self.bounds.push([start, start + name.len(), self.text.len()]);
    }
}

impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::roomy())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("extFields")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(name) = map.next_key_seed(AppendTo(&mut self.text))? {
            let value = map.next_value_seed(AppendTo(&mut self.text))?;
            self.bounds.push([name, value, self.text.len()]);
        }
        Ok(self)
    }
}

/// Appends a JSON value as text and says where it starts. Not every client quotes its numbers.
struct AppendTo<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for AppendTo<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<usize, D::Error> {
        json.deserialize_any(self)
    }
}

impl Visitor<'_> for AppendTo<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<usize, E> {
        self.0.push_str(text);
        Ok(self.0.len() - text.len())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<usize, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<usize, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<usize, E> {
        self.visit_str(&truth.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<usize, E> {
        self.visit_str("")
    }
}
