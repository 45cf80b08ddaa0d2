//! Scores with their classes, for the metrics that depend on their order.

use super::{Request, Slot, Summary, Words};
use crate::metrics::input::{Block, Kind, MASKED, Scratch, Wants};
use crate::metrics::order::{
    Entries, Envelope, Order, Ranking, RankingWithRows, Reducers, Scores, Swept,
};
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

/// One ranking for each class or label. Two classes, or a micro average, need only one ranking.
#[derive(Clone)]
pub(crate) struct Ranked {
    kind: Kind,
    subject: Subject,
    /// Whether cells of the truth may be masked.
    masks: bool,
    rankings: Vec<Scores>,
}

impl Ranked {
    /// Creates the state that ranks the first of `kinds` that the batches have.
    pub fn of(request: &Request, kinds: &[Kind]) -> Result<Slot> {
        let (subject, truth, input @ (kind, width)) = match request.widths.truth {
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
        let name = match (subject, pooled) {
            (Subject::Labels, true) => "pooled_label_ranks",
            (Subject::Labels, false) => "label_ranks",
            (_, true) => "pooled_ranks",
            (_, false) => "ranks",
        };
        let row_bytes = match max_error {
            Some(_) => 0,
            None if several => 8 * width,
            None => 8,
        };
        let state = Self { kind, subject, masks: request.measure.ignored().is_some(), rankings };
        Ok(Slot::new(name, input, truth | Wants::values(kind), state)
            .keyed(max_error)
            .masking_cells(true)
            .keeping(row_bytes))
    }

    /// Like [`Self::of`], for a metric that needs two classes of which one is positive.
    pub fn binary(request: &Request, kinds: &[Kind]) -> Result<Slot> {
        request.class_input(kinds)?;
        Ok(Self::of(request, kinds)?.binary(true))
    }

    /// Creates the state that ranks [`Block::confidences`].
    pub fn confidences(request: &Request) -> Result<Slot> {
        let input @ (kind, width) = request.class_input(&[Kind::Prob, Kind::Logits])?;
        let state = Self {
            kind,
            subject: Subject::Confidences,
            masks: false,
            rankings: vec![Scores::new(None)],
        };
        let wants = Wants::TRUTH_CLASSES | Wants::values(kind) | Wants::DISTRIBUTIONS;
        // With two classes the probabilities are the confidences, so the usual ranking is shared.
        let name = if kind == Kind::Prob && width <= 2 { "ranks" } else { "confidence_ranks" };
        Ok(Slot::new(name, input, wants, state).binary(width <= 2).keeping(8))
    }

    /// Sorts the rows of `blocks` for each ranking, for resampling.
    pub fn orders(&self, blocks: &[Block]) -> Vec<Order> {
        let mut entries = vec![Entries::default(); self.rankings.len()];
        let mut scratch = Scratch::default();
        let mut first = 0;
        for block in blocks {
            self.columns(
                block,
                entries.len(),
                &mut scratch,
                |at, start, scores, classes, positive| {
                    let weights = block.weights.map(|all| &all[start..][..scores.len()]);
                    entries[at].extend(first + start as u32, scores, classes, positive, weights);
                },
            );
            first += block.rows as u32;
        }
        entries.into_iter().map(Order::of).collect()
    }

    /// Builds each ranking from `blocks` with row numbers, for the influence of each row.
    pub fn with_rows(&self, blocks: &[Block]) -> Vec<RankingWithRows> {
        const BLOCKS_PER_JOB: usize = 256;
        let blank = vec![RankingWithRows::default(); self.rankings.len()];
        let job = |job: usize| {
            let mut rankings = blank.clone();
            let mut scratch = Scratch::default();
            let (before, own) = blocks.split_at(job * BLOCKS_PER_JOB);
            let mut first: usize = before.iter().map(|block| block.rows).sum();
            for block in own.iter().take(BLOCKS_PER_JOB) {
                self.columns(
                    block,
                    blank.len(),
                    &mut scratch,
                    |at, start, scores, classes, positive| {
                        let weights = block.weights.map(|all| &all[start..][..scores.len()]);
                        rankings[at].extend(
                            (first + start) as u32,
                            scores,
                            classes,
                            positive,
                            weights,
                        );
                    },
                );
                first += block.rows;
            }
            rankings
        };
        let mut all = blank.clone();
        for part in parallel::map(blocks.len().div_ceil(BLOCKS_PER_JOB), job) {
            all.iter_mut().zip(part).for_each(|(ranking, part)| ranking.merge(part));
        }
        all
    }

    /// Returns each row's score and whether it is positive. Each row must have just one score.
    pub fn scores_and_classes(&self, blocks: &[Block]) -> (Vec<f64>, Vec<bool>) {
        let rows = blocks.iter().map(|block| block.rows).sum();
        let mut all_scores = Vec::with_capacity(rows);
        let mut is_positive = Vec::with_capacity(rows);
        let mut scratch = Scratch::default();
        for block in blocks {
            self.columns(block, 1, &mut scratch, |_, _, scores, classes, positive| {
                all_scores.extend_from_slice(scores);
                is_positive.extend(classes.iter().map(|&class| class == positive));
            });
        }
        (all_scores, is_positive)
    }

    /// Returns whether each row contributes more than one score, given `columns` columns of
    /// predictions.
    pub fn has_several_scores_in_a_row(&self, columns: usize) -> bool {
        self.subject == Subject::Labels || (self.subject == Subject::Classes && columns > 2)
    }

    /// Calls `visit(ranking, first row, scores, classes, positive class)` for each run of scores.
    /// `count` is the number of rankings.
    fn columns(
        &self,
        block: &Block,
        count: usize,
        scratch: &mut Scratch,
        mut visit: impl FnMut(usize, usize, &[f64], &[u32], u32),
    ) {
        let grid = block.grid(self.kind);
        let truth = block.truth_classes;
        match self.subject {
            Subject::Classes if grid.columns <= 2 => {
                visit(
                    0,
                    0,
                    block.binary_scores(self.kind, &mut scratch.floats[0]),
                    truth,
                    block.focus,
                );
            }
            Subject::Classes => block.scores_by_class(self.kind, scratch, |class, scores| {
                visit(class.min(count - 1), 0, scores, truth, class as u32)
            }),
            Subject::Labels => {
                let is_masked = self.masks && block.has_masked_cells();
                for at in 0..grid.columns {
                    let scores = grid.column(at);
                    let flags = block.truth_flags(at, &mut scratch.codes);
                    if !is_masked {
                        visit(at.min(count - 1), 0, scores, flags, 1);
                        continue;
                    }
                    let mut start = 0;
                    for run in block.truth.column(at).split(|&value| value == MASKED) {
                        let rows = start..start + run.len();
                        if !run.is_empty() {
                            visit(at.min(count - 1), start, &scores[rows.clone()], &flags[rows], 1);
                        }
                        start += run.len() + 1;
                    }
                }
            }
            Subject::Confidences => {
                let (chances, happened) = block.confidences(self.kind, scratch);
                visit(0, 0, chances, happened, 1);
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
        self.columns(block, rankings.len(), scratch, |at, start, scores, classes, positive| {
            let weights = block.weights.map(|all| &all[start..][..scores.len()]);
            rankings[at].extend(scores, classes, positive, weights);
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

    fn sweep(&self, reducers: &Reducers, envelope: Envelope) -> Vec<Vec<Swept>> {
        let count = self.rankings.len();
        let rows = self.rankings[0].exact().map_or(0, Ranking::len);
        let sweep = |at: usize| self.rankings[at].sweep(reducers, envelope);
        // A long ranking already uses every thread, and sweeping one at a time saves memory.
        if rows > 1 << 20 || count * rows < 1 << 14 {
            (0..count).map(sweep).collect()
        } else {
            parallel::map(count, sweep)
        }
    }
}
