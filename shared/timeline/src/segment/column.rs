//! Columns as queries use them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt16Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, StringArray, UInt16Array};
use foldhash::HashMap;
use tares_store::Result;

use crate::pattern::magnitude::{Bounds, Magnitudes, read_magnitudes};
use crate::scope::Micros;
use crate::unreadable;

pub(crate) type Row = u16;

/// Text that repeats. Code 0 is "none"; code `n` is `values[n - 1]`.
#[derive(Clone)]
pub(crate) struct Dict {
    values: StringArray,
    pub codes: Vec<u16>,
}

impl Dict {
    pub fn constant(value: Option<&str>, rows: usize) -> Self {
        Self { values: StringArray::from_iter_values(value), codes: vec![value.is_some().into(); rows] }
    }

    /// A column that a segment leaves out has no values.
    pub fn from_column(column: Option<&ArrayRef>, rows: usize) -> Result<Self> {
        column.map_or_else(|| Ok(Self::constant(None, rows)), |column| Self::from_arrow(column))
    }

    pub fn from_arrow(array: &dyn Array) -> Result<Self> {
        let array = array.as_dictionary_opt::<UInt16Type>().ok_or_else(|| unreadable("a column is not text"))?;
        let mut codes: Vec<u16> = array.keys().values().iter().map(|key| key.wrapping_add(1)).collect();
        if let Some(nulls) = array.nulls() {
            codes.iter_mut().zip(nulls).for_each(|(code, valid)| *code *= u16::from(valid));
        }
        Ok(Self { values: array.values().as_string().clone(), codes })
    }

    pub fn into_arrow(self) -> ArrayRef {
        let nulls = self.codes.contains(&0).then(|| self.codes.iter().map(|&code| code != 0).collect());
        let keys = UInt16Array::new(self.codes.iter().map(|code| code.saturating_sub(1)).collect(), nulls);
        Arc::new(DictionaryArray::new(keys, Arc::new(self.values)))
    }

    /// One more than the highest code.
    pub fn size(&self) -> usize {
        self.values.len() + 1
    }

    pub fn value(&self, code: u16) -> Option<&str> {
        Some(self.values.value(usize::from(code.checked_sub(1)?)))
    }

    /// By code.
    pub fn values(&self) -> impl Iterator<Item = Option<&str>> {
        std::iter::once(None).chain(self.values.iter())
    }

    pub fn code(&self, row: Row) -> u16 {
        self.codes[usize::from(row)]
    }

    pub fn get(&self, row: Row) -> Option<&str> {
        self.value(self.code(row))
    }

    pub fn code_of(&self, value: &str) -> Option<u16> {
        self.values().position(|known| known == Some(value)).map(|code| code as u16)
    }

    pub fn with_codes(&self, codes: Vec<u16>) -> Self {
        Self { values: self.values.clone(), codes }
    }

    /// The same column with each value replaced.
    pub fn map(&self, values: &[Option<&str>]) -> Self {
        let mapped: Self = values.iter().copied().collect();
        mapped.with_codes(self.codes.iter().map(|&code| mapped.code(code)).collect())
    }

    pub fn weight(&self) -> usize {
        self.values.get_array_memory_size() + 2 * self.codes.len()
    }
}

impl<'a> FromIterator<Option<&'a str>> for Dict {
    fn from_iter<I: IntoIterator<Item = Option<&'a str>>>(values: I) -> Self {
        let mut builder = DictBuilder::default();
        values.into_iter().for_each(|value| builder.push(value));
        builder.finish(0)
    }
}

#[derive(Default)]
pub(super) struct DictBuilder<'a> {
    known: HashMap<&'a str, u16>,
    values: StringBuilder,
    codes: Vec<u16>,
    last: (Option<&'a str>, u16),
}

impl<'a> DictBuilder<'a> {
    pub fn push(&mut self, value: Option<&'a str>) {
        if value != self.last.0 {
            let next = (self.known.len() as u16).wrapping_add(1);
            let code = value.map_or(0, |value| {
                *self.known.entry(value).or_insert_with(|| {
                    self.values.append_value(value);
                    next
                })
            });
            self.last = (value, code);
        }
        self.codes.push(self.last.1);
    }

    /// Rows must come in order. Those that are skipped have no value.
    pub fn set(&mut self, row: usize, value: &'a str) {
        self.codes.resize(row, 0);
        self.push(Some(value));
    }

    pub fn finish(mut self, rows: usize) -> Dict {
        self.codes.resize(rows.max(self.codes.len()), 0);
        Dict { values: self.values.finish_cloned(), codes: self.codes }
    }
}

/// How large each line's numbers are.
pub(crate) struct MagnitudeColumn {
    codes: Vec<u16>,
    by_code: Vec<Magnitudes>,
}

impl MagnitudeColumn {
    pub fn new(stored: Dict) -> Self {
        let by_code = stored.values().map(|letters| read_magnitudes(letters.unwrap_or_default())).collect();
        Self { codes: stored.codes, by_code }
    }

    pub fn get(&self, row: Row) -> &Magnitudes {
        &self.by_code[usize::from(self.codes[usize::from(row)])]
    }

    /// Takes each of `rows` into the bounds of its group.
    pub fn widen(&self, rows: &[Row], group_of: &[u16], bounds: &mut [Bounds]) {
        rows.iter().for_each(|&row| bounds[usize::from(group_of[usize::from(row)])].include(*self.get(row)));
    }

    pub fn weight(&self) -> usize {
        2 * self.codes.len() + size_of_val(self.by_code.as_slice())
    }
}

/// Sorted times, at half the size where they allow it: they are the largest column that queries keep.
pub(crate) enum Times {
    Near { start: Micros, unit: Micros, steps: Vec<u32> },
    Far(Vec<Micros>),
}

impl Times {
    pub fn new(times: &[Micros]) -> Self {
        let start = times.first().copied().unwrap_or_default();
        let unit = if times.iter().all(|time| (time - start) % 1_000 == 0) { 1_000 } else { 1 };
        if times.last().is_some_and(|last| (last - start) / unit > u32::MAX.into()) {
            return Self::Far(times.to_vec());
        }
        let step = |time: &Micros| if unit == 1 { time - start } else { (time - start) / 1_000 } as u32;
        Self::Near { start, unit, steps: times.iter().map(step).collect() }
    }

    pub fn get(&self, row: Row) -> Micros {
        match self {
            Self::Near { start, unit, steps } => start + unit * Micros::from(steps[usize::from(row)]),
            Self::Far(times) => times[usize::from(row)],
        }
    }

    /// The first row at `time` or later.
    pub fn find(&self, time: Micros) -> Row {
        (match self {
            Self::Near { start, unit, steps } => {
                steps.partition_point(|&step| start + unit * Micros::from(step) < time)
            }
            Self::Far(times) => times.partition_point(|&known| known < time),
        }) as Row
    }

    pub fn within(&self, span: &Range<Micros>) -> Range<Row> {
        self.find(span.start)..self.find(span.end)
    }

    pub fn weight(&self) -> usize {
        match self {
            Self::Near { steps, .. } => 4 * steps.len(),
            Self::Far(times) => 8 * times.len(),
        }
    }
}
