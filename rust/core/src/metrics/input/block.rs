//! A block: a few hundred validated rows, in the form that states read.

use super::batch::{Kind, MASKED};
use super::grid::Grid;
use crate::data::{Classes, Label};
use crate::numeric::elementary::{ROUNDER, exp, larger, ln, sigmoid};
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::numeric::{count_where, counted_sum};

/// At least one row, each of positive weight. Parts that no state wants are empty.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Block<'a> {
    pub rows: usize,
    pub weights: Option<&'a [f64]>,
    pub total_weight: f64,
    /// How many classes are known so far.
    pub classes: usize,
    /// With two classes, the class that predictions refer to: the positive one if known, or else
    /// the second.
    pub focus: u32,
    /// Whether `focus` is known to be the positive class.
    pub has_positive: bool,
    pub truth_classes: &'a [u32],
    pub response_classes: &'a [u32],
    /// For each run of rows with the same query, the query and the end of the run.
    pub queries: &'a [(Label, usize)],
    /// The slice or the resampling unit of each row.
    pub keys: &'a [u32],
    pub truth: Grid<'a>,
    pub predictions: [Grid<'a>; 4],
}

/// Working memory for whichever state is reading a block.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub floats: [Vec<f64>; 4],
    pub codes: Vec<u32>,
    pub cells: Vec<u32>,
    /// Reserved for the states of closed forms, which call other states while using these buffers.
    pub columns: [Vec<f64>; 2],
    weights: Vec<f64>,
}

impl<'a> Block<'a> {
    /// Sets the number of classes and the positive class from `classes`.
    #[inline(always)]
    pub fn with_classes(mut self, classes: &Classes) -> Self {
        self.classes = classes.len();
        let positive = (self.classes <= 2).then(|| classes.positive()).flatten();
        self.focus = positive.unwrap_or(1);
        self.has_positive = positive.is_some();
        self
    }

    /// Returns the total weight when each row is repeated as often as `counts` says.
    pub fn counted_weight(&self, counts: &[u8]) -> f64 {
        match self.weights {
            Some(weights) => counted_sum(weights, counts),
            None => count_where(counts, counts, |_| true).into(),
        }
    }

    /// Calls `visit` with this block, its weights multiplied by `counts`. Some weights may be zero.
    pub fn with_counts(
        &self,
        counts: &[u8],
        scratch: &mut Scratch,
        visit: impl FnOnce(&Block, &mut Scratch),
    ) {
        let mut buffer = std::mem::take(&mut scratch.weights);
        let weights = sized_slice(&mut buffer, self.rows);
        vectorized!(match self.weights {
            Some(own) => simd::map2(counts, own, weights, |count, own| f64::from(count) * own),
            None => simd::map(counts, weights, f64::from),
        });
        visit(
            &Block { weights: Some(weights), total_weight: self.counted_weight(counts), ..*self },
            scratch,
        );
        scratch.weights = buffer;
    }

    pub fn grid(&self, kind: Kind) -> Grid<'a> {
        self.predictions[kind as usize]
    }

    /// Returns the predictions for the class `focus`, from a matrix of one or two columns.
    pub fn binary_scores<'b>(&'b self, kind: Kind, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        let grid = self.grid(kind);
        let focus = self.focus as usize;
        match (grid.columns, kind) {
            (1, _) => grid.values,
            (_, Kind::Logits) => {
                let odds = sized_slice(buffer, self.rows);
                vectorized!(simd::map2(
                    grid.column(focus),
                    grid.column(1 - focus),
                    odds,
                    |a, b| a - b
                ));
                odds
            }
            _ => grid.column(focus),
        }
    }

    /// Calls `visit` with each class and the scores that rank the rows for that class.
    ///
    /// Raw logits of different rows are not comparable. Each class is ranked by its log-odds
    /// against the rest, which order rows as the softmax does but never saturate.
    pub fn scores_by_class(
        &self,
        kind: Kind,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, &[f64]),
    ) {
        let grid = self.grid(kind);
        let rows = self.rows;
        let mut buffer = Vec::new();
        if kind != Kind::Logits {
            return (0..grid.columns)
                .for_each(|class| visit(class, grid.gather(class, &mut buffer)));
        }
        let [maxima, places, seconds, others] =
            scratch.floats.each_mut().map(|buffer| sized_slice(buffer, rows));
        grid.row_peaks(maxima, places);
        vectorized!({
            let rest = |x, column, top| if column == top { f64::NEG_INFINITY } else { x };
            grid.reduce_rows(|row| places[row], f64::MIN, rest, larger, seconds);
        });
        grid.row_exponentials(seconds, places, others);
        let mut denominators = vec![0.0; rows];
        let mut best = vec![0.0; rows];
        let mut odds = vec![0.0; rows];
        vectorized!({
            let rows = others.iter().zip(&*seconds).zip(&*maxima);
            for (((others, second), top), (denominator, best)) in
                rows.zip(denominators.iter_mut().zip(&mut best))
            {
                (*denominator, *best) =
                    (1.0 + others * exp(second - top), (top - second) - ln(*others));
            }
        });
        for class in 0..grid.columns {
            let logits = grid.gather(class, &mut buffer);
            vectorized!({
                simd::map2(logits, maxima, &mut odds, |logit, top| logit - top);
                let odds = &mut odds[..rows];
                let denominators = &denominators[..rows];
                let (places, best) = (&places[..rows], &best[..rows]);
                for row in 0..rows {
                    let behind = odds[row] - ln(denominators[row] - exp(odds[row]));
                    odds[row] = if places[row] == class as f64 { best[row] } else { behind };
                }
            });
            visit(class, &odds);
        }
    }

    /// Returns each row's probability of an event, and 1 where the event happened, for calibration.
    /// With two classes the event is the positive class. With more, it is the predicted class.
    pub fn confidences<'b>(
        &'b self,
        kind: Kind,
        scratch: &'b mut Scratch,
    ) -> (&'b [f64], &'b [u32]) {
        let grid = self.grid(kind);
        let truth = self.truth_classes;
        let focus = self.focus;
        let happened = sized_slice(&mut scratch.codes, self.rows);
        let [first, second, third, _] = &mut scratch.floats;
        let chances = sized_slice(first, self.rows);
        if grid.columns <= 2 {
            let scores = self.binary_scores(kind, second);
            vectorized!(simd::map(truth, happened, |class| u32::from(class == focus)));
            if kind == Kind::Prob {
                return (scores, happened);
            }
            vectorized!(simd::map(
                scores,
                chances,
                #[inline(always)]
                |odds| sigmoid(odds)
            ));
            return (chances, happened);
        }
        let places = sized_slice(second, self.rows);
        grid.row_peaks(chances, places);
        vectorized!(simd::map2(truth, places, happened, |class, place| u32::from(
            f64::from(class) == place
        )));
        if kind == Kind::Logits {
            let others = sized_slice(third, self.rows);
            grid.row_exponentials(chances, places, others);
            vectorized!(simd::map(others, chances, |others| 1.0 / (1.0 + others)));
        }
        (chances, happened)
    }

    /// Returns one column of a multilabel truth as the class numbers 0 and 1.
    pub fn truth_flags<'b>(&self, label: usize, buffer: &'b mut Vec<u32>) -> &'b [u32] {
        let flags = sized_slice(buffer, self.rows);
        vectorized!(simd::map(self.truth.column(label), flags, |value| u32::from(value > 0.0)));
        flags
    }

    /// Returns whether any cell of the truth is [`MASKED`].
    pub fn has_masked_cells(&self) -> bool {
        !vectorized!(simd::all(self.truth.values, |value| value != MASKED))
    }

    /// Returns the weight of one row.
    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Returns the predicted class of each row.
    ///
    /// With two classes, that is the positive class for scores above `threshold`. With more, it is
    /// the class with the largest value, and the first one in a tie.
    pub fn predicted_classes<'b>(
        &'b self,
        kind: Kind,
        threshold: Option<f64>,
        scratch: &'b mut Scratch,
    ) -> &'b [u32] {
        if kind == Kind::Response {
            return self.response_classes;
        }
        let grid = self.grid(kind);
        let decided = sized_slice(&mut scratch.codes, self.rows);
        let [first, second, ..] = &mut scratch.floats;
        if grid.columns <= 2 && self.has_positive {
            let cut = cut(kind, threshold);
            let focus = self.focus;
            let scores = self.binary_scores(kind, first);
            vectorized!(simd::map(scores, decided, |score| focus ^ u32::from(score <= cut)));
        } else {
            let places = sized_slice(second, self.rows);
            grid.row_peaks(sized_slice(first, self.rows), places);
            vectorized!(simd::map(places, decided, |place| (place + ROUNDER).to_bits() as u32));
        }
        decided
    }
}

/// Returns the value above which a prediction is positive. For logits, `threshold` is a probability
/// and is converted to log-odds.
pub(crate) fn cut(kind: Kind, threshold: Option<f64>) -> f64 {
    let threshold = threshold.unwrap_or(0.5);
    if kind == Kind::Logits { (threshold.max(0.0) / (1.0 - threshold)).ln() } else { threshold }
}
