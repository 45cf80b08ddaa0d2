//! Metrics of ranked lists, where each row of a matrix is one list.

use super::{Queries, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::Measure;
use crate::metrics::input::{Block, Kind, MASKED, NO_FLOOR, Scratch, Wants};
use crate::metrics::order::{Hit, List, ListRanker};
use crate::numeric::Sum;
use crate::numeric::simd::{sized_slice, vectorized};

/// Lists of up to this many items are ranked without sorting.
const SHORT: usize = 64;

/// One measure's calculation on a single list.
#[derive(Clone)]
pub(crate) struct ListTerm {
    id: String,
    /// Returns the list's value as a numerator and a denominator. A zero denominator means no
    /// value.
    ratio: fn(&List, &Self) -> [f64; 2],
    /// How many top ranks count. `None` means all.
    pub k: Option<usize>,
    pub exponential_gain: bool,
    /// Whether the measure is about one column (`column=`). That item is then the list's only hit,
    /// even if it is not relevant.
    pub is_of_label: bool,
}

impl ListTerm {
    pub(super) fn ratio(&self, list: &List) -> [f64; 2] {
        (self.ratio)(list, self)
    }

    pub(super) fn serves(&self, measure: &Measure) -> bool {
        self.id == measure.id()
    }
}

/// The totals of one term over many lists.
#[derive(Clone, Copy, Default)]
pub(crate) struct ListTotals {
    /// The weighted sum of the lists' values, and the weight of the lists that have one.
    pub values: [Sum; 2],
    /// The weighted sums of the numerators and of the denominators.
    pub parts: [Sum; 2],
    /// How many lists have no value.
    pub skipped: u64,
}

impl ListTotals {
    pub(super) fn add(&mut self, [numerator, denominator]: [f64; 2], weight: f64) {
        if denominator > 0.0 {
            let terms = [
                numerator / denominator * weight,
                weight,
                numerator * weight,
                denominator * weight,
            ];
            self.values
                .iter_mut()
                .chain(&mut self.parts)
                .zip(terms)
                .for_each(|(sum, term)| sum.add(term));
        } else {
            self.skipped += 1;
        }
    }
}

/// The totals of all terms that rank rows in the same way, so that each row is ranked only once.
#[derive(Clone)]
pub(crate) struct Lists {
    kind: Kind,
    first_wins: bool,
    /// Whether cells of the truth may be masked.
    masks: bool,
    /// The only column that counts (`column=`).
    column: Option<u32>,
    terms: Vec<(ListTerm, ListTotals)>,
    ranker: ListRanker,
}

impl Lists {
    /// Creates the state that totals `ratio` over the rows of a matrix, or over queries if the
    /// batches have them. `floor` is the lowest relevance allowed, or `None` if relevance must be 0
    /// or 1.
    pub fn of(
        request: &Request,
        ratio: fn(&List, &ListTerm) -> [f64; 2],
        floor: Option<f64>,
    ) -> Result<Slot> {
        let measure = request.measure;
        let is_query = request.widths.query.is_some();
        let column = measure.number("column");
        let term = ListTerm {
            id: measure.id().into(),
            ratio,
            k: measure.number("k").map(|k| k as usize),
            exponential_gain: measure.word("gain") == Some("exponential"),
            is_of_label: column.is_some(),
        };
        let kinds = [Kind::Score, Kind::Logits, Kind::Prob, Kind::Response];
        let relevance =
            Wants::TRUTH_VALUES | floor.map_or(Wants::TRUTH_FLAGS, |_| Wants::default());
        let floor = floor.unwrap_or(NO_FLOOR);
        if is_query {
            return Ok(Queries::of(request, term, &kinds, relevance)?.floored(floor, NO_FLOOR));
        }
        // As in scikit-learn, only this metric takes lists of one item.
        let takes_one_item =
            request.widths.is_matrix && measure.metric().name == "label_ranking_average_precision";
        let is_one_item = takes_one_item && request.first_of(&kinds)?.1 == 1;
        let (input @ (kind, width), truth) = match request.widths.truth {
            1 if !is_one_item => (request.first_of(&kinds[..3])?, Wants::TRUTH_CLASSES),
            _ => (request.paired_input(&kinds)?, relevance),
        };
        if (width == 1 && !is_one_item) || measure.flag("per_query") == Some(true) {
            return Err(request
                .refuse("needs query=, or without per_query= a column of scores for each item"));
        }
        if column.is_some_and(|column| column >= width as f64) {
            return Err(request.refuse(format!("needs column= to be below {width}")));
        }
        // The metrics with a `ties` parameter follow TensorFlow, where the first item of a tie
        // wins.
        let first_wins =
            measure.argument("ties").is_some() && measure.word("ties") != Some("average");
        let terms = vec![(term, ListTotals::default())];
        let state = Self {
            kind,
            first_wins,
            masks: measure.ignored().is_some(),
            column: column.map(|column| column as u32),
            terms,
            ranker: ListRanker::default(),
        };
        let slot =
            Slot::new("lists", input, truth | Wants::values(kind), state).floored(floor, NO_FLOOR);
        Ok(slot
            .keyed([f64::from(u8::from(first_wins))])
            .keyed(column)
            .masking_cells(column.is_none()))
    }

    pub fn totals(&self, measure: &Measure) -> ListTotals {
        self.terms
            .iter()
            .find(|(term, _)| term.serves(measure))
            .map(|term| term.1)
            .unwrap_or_default()
    }

    /// Adds rows that each have one item that matters. Counting the items ahead of it vectorises
    /// over rows.
    fn add_single_items(&mut self, block: &Block, scratch: &mut Scratch) {
        let grid = block.grid(self.kind);
        let rows = block.rows;
        let first_wins = self.first_wins;
        let columns = sized_slice(&mut scratch.codes, rows);
        match self.column {
            Some(column) => columns.fill(column),
            None => columns.copy_from_slice(block.truth_classes),
        }
        let [own, ahead, tied, places] = &mut scratch.floats;
        let [own, ahead, tied] = [own, ahead, tied].map(|buffer| sized_slice(buffer, rows));
        grid.pick(columns, own);
        vectorized!(if first_wins {
            grid.count_against(
                columns,
                own,
                |x, j, (own, at)| (x > own) | ((x == own) & (j < at)),
                ahead,
            );
            tied.fill(1.0);
        } else {
            grid.count_against(columns, own, |x, _, (own, _)| x > own, ahead);
            grid.count_against(columns, own, |x, _, (own, _)| x == own, tied);
        });
        let relevance = |row: usize| match block.truth_classes.get(row) {
            Some(&class) => f64::from(u8::from(class == columns[row])),
            None => block.truth.get(row, columns[row] as usize),
        };
        let mut add = |hit: Hit, weight: f64| {
            let list = self.ranker.of_hits(grid.columns, [hit]);
            self.terms.iter_mut().for_each(|(term, totals)| totals.add(term.ratio(&list), weight));
        };
        if first_wins && self.column.is_none() && grid.columns <= rows {
            // Only the item's rank matters here, so each rank is scored once for all its rows.
            let weights = sized_slice(places, grid.columns);
            weights.fill(0.0);
            (0..rows).for_each(|row| weights[ahead[row] as usize] += block.weight(row));
            for (ahead, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0)
            {
                add(Hit { ahead, tied: 1, relevance: 1.0 }, weight);
            }
        } else {
            for row in 0..rows {
                add(
                    Hit {
                        ahead: ahead[row] as usize,
                        tied: (tied[row] as usize).max(1),
                        relevance: relevance(row),
                    },
                    block.weight(row),
                );
            }
        }
    }

    /// Adds rows with few columns. Comparing all pairs of columns vectorises over rows, and nothing
    /// is sorted.
    fn add_short_lists(&mut self, block: &Block, scratch: &mut Scratch) {
        let grid = block.grid(self.kind);
        let rows = block.rows;
        // Each `u32` packs three bytes: the columns ranked ahead, those tied, and those tied that
        // come earlier.
        let places = sized_slice(&mut scratch.codes, grid.columns * rows);
        places.fill(0);
        vectorized!(for (column, places) in places.chunks_exact_mut(rows).enumerate() {
            for other in 0..grid.columns {
                let tie = if other < column { 1 << 8 | 1 << 16 } else { 1 << 8 };
                for ((place, own), rival) in
                    places.iter_mut().zip(grid.column(column)).zip(grid.column(other))
                {
                    *place += u32::from(rival > own) + if rival == own { tie } else { 0 };
                }
            }
        });
        let mut ranked = [0u8; SHORT];
        for row in 0..rows {
            // One bit for each rank that holds a relevant item, so that the hits come out in order.
            let mut relevant = 0u64;
            for column in 0..grid.columns {
                let [ahead, _, before, _] = places[column * rows + row].to_le_bytes();
                let place = usize::from(ahead + before) % SHORT;
                ranked[place] = column as u8;
                relevant |= u64::from(block.truth.values[column * rows + row] != 0.0) << place;
            }
            let hits = (0..relevant.count_ones()).map(|_| {
                let place = relevant.trailing_zeros() as usize;
                relevant &= relevant - 1;
                let cell = usize::from(ranked[place % SHORT]) * rows + row;
                let [ahead, tied, ..] = places[cell].to_le_bytes().map(usize::from);
                let (ahead, tied) = if self.first_wins { (place, 1) } else { (ahead, tied) };
                Hit { ahead, tied, relevance: block.truth.values[cell] }
            });
            let list = self.ranker.of_hits(grid.columns, hits);
            self.terms
                .iter_mut()
                .for_each(|(term, totals)| totals.add(term.ratio(&list), block.weight(row)));
        }
    }
}

impl Summary for Lists {
    fn empty(&self) -> Self {
        let terms =
            self.terms.iter().map(|(term, _)| (term.clone(), ListTotals::default())).collect();
        Self { terms, ranker: ListRanker::default(), ..*self }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        if self.column.is_some() || !block.truth_classes.is_empty() {
            return self.add_single_items(block, scratch);
        }
        let grid = block.grid(self.kind);
        if grid.columns <= SHORT && !(self.masks && block.has_masked_cells()) {
            return self.add_short_lists(block, scratch);
        }
        let [scores, relevances, ..] =
            scratch.floats.each_mut().map(|buffer| sized_slice(buffer, grid.columns));
        for row in 0..block.rows {
            let mut len = 0;
            for column in 0..grid.columns {
                (scores[len], relevances[len]) =
                    (grid.get(row, column), block.truth.get(row, column));
                len += usize::from(relevances[len] != MASKED);
            }
            let list = self.ranker.rank(&scores[..len], &relevances[..len], self.first_wins);
            self.terms
                .iter_mut()
                .for_each(|(term, totals)| totals.add(term.ratio(&list), block.weight(row)));
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        for ((_, mine), (_, theirs)) in self.terms.iter_mut().zip(other.terms) {
            let sums = mine.values.iter_mut().chain(&mut mine.parts);
            sums.zip(theirs.values.into_iter().chain(theirs.parts))
                .for_each(|(sum, other)| sum.merge(other));
            mine.skipped = mine.skipped.saturating_add(theirs.skipped);
        }
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.terms
            .iter()
            .for_each(|(_, totals)| ([totals.values, totals.parts], totals.skipped).save(words));
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        for (_, totals) in &mut self.terms {
            ([totals.values, totals.parts], totals.skipped) = words.read()?;
        }
        Ok(())
    }

    fn share(&mut self, twin: &Self) {
        self.terms.extend_from_slice(&twin.terms);
    }
}
