//! Some validated rows, as states see them.

use super::batch::{Kind, MASKED};
use super::grid::Grid;
use crate::data::{Classes, Label};
use crate::numeric::elementary::{ROUNDER, exp, larger, ln, sigmoid};
use crate::numeric::simd::{self, room, vectorized};
use crate::numeric::{count_where, counted_sum};

/// At least one row, each of positive weight. Parts that no state wants are empty.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Block<'a> {
    pub rows: usize,
    pub weights: Option<&'a [f64]>,
    pub total_weight: f64,
    /// How many classes are known so far.
    pub classes: usize,
    /// Of two classes, the one that predictions are about: the positive one, or else the second.
    pub focus: u32,
    /// Whether the class in focus is known to be the positive one.
    pub has_positive: bool,
    pub truth_classes: &'a [u32],
    pub response_classes: &'a [u32],
    /// Each run of rows with one query: that query, and where the run ends.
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
    /// For the states of closed forms, which call on other states while they hold these.
    pub columns: [Vec<f64>; 2],
    weights: Vec<f64>,
}

impl<'a> Block<'a> {
    /// These rows in a stream of these classes.
    #[inline(always)]
    pub fn among(mut self, classes: &Classes) -> Self {
        self.classes = classes.len();
        let positive = (self.classes <= 2).then(|| classes.positive()).flatten();
        (self.focus, self.has_positive) = (positive.unwrap_or(1), positive.is_some());
        self
    }

    /// The weight of these rows, each as many times as `counts` says.
    pub fn weight_under(&self, counts: &[u8]) -> f64 {
        match self.weights {
            Some(weights) => counted_sum(weights, counts),
            None => count_where(counts, counts, |_| true).into(),
        }
    }

    /// Shows `visit` these rows with their weights times `counts`, so that some weigh zero.
    pub fn under(
        &self,
        counts: &[u8],
        scratch: &mut Scratch,
        visit: impl FnOnce(&Block, &mut Scratch),
    ) {
        let mut buffer = std::mem::take(&mut scratch.weights);
        let weights = room(&mut buffer, self.rows);
        vectorized!(match self.weights {
            Some(own) => simd::map2(counts, own, weights, |count, own| f64::from(count) * own),
            None => simd::map(counts, weights, f64::from),
        });
        visit(
            &Block { weights: Some(weights), total_weight: self.weight_under(counts), ..*self },
            scratch,
        );
        scratch.weights = buffer;
    }

    pub fn grid(&self, kind: Kind) -> Grid<'a> {
        self.predictions[kind as usize]
    }

    /// The predictions for the class in focus, from a matrix of one or two columns.
    pub fn binary_scores<'b>(&'b self, kind: Kind, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        let (grid, focus) = (self.grid(kind), self.focus as usize);
        match (grid.columns, kind) {
            (1, _) => grid.values,
            (_, Kind::Logits) => {
                let odds = room(buffer, self.rows);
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

    /// Shows `visit` the scores that rank the rows for each class.
    ///
    /// Raw logits of different rows are not comparable. Each class is ranked by its log-odds
    /// against the rest, which order rows as the softmax does but never saturate.
    pub fn scores_by_class(
        &self,
        kind: Kind,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, &[f64]),
    ) {
        let (grid, rows, mut buffer) = (self.grid(kind), self.rows, Vec::new());
        if kind != Kind::Logits {
            return (0..grid.columns)
                .for_each(|class| visit(class, grid.gather(class, &mut buffer)));
        }
        let [maxima, places, seconds, others] =
            scratch.floats.each_mut().map(|buffer| room(buffer, rows));
        grid.row_peaks(maxima, places);
        vectorized!({
            let rest = |x, column, top| if column == top { f64::NEG_INFINITY } else { x };
            grid.reduce_rows(|row| places[row], f64::MIN, rest, larger, seconds);
        });
        grid.row_exponentials(seconds, places, others);
        let (mut denominators, mut best, mut odds) =
            (vec![0.0; rows], vec![0.0; rows], vec![0.0; rows]);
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
                let (odds, denominators) = (&mut odds[..rows], &denominators[..rows]);
                let (places, best) = (&places[..rows], &best[..rows]);
                for row in 0..rows {
                    let behind = odds[row] - ln(denominators[row] - exp(odds[row]));
                    odds[row] = if places[row] == class as f64 { best[row] } else { behind };
                }
            });
            visit(class, &odds);
        }
    }

    /// What calibration compares: a probability, and 1 where its event happened. The event is the
    /// positive class of two, or the predicted class of more.
    pub fn confidences<'b>(
        &'b self,
        kind: Kind,
        scratch: &'b mut Scratch,
    ) -> (&'b [f64], &'b [u32]) {
        let (grid, truth, focus) = (self.grid(kind), self.truth_classes, self.focus);
        let (happened, [first, second, third, _]) =
            (room(&mut scratch.codes, self.rows), &mut scratch.floats);
        let chances = room(first, self.rows);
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
        let places = room(second, self.rows);
        grid.row_peaks(chances, places);
        vectorized!(simd::map2(truth, places, happened, |class, place| u32::from(
            f64::from(class) == place
        )));
        if kind == Kind::Logits {
            let others = room(third, self.rows);
            grid.row_exponentials(chances, places, others);
            vectorized!(simd::map(others, chances, |others| 1.0 / (1.0 + others)));
        }
        (chances, happened)
    }

    /// One column of a multilabel truth as the class numbers 0 and 1.
    pub fn truth_flags<'b>(&self, label: usize, buffer: &'b mut Vec<u32>) -> &'b [u32] {
        let flags = room(buffer, self.rows);
        vectorized!(simd::map(self.truth.column(label), flags, |value| u32::from(value > 0.0)));
        flags
    }

    /// Whether any cell of the truth is [`MASKED`].
    pub fn has_masked_cells(&self) -> bool {
        !vectorized!(simd::all(self.truth.values, |value| value != MASKED))
    }

    /// The weight of one row.
    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The predicted classes. Of two, the positive one wins above `threshold`; of more, the one
    /// with the largest value wins, and the first on ties.
    pub fn decide<'b>(
        &'b self,
        kind: Kind,
        threshold: Option<f64>,
        scratch: &'b mut Scratch,
    ) -> &'b [u32] {
        if kind == Kind::Response {
            return self.response_classes;
        }
        let (grid, decided) = (self.grid(kind), room(&mut scratch.codes, self.rows));
        let [first, second, ..] = &mut scratch.floats;
        if grid.columns <= 2 && self.has_positive {
            let (cut, focus) = (cut(kind, threshold), self.focus);
            let scores = self.binary_scores(kind, first);
            vectorized!(simd::map(scores, decided, |score| focus ^ u32::from(score <= cut)));
        } else {
            let places = room(second, self.rows);
            grid.row_peaks(room(first, self.rows), places);
            vectorized!(simd::map(places, decided, |place| (place + ROUNDER).to_bits() as u32));
        }
        decided
    }
}

/// The value above which a prediction is positive. A threshold on logits is a probability.
pub(crate) fn cut(kind: Kind, threshold: Option<f64>) -> f64 {
    let threshold = threshold.unwrap_or(0.5);
    if kind == Kind::Logits { (threshold.max(0.0) / (1.0 - threshold)).ln() } else { threshold }
}
