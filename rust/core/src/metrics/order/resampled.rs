//! A ranking that is sorted once, and then traversed with the row counts of each bootstrap
//! resample.

use std::mem::take;

use super::argsort::for_each_tie;
use super::sweep::{Reducers, Segment, Swept};
use crate::numeric::count_where;
use crate::numeric::simd::{self, sized_slice, vectorized};

/// How many resamples have their counts put into ranking order together.
pub(crate) const INTERLEAVED: usize = 8;
const SEGMENT: usize = 1024;
const POSITIVE: u8 = 1;
const ENDS_TIE: u8 = 2;

/// Working memory for a traversal, aligned so that no vector is written across two cache lines.
#[repr(C, align(64))]
struct Spare {
    /// The running totals of the negatives and the positives: seven unused values for alignment,
    /// the starting total, and one total for each entry.
    sums: [[f64; SEGMENT + 8]; 2],
    eights: Eights,
}

/// For each group of eight entries, their running totals and the total before the group.
type Eights = ([[u8; 8]; SEGMENT / 8], [[u16; 8]; SEGMENT / 8]);

/// Scores with their rows. A micro average has several for each row.
#[derive(Clone, Default)]
pub(crate) struct Entries {
    rows: Vec<u32>,
    scores: Vec<f64>,
    flags: Vec<u8>,
    /// Empty if the rows have no weights.
    weights: Vec<f64>,
}

impl Entries {
    /// Adds rows numbered from `first`. Those whose class is `positive` are the positives.
    pub fn extend(
        &mut self,
        first: u32,
        scores: &[f64],
        classes: &[u32],
        positive: u32,
        weights: Option<&[f64]>,
    ) {
        self.rows.extend(first..first + scores.len() as u32);
        self.scores.extend(scores);
        self.flags.extend(classes.iter().map(|&class| u8::from(class == positive)));
        self.weights.extend(weights.unwrap_or_default());
    }
}

/// Entries from the highest score down.
pub(crate) struct Order {
    entries: Entries,
    /// For each segment: where its ties end, counted from 1, and their scores.
    ties: Vec<(Vec<u16>, Vec<f64>)>,
}

impl Order {
    pub fn of(entries: Entries) -> Self {
        let parts = for_each_tie(&entries.scores, |tie, part: &mut Entries| {
            for at in tie.rows() {
                part.rows.push(entries.rows[at]);
                part.scores.push(entries.scores[at]);
                part.flags.push(entries.flags[at]);
                part.weights.extend(entries.weights.get(at));
            }
            if let Some(flags) = part.flags.last_mut() {
                *flags |= ENDS_TIE;
            }
        });
        let mut all = Entries::default();
        for part in parts {
            all.rows.extend(part.rows);
            all.scores.extend(part.scores);
            all.flags.extend(part.flags);
            all.weights.extend(part.weights);
        }
        let ties = |(flags, scores): (&[u8], &[f64])| {
            let entries = (1..).zip(scores).zip(flags).filter(|(_, flags)| *flags & ENDS_TIE != 0);
            entries.map(|((end, &score), _)| (end, score)).unzip()
        };
        let ties = all
            .flags
            .chunks(SEGMENT)
            .zip(take(&mut all.scores).chunks(SEGMENT))
            .map(ties)
            .collect();
        Self { entries: all, ties }
    }

    /// Sweeps the ranking for several resamples. `counts` has each row's count in each resample.
    pub fn sweep(
        &self,
        counts: &[[u8; INTERLEAVED]],
        reducers: &Reducers,
        drawn: &mut [Vec<u8>; INTERLEAVED],
    ) -> [Vec<Swept>; INTERLEAVED] {
        let rows = &self.entries.rows;
        let mut words = [0; SEGMENT];
        for (first, part) in (0..).step_by(SEGMENT).zip(rows.chunks(SEGMENT)) {
            simd::map(part, &mut words, |row| u64::from_le_bytes(counts[row as usize]));
            for (shift, drawn) in (0..).step_by(8).zip(&mut *drawn) {
                let out = &mut sized_slice(drawn, rows.len())[first..first + part.len()];
                vectorized!(simd::map(&words, out, move |word| (word >> shift) as u8));
            }
        }
        drawn.each_ref().map(|drawn| self.walk(&drawn[..rows.len()], reducers))
    }

    /// Writes the running totals of negatives and positives for the entries from `first` on.
    /// `drawn` are the counts of those entries, and the first values of `out` are the starting
    /// totals.
    fn accumulate(
        &self,
        first: usize,
        drawn: &[u8],
        out: &mut [&mut [f64]; 2],
        (eights, before): &mut Eights,
    ) {
        let flags = &self.entries.flags[first..];
        let [fp, tp] = out;
        if let Some(weights) = self.entries.weights.get(first..).filter(|each| !each.is_empty()) {
            let mut sums = [fp[0], tp[0]];
            let entries = drawn.iter().zip(weights).zip(flags);
            for (((&count, weight), flags), (fp, tp)) in
                entries.zip(fp[1..].iter_mut().zip(&mut tp[1..]))
            {
                let positive = count * (flags & POSITIVE);
                sums = [
                    sums[0] + weight * f64::from(count - positive),
                    sums[1] + weight * f64::from(positive),
                ];
                [*fp, *tp] = sums;
            }
            return;
        }

        for (class, out) in (0..).zip([fp, tp]) {
            vectorized!({
                let own =
                    move |count: u8, flags: u8| if flags & POSITIVE == class { count } else { 0 };
                simd::map2(drawn, flags, eights.as_flattened_mut(), own);
                let start = out[0];
                let mut reached = 0u16;
                for (eight, before) in
                    eights[..drawn.len().div_ceil(8)].iter_mut().zip(&mut *before)
                {
                    // One multiplication gives the running totals of eight small counts, one in
                    // each byte.
                    let totals = u64::from_le_bytes(*eight).wrapping_mul(0x0101_0101_0101_0101);
                    (*eight, *before) = (totals.to_le_bytes(), [reached; 8]);
                    reached += (totals >> 56) as u16;
                }
                let total = move |own: u8, before: u16| start + f64::from(before + u16::from(own));
                simd::map2(
                    eights.as_flattened(),
                    before.as_flattened(),
                    &mut out[1..=drawn.len()],
                    total,
                );
            });
        }
    }

    /// Applies the reducers to one resample, whose counts in ranking order are `drawn`.
    fn walk(&self, drawn: &[u8], reducers: &Reducers) -> Vec<Swept> {
        let mut spare = Spare { sums: [[0.0; _]; 2], eights: ([[0; 8]; _], [[0; 8]; _]) };
        let segments = || (0..).step_by(SEGMENT).zip(drawn.chunks(SEGMENT));
        let mut sums = spare.sums.each_mut().map(|sums| &mut sums[7..]);
        for (first, drawn) in segments() {
            if self.entries.weights.is_empty() {
                let of = |class| {
                    count_where(drawn, &self.entries.flags[first..], move |flags| {
                        flags & POSITIVE == class
                    })
                };
                (0..2).for_each(|class| sums[usize::from(class)][0] += f64::from(of(class)));
            } else {
                // Summing in the same order as the curve makes the curve end exactly at these
                // totals.
                self.accumulate(first, drawn, &mut sums, &mut spare.eights);
                sums.iter_mut().for_each(|sums| sums[0] = sums[drawn.len()]);
            }
        }
        let [negatives, positives] = sums.each_mut().map(|sums| take(&mut sums[0]));
        let mut swept = vec![Swept { positives, negatives, values: Vec::new() }; reducers.len()];
        let mut latest = [0.0; 2];
        for ((first, drawn), (ends, scores)) in segments().zip(&self.ties) {
            self.accumulate(first, drawn, &mut sums, &mut spare.eights);
            let reached = sums.each_ref().map(|sums| sums[drawn.len()]);
            let len = ends.len();
            for (sums, latest) in sums.iter_mut().zip(&mut latest) {
                if len < drawn.len() {
                    (1..).zip(ends).for_each(|(at, &end)| sums[at] = sums[usize::from(end)]);
                }
                sums[0] = *latest;
                *latest = sums[len];
            }
            // The curve starts at the first row that was drawn. Later rows of count zero repeat a
            // point.
            if let Some(start) = (0..len).find(|&at| sums[0][at + 1] + sums[1][at + 1] > 0.0) {
                let [fp, tp] = sums.each_ref().map(|sums| &sums[start..=len]);
                let scores = || &scores[start..];
                let segment = Segment::of_curve([fp, tp], [negatives, positives], &scores);
                reducers
                    .iter()
                    .zip(&mut swept)
                    .for_each(|(reducer, swept)| reducer(&segment, &mut swept.values));
            }
            (sums[0][0], sums[1][0]) = (reached[0], reached[1]);
        }
        swept
    }
}
