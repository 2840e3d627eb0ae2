//! A view of valid JSON that borrows from the body and parses only what is asked for.
//!
//! A field that is missing, null or of an unexpected type is simply absent, so no odd optional field fails a delivery.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;

use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::delivery::{DecodeError, Decoded};
use crate::limits;

/// Members past this many cannot be looked up. They stay in the payload.
const MEMBERS: usize = 2_000;

type Member<'a> = (Cow<'a, str>, Json<'a>);

#[derive(Clone, Debug)]
pub(crate) struct Json<'a> {
    raw: &'a str,
    members: OnceCell<Vec<Member<'a>>>,
}

impl<'a> Json<'a> {
    pub fn new(raw: &'a RawValue) -> Self {
        Self { raw: raw.get(), members: OnceCell::new() }
    }

    pub fn raw(&self) -> &'a str {
        self.raw
    }

    pub fn is_object(&self) -> bool {
        self.raw.starts_with('{')
    }

    pub fn is_array(&self) -> bool {
        self.raw.starts_with('[')
    }

    pub fn is_string(&self) -> bool {
        self.raw.starts_with('"')
    }

    /// An object's members that are not null.
    pub fn members(&self) -> &[Member<'a>] {
        if !self.is_object() {
            return &[];
        }
        self.members
            .get_or_init(|| serde_json::Deserializer::from_str(self.raw).deserialize_map(Members).unwrap_or_default())
    }

    /// The value at a dotted path. Keys may hold dots themselves, and a number indexes an array.
    pub fn get(&self, path: &str) -> Option<&Self> {
        let members = if self.is_array() { self.indexed() } else { self.members() };
        members.iter().find_map(|(key, value)| match path.strip_prefix(key.as_ref())? {
            "" => Some(value),
            rest => value.get(rest.strip_prefix('.')?),
        })
    }

    fn indexed(&self) -> &[Member<'a>] {
        self.members.get_or_init(|| {
            let items = self.items().into_iter().flatten().take(MEMBERS);
            items.enumerate().map(|(index, item)| (index.to_string().into(), item)).collect()
        })
    }

    /// An array's items; none for anything else.
    pub fn items(&self) -> Decoded<impl Iterator<Item = Self> + use<'a>> {
        let items = if self.is_array() {
            let parsed = serde_json::Deserializer::from_str(self.raw).deserialize_seq(Items);
            parsed.map_err(|_| DecodeError::too_many_events())?
        } else {
            Vec::new()
        };
        Ok(items.into_iter().map(Self::new))
    }

    /// A string, number or boolean as text, unless it is empty.
    pub fn scalar(&self) -> Option<Cow<'a, str>> {
        match self.raw.as_bytes() {
            [b'{' | b'[' | b'n', ..] | b"\"\"" => None,
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => Some(self.raw[1..self.raw.len() - 1].into()),
            [b'"', ..] => serde_json::from_str(self.raw).ok().map(|Text(text)| text),
            _ => Some(self.raw.into()),
        }
    }

    /// Like [`Self::scalar`], with arrays and objects as JSON.
    pub fn display(&self) -> Option<Cow<'a, str>> {
        if self.is_object() || self.is_array() { Some(self.raw.into()) } else { self.scalar() }
    }

    pub fn text(&self, path: &str) -> Option<Cow<'a, str>> {
        self.get(path)?.scalar()
    }

    /// The first of `paths` that holds a scalar.
    pub fn first(&self, paths: &[&str]) -> Option<Cow<'a, str>> {
        paths.iter().find_map(|path| self.text(path))
    }

    pub fn is(&self, path: &str, expected: &str) -> bool {
        self.text(path).is_some_and(|text| text == expected)
    }

    pub fn number(&self, path: &str) -> Option<f64> {
        number(&self.text(path)?)
    }

    /// The items of the array at `path`.
    pub fn list(&self, path: &str) -> Decoded<impl Iterator<Item = Self> + use<'a>> {
        Ok(self.get(path).map(Self::items).transpose()?.into_iter().flatten())
    }

    /// An object's members that are scalars.
    pub fn scalars(&self) -> impl Iterator<Item = (&str, Cow<'a, str>)> {
        self.members().iter().filter_map(|(name, value)| Some((name.as_ref(), value.scalar()?)))
    }

    /// The scalars of the object at `path`.
    pub fn pairs(&self, path: &str) -> impl Iterator<Item = (&str, Cow<'a, str>)> {
        self.get(path).into_iter().flat_map(Self::scalars)
    }
}

/// A finite number, however it is padded.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// `502` for `502.0`, which is how whole numbers come out of a spreadsheet or a data frame.
pub(crate) fn without_zero_fraction(number: &str) -> &str {
    number.strip_suffix(".0").unwrap_or(number)
}

/// A string read as bytes, because shippers that truncate lines leave half a surrogate pair behind.
struct Text<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Text<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Lossy).map(Text)
    }
}

struct Lossy;

impl<'de> Visitor<'de> for Lossy {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(String::from_utf8_lossy(bytes))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned().into())
    }
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<Member<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(8);
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            if members.len() < MEMBERS && value.get() != "null" {
                members.push((key, Json::new(value)));
            }
        }
        Ok(members)
    }
}

struct Items;

impl<'de> Visitor<'de> for Items {
    type Value = Vec<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element()? {
            if items.len() == limits::EVENTS {
                return Err(A::Error::custom("too many items"));
            }
            items.push(item);
        }
        Ok(items)
    }
}
