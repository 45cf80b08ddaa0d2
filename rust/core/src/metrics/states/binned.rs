//! Counts rows in fixed bins of the score, for metrics at thresholds and for calibration.

use std::sync::Arc;

use super::{Counts, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants, cut};
use crate::numeric::Sum;
use crate::numeric::simd::{sized_slice, vectorized};

/// Up to this many edges, comparing a score with each is faster than a binary search.
const FEW: usize = 48;

/// A histogram of scores by class. A score on an edge belongs to the bin below it.
#[derive(Clone)]
pub(crate) struct Binned {
    kind: Kind,
    /// Whether the scores are [`Block::confidences`], which are also summed in each bin.
    calibrates: bool,
    /// The edges between bins, in rising order.
    edges: Arc<[f64]>,
    /// For each bin, the weight of its negatives and positives, and its weighted sum of scores.
    bins: Vec<[Sum; 3]>,
}

impl Binned {
    fn slot(input: (Kind, usize), calibrates: bool, edges: Vec<f64>) -> Slot {
        let (name, extra) = if calibrates {
            ("calibration_bins", Wants::DISTRIBUTIONS)
        } else {
            ("threshold_bins", Wants::default())
        };
        let state = Self {
            kind: input.0,
            calibrates,
            edges: edges.clone().into(),
            bins: vec![Default::default(); edges.len() + 1],
        };
        let slot =
            Slot::new(name, input, Wants::TRUTH_CLASSES | Wants::values(input.0) | extra, state);
        slot.keyed(edges).binary(!calibrates || input.1 <= 2)
    }

    /// Creates the state for the confusion counts at each of `thresholds`.
    pub fn at(request: &Request, thresholds: &[f64]) -> Result<Slot> {
        let input = request.class_input(&[Kind::Prob, Kind::Logits, Kind::Score])?;
        if request.measure.numbers("thresholds").is_some() {
            request.decision_input()?;
        } else if input.0 == Kind::Score {
            return Err(request.refuse("needs prob= or logits=, or thresholds= for other scores"));
        }
        let mut edges: Vec<f64> =
            thresholds.iter().map(|&threshold| cut(input.0, Some(threshold))).collect();
        edges.sort_unstable_by(f64::total_cmp);
        edges.dedup();
        Ok(Self::slot(input, false, edges))
    }

    /// Creates the state for `count` equally wide bins of confidence.
    pub fn uniform(request: &Request, count: usize) -> Result<Slot> {
        let edges = (1..count).map(|edge| edge as f64 * (1.0 / count as f64)).collect();
        Ok(Self::slot(request.class_input(&[Kind::Prob, Kind::Logits])?, true, edges))
    }

    /// Returns each bin's weight of negatives, weight of positives and sum of scores, from the
    /// lowest bin up.
    pub fn bins(&self) -> Vec<[f64; 3]> {
        self.bins.iter().map(|bin| bin.map(Sum::value)).collect()
    }

    /// Returns the confusion counts when bins `i` and above are predicted positive, for `i` from 0
    /// to one past the last bin.
    pub fn cuts(&self) -> Vec<Counts> {
        let running = |bins: &mut dyn Iterator<Item = &[Sum; 3]>| {
            let mut reached = [Sum::default(); 2];
            let totals = bins.map(|bin| {
                (0..2).for_each(|class| reached[class].merge(bin[class]));
                reached.map(Sum::value)
            });
            std::iter::once([0.0; 2]).chain(totals).collect::<Vec<_>>()
        };
        let (below, above) = (running(&mut self.bins.iter()), running(&mut self.bins.iter().rev()));
        below
            .into_iter()
            .zip(above.into_iter().rev())
            .map(|([tn, fn_], [fp, tp])| Counts { tp, fp, fn_, tn })
            .collect()
    }

    /// Returns the confusion counts at each of the thresholds that the state was created for.
    pub fn counts_at(&self, thresholds: &[f64]) -> Vec<Counts> {
        let cuts = self.cuts();
        let edge = |threshold: f64| cut(self.kind, Some(threshold));
        thresholds
            .iter()
            .map(|&threshold| cuts[self.edges.partition_point(|&e| e <= edge(threshold))])
            .collect()
    }
}

impl Summary for Binned {
    const TAKES_ZEROS: bool = true;

    fn empty(&self) -> Self {
        Self {
            edges: Arc::clone(&self.edges),
            bins: vec![Default::default(); self.bins.len()],
            ..*self
        }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let mut cells = std::mem::take(&mut scratch.cells);
        let mut buffer = std::mem::take(&mut scratch.floats[3]);
        let ((scores, classes), positive) = if self.calibrates {
            (block.confidences(self.kind, scratch), 1)
        } else {
            (
                (block.binary_scores(self.kind, &mut scratch.floats[0]), block.truth_classes),
                block.focus,
            )
        };
        let places = sized_slice(&mut cells, block.rows);
        if self.edges.len() <= FEW {
            places.fill(0);
            vectorized!(for &edge in self.edges.iter() {
                places
                    .iter_mut()
                    .zip(scores)
                    .for_each(|(place, &score)| *place += u32::from(score > edge));
            });
        } else {
            let place = |score: &f64| self.edges.partition_point(|edge| edge < score) as u32;
            places.iter_mut().zip(scores).for_each(|(out, score)| *out = place(score));
        }
        let rows = places.iter().zip(classes).zip(scores).enumerate();
        let rows = rows.map(|(row, ((&place, &class), &score))| {
            (place as usize, usize::from(class == positive), score, block.weight(row))
        });
        // Scores are only summed for calibration. Otherwise they are clamped to zero.
        let highest_score = if self.calibrates { 1.0 } else { 0.0 };
        if 4 * self.bins.len() > block.rows {
            for (place, class, score, weight) in rows {
                self.bins[place][class].add(weight);
                self.bins[place][2].add(score.clamp(0.0, highest_score) * weight);
            }
        } else {
            // Plain sums for the block save most of the compensated additions.
            let table = sized_slice(&mut buffer, 4 * self.bins.len()).as_chunks_mut::<2>().0;
            table.fill([0.0; 2]);
            for (place, class, score, weight) in rows {
                let cell = &mut table[2 * place + class];
                *cell = [cell[0] + weight, cell[1] + score * weight];
            }
            for (bin, [negatives, positives]) in self.bins.iter_mut().zip(table.as_chunks().0) {
                bin[0].add(negatives[0]);
                bin[1].add(positives[0]);
                bin[2].add(if self.calibrates { negatives[1] + positives[1] } else { 0.0 });
            }
        }
        scratch.cells = cells;
        scratch.floats[3] = buffer;
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        let sums = self.bins.iter_mut().flatten();
        sums.zip(other.bins.into_iter().flatten()).for_each(|(sum, other)| sum.merge(other));
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.bins.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.bins = words.read_exactly(self.bins.len())?;
        Ok(())
    }
}
