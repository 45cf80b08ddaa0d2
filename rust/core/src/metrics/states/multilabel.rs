//! Confusion counts for a truth with a column of 0 or 1 for each label.

use foldhash::HashMap;

use super::confusion::binary_table;
use super::{Counts, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, MASKED, Scratch, Wants, cut};
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::numeric::{Sum, weighted_sum};

/// A row's numbers of true positives, false positives, false negatives and masked labels.
type Profile = [u32; 4];

#[derive(Clone)]
pub(crate) struct Multilabel {
    kind: Kind,
    cut: f64,
    /// Whether cells of the truth may be masked.
    masks: bool,
    /// The row-major 2 x 2 table of each label.
    tables: Vec<[Sum; 4]>,
    /// The weight of the rows with no mistake, and of the rows with at least one.
    rows: [Sum; 2],
    /// The weight of the rows of each profile, if some metric averages over rows.
    profiles: Option<HashMap<Profile, Sum>>,
}

impl Multilabel {
    pub fn counts(request: &Request) -> Result<Slot> {
        let input @ (kind, width) = request.decision_input()?;
        let threshold = request.measure.number("threshold");
        let average = request.measure.word("average");
        if average == Some("binary") {
            return Err(request.refuse(
                "needs average='macro', 'micro', 'weighted', 'samples' or None for a multilabel \
                 truth; for images or tokens pass layout='cells'",
            ));
        }
        if average == Some("samples") && request.measure.labels("labels").is_some() {
            return Err(request
                .refuse("cannot take labels= with average='samples'; select the columns first"));
        }
        let by_rows =
            average == Some("samples") || request.measure.metric().name == "classification_report";
        let tables = vec![Default::default(); width];
        let profiles = by_rows.then(HashMap::default);
        let state = Self {
            kind,
            cut: cut(kind, threshold),
            masks: request.measure.ignored().is_some(),
            tables,
            rows: Default::default(),
            profiles,
        };
        let flags = if kind == Kind::Response {
            Wants::TRUTH_FLAGS | Wants::RESPONSE_FLAGS
        } else {
            Wants::TRUTH_FLAGS
        };
        Ok(Slot::new("multilabel", input, Wants::TRUTH_VALUES | Wants::values(kind) | flags, state)
            .keyed(threshold)
            .masking_cells(true))
    }

    pub fn by_label(&self) -> Vec<Counts> {
        self.tables
            .iter()
            .map(|table| table.map(Sum::value))
            .map(|[tn, fp, fn_, tp]| Counts { tp, fp, fn_, tn })
            .collect()
    }

    /// Returns the weight of the rows that are entirely correct, and of the other rows.
    pub fn right_and_wrong(&self) -> [f64; 2] {
        self.rows.map(Sum::value)
    }

    /// Returns each distinct set of per-row counts, with the weight of the rows that have it.
    pub fn by_row(&self) -> Vec<(Counts, f64)> {
        let counts = |(profile, sum): (Profile, Sum)| {
            let [tp, fp, fn_, masked] = profile.map(f64::from);
            let tn = self.tables.len() as f64 - masked - tp - fp - fn_;
            (Counts { tp, fp, fn_, tn }, sum.value())
        };
        self.sorted_profiles().into_iter().map(counts).collect()
    }

    fn sorted_profiles(&self) -> Vec<(Profile, Sum)> {
        let mut sorted: Vec<_> =
            self.profiles.iter().flatten().map(|(key, &sum)| (*key, sum)).collect();
        sorted.sort_unstable_by_key(|entry| entry.0);
        sorted
    }
}

impl Summary for Multilabel {
    const TAKES_ZEROS: bool = true;

    fn empty(&self) -> Self {
        let profiles = self.profiles.as_ref().map(|_| HashMap::default());
        Self {
            tables: vec![Default::default(); self.tables.len()],
            rows: Default::default(),
            profiles,
            ..*self
        }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let rows = block.rows;
        let cut = self.cut;
        let is_masked = self.masks && block.has_masked_cells();
        let mut memory = vec![0u32; 5 * rows];
        let (masked, memory) = memory.split_at_mut(rows);
        let (predicted, memory) = memory.split_at_mut(rows);
        let (tp, memory) = memory.split_at_mut(rows);
        let (fp, fn_) = memory.split_at_mut(rows);
        for (label, sums) in self.tables.iter_mut().enumerate() {
            let truth = &block.truth_flags(label, &mut scratch.codes)[..rows];
            let values = block.grid(self.kind).column(label);
            let mut weights = block.weights;
            vectorized!(simd::map(values, predicted, |value| u32::from(value > cut)));
            if is_masked {
                let own = sized_slice(&mut scratch.floats[0], rows);
                for (row, &value) in block.truth.column(label).iter().enumerate() {
                    let is_known = u32::from(value != MASKED);
                    masked[row] += 1 - is_known;
                    predicted[row] &= is_known;
                    own[row] = block.weight(row) * f64::from(is_known);
                }
                weights = Some(own);
            }
            vectorized!({
                for ((((&truth, &predicted), tp), fp), fn_) in
                    truth.iter().zip(&*predicted).zip(&mut *tp).zip(&mut *fp).zip(&mut *fn_)
                {
                    *tp += truth & predicted;
                    *fp += predicted & !truth;
                    *fn_ += truth & !predicted;
                }
            });
            let table = binary_table(truth, predicted, weights, &mut scratch.cells);
            sums.iter_mut().zip(table).for_each(|(sum, weight)| sum.add(weight));
        }
        for (sum, is_wrong) in self.rows.iter_mut().zip([false, true]) {
            let marks = sized_slice(&mut scratch.floats[0], rows);
            vectorized!(simd::map2(fp, fn_, marks, |a, b| f64::from(u8::from(
                (a + b > 0) == is_wrong
            ))));
            sum.add(weighted_sum(marks, block.weights));
        }
        if let Some(profiles) = &mut self.profiles {
            (0..rows).for_each(|row| {
                profiles
                    .entry([tp[row], fp[row], fn_[row], masked[row]])
                    .or_default()
                    .add(block.weight(row))
            });
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        let theirs = other.tables.into_iter().flatten().chain(other.rows);
        self.tables
            .iter_mut()
            .flatten()
            .chain(&mut self.rows)
            .zip(theirs)
            .for_each(|(sum, other)| sum.merge(other));
        if let (Some(mine), Some(theirs)) = (&mut self.profiles, other.profiles) {
            theirs
                .into_iter()
                .for_each(|(profile, sum)| mine.entry(profile).or_default().merge(sum));
        }
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.tables.save(words);
        // The count of masked labels shares a word with the true positives, because format version
        // 1 had only three words.
        let packed = |([tp, fp, fn_, masked], sum): (Profile, Sum)| {
            ([u64::from(tp) | u64::from(masked) << 32, fp.into(), fn_.into()], sum)
        };
        (self.rows, self.sorted_profiles().into_iter().map(packed).collect::<Vec<_>>()).save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.tables = words.read_exactly(self.tables.len())?;
        self.rows = words.read()?;
        let profiles: Vec<([u64; 3], Sum)> = words.read()?;
        if let Some(mine) = &mut self.profiles {
            mine.extend(profiles.into_iter().map(|([first, fp, fn_], sum)| {
                ([first, fp, fn_, first >> 32].map(|count| count as u32), sum)
            }));
        }
        Ok(())
    }

    fn share(&mut self, twin: &Self) {
        if twin.profiles.is_some() {
            self.profiles.get_or_insert_default();
        }
    }
}
