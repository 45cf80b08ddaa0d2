//! Closed forms for areas under the curve of a ranking. The influences come from the sweep that
//! gives the area.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU64};

use super::spread::unevenness;
use super::{Family, Spread};
use crate::metrics::order::{Member, Segment, Swept};
use crate::numeric::simd::{sized_slice, vectorized};
use crate::numeric::{Sum, sum_rows};

/// What a ranking metric declares in order to have a closed form.
///
/// The metric must be a sum over the curve, divided by the weight of the positives and perhaps by
/// that of the negatives too. As in DeLong's method, a row's *placement* is the derivative of that
/// sum with respect to the row's weight.
#[derive(Debug)]
pub(crate) struct Placement {
    /// Writes the placements of a negative and a positive row at each score of a segment, counting
    /// only that segment. Returns what the segment adds to the placements of all higher scores. A
    /// sum over pairs is first divided by the weight of the row's opposite class.
    pub per_score: fn(&Segment, [&mut [f64]; 2]) -> [f64; 2],
    /// Whether the sum is over pairs of a positive and a negative, and so divided by both weights.
    pub is_over_pairs: bool,
}

/// The number of rows of one class in one segment, then the sums of `w`, `w p`, `w^2`, `w^2 p` and
/// `w^2 p^2`. Here `w` is a row's weight over its divisor, and `p` is its placement.
type ClassSums = [f64; 6];
/// The length of a segment's record: its number, what it adds to higher scores, and the sums of
/// each class.
const RECORD: usize = 3 + 2 * 6;

/// Each row's placement, with the number of its segment and its class.
pub(super) struct RowPlacements {
    placements: Vec<AtomicU64>,
    marks: Vec<AtomicU16>,
    segments: AtomicU16,
}

impl RowPlacements {
    pub fn new(rows: usize) -> Self {
        Self {
            placements: (0..rows).map(|_| AtomicU64::new(0)).collect(),
            marks: (0..rows).map(|_| AtomicU16::new(0)).collect(),
            // The mark 0 is left for masked cells.
            segments: AtomicU16::new(1),
        }
    }
}

impl Placement {
    fn divisors(&self, negatives: f64, positives: f64) -> [f64; 2] {
        [if self.is_over_pairs { negatives } else { positives }, positives]
    }

    /// Appends the record of a segment.
    pub(crate) fn reduce(&self, segment: &Segment, out: &mut Vec<f64>) {
        self.reduce_rows(segment, None, out);
    }

    /// Like [`Self::reduce`], and also stores each row's placement in `rows` if that is given.
    pub(super) fn reduce_rows(
        &self,
        segment: &Segment,
        rows: Option<&RowPlacements>,
        out: &mut Vec<f64>,
    ) {
        thread_local! {
            static BUFFERS: RefCell<([Vec<f64>; 2], Vec<Member>)> = RefCell::default();
        }
        BUFFERS.with_borrow_mut(|(buffers, members)| {
            let [of_negatives, of_positives] =
                buffers.each_mut().map(|buffer| sized_slice(buffer, segment.len()));
            let beyond = (self.per_score)(segment, [of_negatives, of_positives]);
            let placements = [&*of_negatives, &*of_positives];
            let shares = self.divisors(segment.negatives, segment.positives).map(f64::recip);
            let number = rows.map_or(0, |rows| rows.segments.fetch_add(1, Relaxed));
            members.clear();
            segment.members.inspect(|list| list(members));
            if let Some(rows) = rows {
                for &Member { score, row, class, .. } in &*members {
                    let placement = placements[usize::from(class)][score as usize];
                    rows.placements[row as usize].store(placement.to_bits(), Relaxed);
                    rows.marks[row as usize].store(2 * number + u16::from(class), Relaxed);
                }
            }
            let curves = [segment.fp, segment.tp];
            let sums = if segment.is_weighted {
                weighted_sums(members, placements, shares)
            } else {
                [0, 1].map(|at| plain_sums(curves[at], placements[at], shares[at]))
            };
            out.extend([f64::from(number), beyond[0], beyond[1]].iter().chain(sums.as_flattened()));
            members.clear();
            members.shrink_to(1 << 16);
        });
    }
}

fn weighted_sums(members: &[Member], placements: [&[f64]; 2], shares: [f64; 2]) -> [ClassSums; 2] {
    let mut sums = [ClassSums::default(); 2];
    for member in members {
        let class = usize::from(member.class);
        let w = member.weight * shares[class];
        let p = placements[class][member.score as usize];
        let terms = [1.0, w, w * p, w * w, w * w * p, w * w * p * p];
        sums[class].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    sums
}

/// Returns the sums of unweighted rows. `curve` is the cumulative number of rows of the class.
fn plain_sums(curve: &[f64], placements: &[f64], w: f64) -> ClassSums {
    let len = placements.len();
    let rows = curve[len] - curve[0];
    let columns = [&curve[..len], &curve[1..], placements, placements];
    let first = vectorized!(sum_rows(columns, |[before, after, p, _]| (after - before) * p));
    let second = vectorized!(sum_rows(columns, |[before, after, p, _]| (after - before) * p * p));
    [rows, w * rows, w * first, w * w * rows, w * w * first, w * w * second]
}

/// The totals of the records of a whole ranking.
pub(crate) struct RankSums {
    /// By segment number and class, the offset that turns a placement into the derivative of the
    /// value.
    offsets: Vec<[f64; 2]>,
    /// The number of rows of each class.
    pub rows: [f64; 2],
    pub value: f64,
    /// The variance of the value. For the ROC AUC of unweighted rows, it equals DeLong's.
    pub variance: f64,
    pub step: f64,
    unevenness: f64,
}

/// Returns Bessel's correction, since each class's rows are centred on their own mean.
fn small_sample_factor(rows: f64) -> f64 {
    rows / (rows - 1.0).max(1.0)
}

impl RankSums {
    pub(crate) fn of(placement: &Placement, swept: &Swept) -> Self {
        let records = &swept.values;
        let odds = swept.negatives / swept.positives;
        let mut below = [0.0; 2];
        let mut segments = Vec::new();
        for record in records.as_chunks::<RECORD>().0.iter().rev() {
            let sums: &[ClassSums] = record[3..].as_chunks().0;
            segments.push((record[0] as usize, below, sums));
            below = [below[0] + record[1], below[1] + record[2]];
        }
        let total = |class: usize, term: &dyn Fn(f64, ClassSums) -> f64| {
            Sum::of(segments.iter().map(|(_, below, sums)| term(below[class], sums[class])))
        };
        // The influences add up to zero, which gives the value.
        let derivatives = [0, 1].map(|class| total(class, &|below, s| s[2] + below * s[1]));
        let divisor_count = if placement.is_over_pairs { 2.0 } else { 1.0 };
        let value = (derivatives[0] + derivatives[1]) / divisor_count;
        let centres = [if placement.is_over_pairs { value } else { 0.0 }, value];
        let rows = [0, 1].map(|class| total(class, &|_, sums| sums[0]));
        let variance = |class: usize| {
            let squares = total(class, &|below, [.., w2, w2p, w2pp]| {
                let offset = below - centres[class];
                w2pp + offset * (2.0 * w2p + offset * w2)
            });
            // Anything smaller is the rounding error of a perfect ranking.
            let is_noise = squares < 1e-14 * total(class, &|_, sums| sums[5]);
            if is_noise { 0.0 } else { squares * small_sample_factor(rows[class]) }
        };
        let steps = [0, 1].map(|class| total(class, &|_, sums| sums[3]));
        let mut offsets = vec![[0.0; 2]; segments.len() + 1];
        for &(number, below, _) in &segments {
            offsets[number] = [below[0] - centres[0], below[1] - centres[1]];
        }
        let step = if placement.is_over_pairs { steps[0].max(steps[1]) } else { steps[1] };
        let sums = [1, 3].map(|at| total(0, &|_, sums| sums[at]));
        // Each class's shares are scaled back to shares of the positives' weight.
        let scale = if placement.is_over_pairs { odds } else { 1.0 };
        let weight = 1.0 + scale * sums[0];
        let squares = steps[1] + scale * scale * sums[1];
        let unevenness = unevenness(weight, squares, rows[0] + rows[1]);
        Self { offsets, rows, value, variance: variance(0) + variance(1), step, unevenness }
    }

    pub(super) fn spread(&self) -> Spread {
        let [negatives, positives] = self.rows;
        let plain =
            Spread::of_rows(self.variance, [f64::NAN; 2], negatives + positives, Family::Ranks);
        Spread {
            step: self.step,
            unevenness: self.unevenness,
            rarest: negatives.min(positives),
            ..plain
        }
    }

    /// Returns the influence of each row. `totals` are the weights of the negatives and the
    /// positives.
    pub(super) fn influences(
        &self,
        placement: &Placement,
        rows: RowPlacements,
        totals: [f64; 2],
        weights: Option<&[f64]>,
    ) -> Vec<f64> {
        let divisors = placement.divisors(totals[0], totals[1]);
        let scales = [0, 1].map(|at| small_sample_factor(self.rows[at]).sqrt() / divisors[at]);
        let offsets = self.offsets.as_flattened();
        let is_flat = self.variance == 0.0;
        let influence = |(row, (placement, mark)): (usize, (AtomicU64, AtomicU16))| {
            let mark = usize::from(mark.into_inner());
            let derivative = f64::from_bits(placement.into_inner()) + offsets[mark];
            let weight = weights.map_or(1.0, |weights| weights[row]);
            if is_flat { 0.0 } else { derivative * (weight * scales[mark % 2]) }
        };
        rows.placements.into_iter().zip(rows.marks).enumerate().map(influence).collect()
    }
}
