//! Keeps each row's scores, grouped by true class, for one-against-one rankings.

use super::{Request, Slot, Stored, Summary, Words};
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::metrics::order::{Envelope, Ranking, Reducers, Swept};
use crate::{Result, parallel};

/// The number of pairs grows with the square of the classes.
const MAX_CLASSES: usize = 2000;
const STEP_LEN: usize = 1024;

#[derive(Clone)]
pub(crate) struct ClassPairs {
    kind: Kind,
    /// Whether each pair of classes is ranked once by the difference of its scores, instead of once
    /// by each score.
    by_difference: bool,
    weighted: bool,
    /// For each class, its rows one after another: a score for each class, then the weight.
    rows: Vec<Vec<f64>>,
}

impl ClassPairs {
    pub fn of(request: &Request, kinds: &[Kind], by_difference: bool) -> Result<Slot> {
        let input @ (kind, width) = request.class_input(kinds)?;
        if width > MAX_CLASSES {
            return Err(request
                .refuse(format!("compares pairs of at most {MAX_CLASSES} classes, not {width}")));
        }
        let state = Self { kind, by_difference, weighted: false, rows: vec![Vec::new(); width] };
        let name = if by_difference { "pair_differences" } else { "pair_ranks" };
        Ok(Slot::new(name, input, Wants::TRUTH_CLASSES | Wants::values(kind), state)
            .keeping(16 * (width + 1)))
    }

    /// Returns the (positive, negative) classes of each ranking, in the order of `sweep`.
    pub fn pairs(&self) -> Vec<(usize, usize)> {
        let all = (0..self.rows.len()).flat_map(|a| (0..self.rows.len()).map(move |b| (a, b)));
        all.filter(|(a, b)| if self.by_difference { a < b } else { a != b }).collect()
    }

    fn ranking(&self, (positive, negative): (usize, usize)) -> Ranking {
        let mut ranking = Ranking::default();
        let width = self.rows.len() + 1;
        let score = |row: &[f64]| {
            if self.by_difference { row[positive] - row[negative] } else { row[positive] }
        };
        for class in [positive, negative] {
            for rows in self.rows[class].chunks(STEP_LEN * width) {
                let scores: Vec<f64> = rows.chunks_exact(width).map(score).collect();
                let weights = self.weighted.then(|| {
                    rows.chunks_exact(width).map(|row| row[width - 1]).collect::<Vec<_>>()
                });
                ranking.extend(
                    &scores,
                    &[0; STEP_LEN][..scores.len()],
                    u32::from(class != positive),
                    weights.as_deref(),
                );
            }
        }
        ranking
    }
}

impl Summary for ClassPairs {
    const KEEPS_ROWS: bool = true;

    fn empty(&self) -> Self {
        Self { rows: vec![Vec::new(); self.rows.len()], weighted: false, ..*self }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let width = self.rows.len() + 1;
        let mut place = |(row, &class): (usize, &u32)| {
            let rows = &mut self.rows[class as usize];
            rows.resize(rows.len() + width, block.weight(row));
            rows.len() - width
        };
        let starts: Vec<usize> = block.truth_classes.iter().enumerate().map(&mut place).collect();
        block.scores_by_class(self.kind, scratch, |column, scores| {
            for ((&class, start), &score) in block.truth_classes.iter().zip(&starts).zip(scores) {
                self.rows[class as usize][start + column] = score;
            }
        });
        self.weighted |= block.weights.is_some();
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.rows.iter_mut().zip(other.rows).for_each(|(mine, theirs)| mine.extend(theirs));
        self.weighted |= other.weighted;
    }

    fn save(&self, words: &mut Vec<u64>) {
        words.push(self.weighted.into());
        self.rows.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.weighted = words.read::<u64>()? != 0;
        self.rows = words.read_exactly(self.rows.len())?;
        words.require(self.rows.iter().all(|rows| rows.len() % (self.rows.len() + 1) == 0))
    }

    fn sweep(&self, reducers: &Reducers, _: Envelope) -> Vec<Vec<Swept>> {
        let pairs = self.pairs();
        let cells = self.rows.iter().map(Vec::len).sum::<usize>();
        let sweep = |at: usize| self.ranking(pairs[at]).sweep(reducers);
        if cells < 1 << 13 {
            (0..pairs.len()).map(sweep).collect()
        } else {
            parallel::map(pairs.len(), sweep)
        }
    }
}
