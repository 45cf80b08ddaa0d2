//! Serialises states as sequences of 64-bit words.

use crate::data::Label;
use crate::numeric::Sum;
use crate::{Error, Result};

/// The words of one stored state that are still unread.
pub(crate) struct Words<'a>(pub &'a [[u8; 8]]);

impl Words<'_> {
    pub fn read<T: Stored>(&mut self) -> Result<T> {
        T::load(self)
    }

    /// Fails unless `holds`. Used to reject stored data that breaks an invariant of its state.
    pub fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::Stored("a state does not fit its metric".into())) }
    }

    /// Reads a list that must have exactly `len` items.
    pub fn read_exactly<T: Stored>(&mut self, len: usize) -> Result<Vec<T>> {
        let items: Vec<T> = self.read()?;
        self.require(items.len() == len)?;
        Ok(items)
    }
}

/// A value with a stored form of at least one word.
pub(crate) trait Stored: Sized {
    fn save(&self, words: &mut Vec<u64>);
    fn load(words: &mut Words) -> Result<Self>;
}

impl Stored for u64 {
    fn save(&self, words: &mut Vec<u64>) {
        words.push(*self);
    }
    fn load(words: &mut Words) -> Result<Self> {
        words.require(!words.0.is_empty())?;
        let word = Self::from_le_bytes(words.0[0]);
        words.0 = &words.0[1..];
        Ok(word)
    }
}

impl Stored for u32 {
    fn save(&self, words: &mut Vec<u64>) {
        words.push((*self).into());
    }
    fn load(words: &mut Words) -> Result<Self> {
        let word = words.read::<u64>()?;
        words.require(word <= Self::MAX.into()).map(|()| word as Self)
    }
}

impl Stored for f64 {
    fn save(&self, words: &mut Vec<u64>) {
        words.push(self.to_bits());
    }
    fn load(words: &mut Words) -> Result<Self> {
        words.read().map(Self::from_bits)
    }
}

impl Stored for Sum {
    fn save(&self, words: &mut Vec<u64>) {
        (self.rounded, self.error).save(words);
    }
    fn load(words: &mut Words) -> Result<Self> {
        words.read().map(|(rounded, error)| Self { rounded, error })
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn save(&self, words: &mut Vec<u64>) {
        self.0.save(words);
        self.1.save(words);
    }
    fn load(words: &mut Words) -> Result<Self> {
        Ok((words.read()?, words.read()?))
    }
}

impl<T: Stored + Copy + Default, const N: usize> Stored for [T; N] {
    fn save(&self, words: &mut Vec<u64>) {
        self.iter().for_each(|item| item.save(words));
    }
    fn load(words: &mut Words) -> Result<Self> {
        let mut items = [T::default(); N];
        for item in &mut items {
            *item = words.read()?;
        }
        Ok(items)
    }
}

/// Stored as its length and then its items. A wrong length runs out of words before it can exhaust
/// memory.
impl<T: Stored> Stored for Vec<T> {
    fn save(&self, words: &mut Vec<u64>) {
        words.push(self.len() as u64);
        self.iter().for_each(|item| item.save(words));
    }
    fn load(words: &mut Words) -> Result<Self> {
        (0..words.read::<u64>()?).map(|_| words.read()).collect()
    }
}

/// Stored as a tag, then two words for a whole number or one word for each character of a text.
impl Stored for Label {
    fn save(&self, words: &mut Vec<u64>) {
        match self {
            Self::Int(value) => (0u64, [*value as u64, (*value >> 64) as u64]).save(words),
            Self::Text(text) => (1u64, text.chars().map(u64::from).collect::<Vec<_>>()).save(words),
            Self::Unnamed => words.push(2),
        }
    }
    fn load(words: &mut Words) -> Result<Self> {
        match words.read::<u64>()? {
            0 => {
                let [low, high]: [u64; 2] = words.read()?;
                return Ok(Self::Int(i128::from(high as i64) << 64 | i128::from(low)));
            }
            2 => return Ok(Self::Unnamed),
            _ => {}
        }
        let characters =
            words.read::<Vec<u64>>()?.into_iter().map(|word| char::from_u32(word.try_into().ok()?));
        let text: Option<String> = characters.collect();
        words.require(text.is_some())?;
        Ok(Self::Text(text.unwrap_or_default().into()))
    }
}
