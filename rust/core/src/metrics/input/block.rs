//! Some validated rows, as states see them.

use super::batch::Kind;
use super::grid::Grid;
use crate::numeric::elementary::ROUNDER;
use crate::numeric::simd::{self, room, vectorized};

/// At least one row, each of positive weight. Parts that no state wants are empty.
#[derive(Debug, Default)]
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
    pub truth: Grid<'a>,
    pub predictions: [Grid<'a>; 4],
}

/// Working memory for whichever state is reading a block.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub floats: [Vec<f64>; 4],
    pub codes: Vec<u32>,
    pub cells: Vec<u32>,
}

impl<'a> Block<'a> {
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
    if kind == Kind::Logits { (threshold / (1.0 - threshold)).ln() } else { threshold }
}
