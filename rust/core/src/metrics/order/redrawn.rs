//! A ranking that is ordered once, and then walked with a new count for each row.

use super::argsort::for_each_tie;
use super::sweep::{Envelope, Folds, Piece, Swept};
use crate::numeric::simd::{room, vectorized};

const PIECE: usize = 1024;
const POSITIVE: u8 = 1;
const ENDS_TIE: u8 = 2;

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
    /// Adds the rows from `first` on. Those whose class is `positive` are the positives.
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
pub(crate) struct Order(Entries);

impl Order {
    pub fn of(entries: Entries) -> Self {
        let parts = for_each_tie(&entries.scores, |tie, part: &mut Entries| {
            for at in tie.rows() {
                part.rows.push(entries.rows[at]);
                part.scores.push(entries.scores[at]);
                part.flags.push(entries.flags[at]);
                part.weights.extend(entries.weights.get(at));
            }
            part.flags.last_mut().into_iter().for_each(|flags| *flags |= ENDS_TIE);
        });
        let mut all = Entries::default();
        for part in parts {
            all.rows.extend(part.rows);
            all.scores.extend(part.scores);
            all.flags.extend(part.flags);
            all.weights.extend(part.weights);
        }
        Self(all)
    }

    /// As `Ranking::sweep`, with each row as many times as `counts` says.
    pub fn sweep(&self, counts: &[u8], folds: &Folds, buffer: &mut Vec<u8>) -> Vec<Swept> {
        let Entries { rows, flags, weights, .. } = &self.0;
        let drawn = room(buffer, rows.len());
        drawn.iter_mut().zip(rows).for_each(|(out, &row)| *out = counts[row as usize]);
        if weights.is_empty() {
            let mut totals = [0.0; 2];
            for (drawn, flags) in drawn.chunks(1 << 20).zip(flags.chunks(1 << 20)) {
                let (all, positives) =
                    vectorized!(drawn.iter().zip(flags).fold((0, 0), |sums, pair| {
                        (
                            sums.0 + u32::from(*pair.0),
                            sums.1 + u32::from(pair.0 * (pair.1 & POSITIVE)),
                        )
                    }));
                totals = [totals[0] + f64::from(all - positives), totals[1] + f64::from(positives)];
            }
            // Both counts share one integer, so that a row is one addition.
            let step = |sum: u64, _, count: u8, is_positive: u8| {
                sum + (u64::from(count) << (32 * is_positive))
            };
            let read = |sum: u64| [f64::from(sum as u32), f64::from((sum >> 32) as u32)];
            return self.walk(drawn, totals, folds, step, read);
        }
        let step = |sums: [f64; 2], at: usize, count: u8, is_positive: u8| {
            let weight = weights[at] * f64::from(count);
            let positive = weight * f64::from(is_positive);
            [sums[0] + (weight - positive), sums[1] + positive]
        };
        // Added in the same order as the curve, which then ends exactly at them.
        let totals = (0..drawn.len())
            .fold([0.0; 2], |sums, at| step(sums, at, drawn[at], flags[at] & POSITIVE));
        self.walk(drawn, totals, folds, step, |sums| sums)
    }

    /// `step` adds an entry to the running sums, which `read` gives as negatives and positives.
    #[inline(always)]
    fn walk<S: Copy + Default>(
        &self,
        drawn: &[u8],
        [negatives, positives]: [f64; 2],
        folds: &Folds,
        step: impl Fn(S, usize, u8, u8) -> S,
        read: impl Fn(S) -> [f64; 2] + Copy,
    ) -> Vec<Swept> {
        let mut swept = vec![Swept { positives, negatives, values: Vec::new() }; folds.len()];
        let most = drawn.len().min(PIECE);
        let (mut points, mut scores) = (vec![S::default(); most + 1], vec![0.0; most + 1]);
        let (mut tp, mut fp) = (vec![0.0; most + 1], vec![0.0; most + 1]);
        let (mut sums, mut is_drawn) = (S::default(), false);
        for (first, drawn) in (0..).step_by(PIECE).zip(drawn.chunks(PIECE)) {
            let entries = drawn.iter().zip(&self.0.flags[first..]).zip(&self.0.scores[first..]);
            let (mut len, scores) = (0, &mut scores[..points.len()]);
            for (at, ((&count, &flags), &score)) in (first..).zip(entries) {
                sums = step(sums, at, count, flags & POSITIVE);
                (points[len], scores[len]) = (sums, score);
                // A tie makes a point only if one of its rows was drawn.
                let ends = flags & ENDS_TIE != 0;
                is_drawn |= count > 0;
                len += usize::from(ends & is_drawn);
                is_drawn &= !ends;
            }
            if len > 0 {
                vectorized!(for ((fp, tp), &point) in
                    fp[1..].iter_mut().zip(&mut tp[1..]).zip(&points[..len])
                {
                    [*fp, *tp] = read(point);
                });
                let (scores, envelope) = (&scores[..len], Envelope::Middle);
                let piece = Piece {
                    tp: &tp[..=len],
                    fp: &fp[..=len],
                    positives,
                    negatives,
                    scores,
                    envelope,
                };
                folds
                    .iter()
                    .zip(&mut swept)
                    .for_each(|(fold, swept)| fold(&piece, &mut swept.values));
                (fp[0], tp[0]) = (fp[len], tp[len]);
            }
        }
        swept
    }

    /// For each row of a two-class ranking: whether it is positive, and the weight of the other
    /// class that it is rightly ordered against, with ties counting half.
    pub fn placements(&self) -> (Vec<bool>, Vec<f64>) {
        let Entries { rows, flags, weights, .. } = &self.0;
        let class = |at: usize| usize::from(flags[at] & POSITIVE);
        let add = |mut sums: [f64; 2], at: usize| {
            sums[class(at)] += weights.get(at).unwrap_or(&1.0);
            sums
        };
        let [negatives, _] = (0..rows.len()).fold([0.0; 2], add);
        let (mut is_positive, mut beaten) = (vec![false; rows.len()], vec![0.0; rows.len()]);
        let (mut start, mut before) = (0, [0.0; 2]);
        for tie in flags.split_inclusive(|flags| flags & ENDS_TIE != 0) {
            let after = (start..start + tie.len()).fold(before, add);
            let of_class = [before[1].midpoint(after[1]), negatives - before[0].midpoint(after[0])];
            for (at, &row) in (start..).zip(&rows[start..start + tie.len()]) {
                (is_positive[row as usize], beaten[row as usize]) =
                    (class(at) == 1, of_class[class(at)]);
            }
            (start, before) = (start + tie.len(), after);
        }
        (is_positive, beaten)
    }
}
