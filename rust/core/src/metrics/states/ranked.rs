//! Scores with their classes, for the metrics that depend on their order.

use super::{Request, Slot, Summary, Words};
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::metrics::order::{Entries, Envelope, Folds, Order, Ranking, Scores, Swept};
use crate::{Result, parallel};

/// What is ranked.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// Two classes, or each of more against the rest.
    Classes,
    /// Each column of a multilabel truth.
    Labels,
    /// See [`Block::confidences`].
    Confidences,
}

/// One ranking for each class or label, or one in all for two classes or a micro average.
#[derive(Clone)]
pub(crate) struct Ranked {
    kind: Kind,
    subject: Subject,
    rankings: Vec<Scores>,
}

impl Ranked {
    /// The source of the ranks of the first of `kinds` that is given.
    pub fn of(request: &Request, kinds: &[Kind]) -> Result<Slot> {
        let (subject, truth, input @ (kind, width)) = match request.layout.truth {
            1 => (Subject::Classes, Wants::TRUTH_CLASSES, request.class_input(kinds)?),
            _ => (
                Subject::Labels,
                Wants::TRUTH_VALUES | Wants::TRUTH_FLAGS,
                request.paired_input(kinds)?,
            ),
        };
        let several = width > 2 || subject == Subject::Labels;
        let pooled = several && request.measure.word("average") == Some("micro");
        let max_error = request.measure.number("max_error");
        let rankings = vec![Scores::new(max_error); if several && !pooled { width } else { 1 }];
        let name = ["ranks", "pooled_ranks", "label_ranks", "pooled_label_ranks"]
            [usize::from(pooled) + 2 * usize::from(subject == Subject::Labels)];
        Ok(Slot::new(name, input, truth | Wants::values(kind), Self { kind, subject, rankings })
            .keyed(max_error))
    }

    /// As [`Self::of`], for a metric of the positive class among two.
    pub fn binary(request: &Request, kinds: &[Kind]) -> Result<Slot> {
        request.class_input(kinds)?;
        Ok(Self::of(request, kinds)?.binary(true))
    }

    pub fn confidences(request: &Request) -> Result<Slot> {
        let input @ (kind, width) = request.class_input(&[Kind::Prob, Kind::Logits])?;
        let state = Self { kind, subject: Subject::Confidences, rankings: vec![Scores::new(None)] };
        let wants = Wants::TRUTH_CLASSES | Wants::values(kind) | Wants::DISTRIBUTIONS;
        // Two classes' probabilities are their own confidences, so that ranking is shared.
        let name = if kind == Kind::Prob && width <= 2 { "ranks" } else { "confidence_ranks" };
        Ok(Slot::new(name, input, wants, state).binary(width <= 2))
    }

    /// The order of the rows of `blocks` in each of its rankings.
    pub fn orders(&self, blocks: &[Block]) -> Vec<Order> {
        let mut entries = vec![Entries::default(); self.rankings.len()];
        let (mut scratch, mut first) = (Scratch::default(), 0);
        for block in blocks {
            self.columns(block, entries.len(), &mut scratch, |at, scores, classes, positive| {
                entries[at].extend(first, scores, classes, positive, block.weights);
            });
            first += block.rows as u32;
        }
        entries.into_iter().map(Order::of).collect()
    }

    /// Shows `visit` each column of scores with the ranking, of `count`, that it belongs to, the
    /// rows' classes, and the class that is positive.
    fn columns(
        &self,
        block: &Block,
        count: usize,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, &[f64], &[u32], u32),
    ) {
        let (grid, truth) = (block.grid(self.kind), block.truth_classes);
        match self.subject {
            Subject::Classes if grid.columns <= 2 => {
                visit(
                    0,
                    block.binary_scores(self.kind, &mut scratch.floats[0]),
                    truth,
                    block.focus,
                );
            }
            Subject::Classes => block.scores_by_class(self.kind, scratch, |class, scores| {
                visit(class.min(count - 1), scores, truth, class as u32)
            }),
            Subject::Labels => (0..grid.columns).for_each(|at| {
                visit(
                    at.min(count - 1),
                    grid.column(at),
                    block.truth_flags(at, &mut scratch.codes),
                    1,
                )
            }),
            Subject::Confidences => {
                let (chances, happened) = block.confidences(self.kind, scratch);
                visit(0, chances, happened, 1);
            }
        }
    }
}

impl Summary for Ranked {
    const KEEPS_ROWS: bool = true;

    fn empty(&self) -> Self {
        Self { rankings: self.rankings.iter().map(Scores::empty).collect(), ..*self }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let mut rankings = std::mem::take(&mut self.rankings);
        self.columns(block, rankings.len(), scratch, |at, scores, classes, positive| {
            rankings[at].extend(scores, classes, positive, block.weights);
        });
        self.rankings = rankings;
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.rankings.iter_mut().zip(other.rankings).for_each(|(mine, theirs)| mine.merge(theirs));
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.rankings.iter().for_each(|ranking| ranking.save(words));
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.rankings.iter_mut().try_for_each(|ranking| ranking.load(words))
    }

    fn sweep(&self, folds: &Folds, envelope: Envelope) -> Vec<Vec<Swept>> {
        let (count, rows) = (self.rankings.len(), self.rankings[0].exact().map_or(0, Ranking::len));
        let sweep = |at: usize| self.rankings[at].sweep(folds, envelope);
        // A long ranking uses every thread itself, and one at a time keeps the peak memory low.
        if rows > 1 << 20 || count * rows < 1 << 14 {
            (0..count).map(sweep).collect()
        } else {
            parallel::map(count, sweep)
        }
    }
}
