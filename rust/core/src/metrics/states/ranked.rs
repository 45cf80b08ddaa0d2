//! Every score with its class, for the exact metrics that depend on their order.

use super::{Key, Request, Slot, Stored, Summary, Words};
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::metrics::order::{Folds, Ranking, Swept};
use crate::numeric::elementary::{exp, larger, ln};
use crate::numeric::simd::{self, room, vectorized};
use crate::{Result, parallel};

const SCORE_FIRST: &[Kind] = &[Kind::Score, Kind::Logits, Kind::Prob];

/// One ranking for two classes. For more: one for each class against the rest, or all pooled.
#[derive(Clone)]
pub(crate) struct Ranked {
    kind: Kind,
    rankings: Vec<Ranking>,
}

impl Ranked {
    /// Of several kinds of prediction, it reads the one that scikit-learn's ROC AUC scorers do.
    pub fn scores(request: &Request) -> Result<Slot> {
        let many = request.layout.width(Kind::Score) > 2;
        Self::slot(
            request,
            if many { &[Kind::Logits, Kind::Prob, Kind::Score] } else { SCORE_FIRST },
        )
    }

    fn slot(request: &Request, kinds: &[Kind]) -> Result<Slot> {
        let input @ (kind, width) = request.class_input(kinds)?;
        let pooled = width > 2 && request.measure.word("average") == Some("micro");
        let rankings = vec![Ranking::default(); if width <= 2 || pooled { 1 } else { width }];
        Ok(Slot {
            key: Key {
                name: if pooled { "pooled_ranks" } else { "ranks" },
                input,
                parameters: Vec::new(),
            },
            wants: Wants::TRUTH_CLASSES | Wants::values(kind),
            binary: false,
            state: Box::new(Self { kind, rankings }),
        })
    }

    /// As [`Self::scores`], for a metric that changes when two classes swap places.
    pub fn scores_of_positive(request: &Request) -> Result<Slot> {
        Self::slot(request, SCORE_FIRST).map(|slot| Slot { binary: slot.key.input.1 <= 2, ..slot })
    }

    fn add(&mut self, class: u32, scores: &[f64], block: &Block) {
        let at = (class as usize).min(self.rankings.len() - 1);
        self.rankings[at].extend(scores, block.truth_classes, class, block.weights);
    }

    /// Raw logits of different rows are not comparable. Each class is ranked by its log-odds
    /// against the rest, which order rows as the softmax does but never saturate.
    fn add_log_odds(&mut self, block: &Block, scratch: &mut Scratch) {
        let (grid, rows) = (block.grid(Kind::Logits), block.rows);
        let [maxima, places, seconds, others] =
            scratch.floats.each_mut().map(|buffer| room(buffer, rows));
        grid.row_peaks(maxima, places);
        vectorized!({
            let rest = |x, column, top| if column == top { f64::NEG_INFINITY } else { x };
            grid.reduce_rows(|row| places[row], f64::MIN, rest, larger, seconds);
        });
        grid.row_exponentials(seconds, places, others);
        let (mut buffer, mut odds) = (Vec::new(), vec![0.0; rows]);
        let (mut denominators, mut best) = (vec![0.0; rows], vec![0.0; rows]);
        vectorized!(for row in 0..rows {
            denominators[row] = 1.0 + others[row] * exp(seconds[row] - maxima[row]);
            best[row] = (maxima[row] - seconds[row]) - ln(others[row]);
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
            self.add(class as u32, &odds, block);
        }
    }
}

impl Summary for Ranked {
    fn empty(&self) -> Self {
        Self { kind: self.kind, rankings: vec![Ranking::default(); self.rankings.len()] }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let (grid, buffer) = (block.grid(self.kind), &mut scratch.floats[0]);
        if grid.columns <= 2 {
            self.add(block.focus, block.binary_scores(self.kind, buffer), block);
        } else if self.kind == Kind::Logits {
            self.add_log_odds(block, scratch);
        } else {
            (0..grid.columns)
                .for_each(|class| self.add(class as u32, grid.gather(class, buffer), block));
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.rankings.iter_mut().zip(other.rankings).for_each(|(mine, theirs)| mine.merge(theirs));
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.rankings.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.rankings = words.read_exactly(self.rankings.len())?;
        Ok(())
    }

    fn sweep(&self, folds: &Folds) -> Vec<Vec<Swept>> {
        let (count, rows) = (self.rankings.len(), self.rankings[0].len());
        // A long ranking uses every thread itself, and one at a time keeps the peak memory low.
        if rows > 1 << 20 || count * rows < 1 << 14 {
            self.rankings.iter().map(|ranking| ranking.sweep(folds)).collect()
        } else {
            parallel::map(count, |class| self.rankings[class].sweep(folds))
        }
    }
}
