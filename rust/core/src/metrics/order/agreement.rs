//! Spearman's and Kendall's rank correlations.
//!
//! Each function returns three sums: the variation of the truth, that of the response, and their
//! covariation. The weights are scaled so that their products stay in range.

use super::argsort::{for_each_tie, places};
use crate::metrics::states::Paired;
use crate::numeric::simd::vectorized;
use crate::numeric::{Sum, unit_scale};
use crate::{interrupt, parallel};

/// A tree over this many low bits of the ranks stays in cache.
const LOW_BITS: u32 = 12;
const ROWS_PER_JOB: usize = 1 << 14;

/// The rank of each row in one column, counted from the highest value.
struct Standing {
    /// For each row, the first rank of its tie and the rank after the last.
    places: Vec<[u32; 2]>,
    /// The total weight before each rank. Empty if every row weighs `scale`.
    ahead: Vec<f64>,
    scale: f64,
}

impl Standing {
    fn of(values: &[f64], pairs: &Paired, scale: f64) -> Self {
        let places = places(values);
        let mut ahead = Vec::new();
        if pairs.is_weighted() {
            ahead.resize(values.len() + 1, 0.0);
            places
                .iter()
                .enumerate()
                .for_each(|(row, ends)| ahead[ends[1] as usize] += pairs.weight(row) * scale);
            let mut total = Sum::default();
            for weight in &mut ahead {
                total.add(*weight);
                *weight = total.value();
            }
        }
        Self { places, ahead, scale }
    }

    /// Returns the weight ranked before the row's tie, and the weight up to the end of the tie.
    fn around(&self, row: usize) -> [f64; 2] {
        self.places[row].map(|place| {
            self.ahead.get(place as usize).copied().unwrap_or(f64::from(place) * self.scale)
        })
    }

    fn is_constant(&self) -> bool {
        self.places[0] == [0, self.places.len() as u32]
    }
}

fn sum_rows<const N: usize>(rows: usize, terms: impl Fn(usize) -> [f64; N] + Sync) -> [f64; N] {
    let parts = parallel::map(rows.div_ceil(ROWS_PER_JOB), |job| {
        let mut sums = [Sum::default(); N];
        for row in job * ROWS_PER_JOB..rows.min((job + 1) * ROWS_PER_JOB) {
            sums.iter_mut().zip(terms(row)).for_each(|(sum, term)| sum.add(term));
        }
        sums.map(Sum::value)
    });
    std::array::from_fn(|at| Sum::of(parts.iter().map(|part| part[at])))
}

pub(crate) fn spearman(pairs: &Paired, total: f64) -> [f64; 3] {
    let scale = unit_scale(total);
    let sides = [&pairs.truth, &pairs.response].map(|values| Standing::of(values, pairs, scale));
    if sides.iter().any(Standing::is_constant) {
        return [0.0; 3];
    }
    sum_rows(pairs.truth.len(), |row| {
        let [a, b] = sides
            .each_ref()
            .map(|side| side.around(row))
            .map(|[ahead, through]| ahead + through - total * scale);
        [a * a, b * b, a * b].map(|product| product * (pairs.weight(row) * scale))
    })
}

/// Prefix sums by rank, in a tree with sixteen branches, so that an update is one vector addition
/// per level.
struct Totals {
    levels: Vec<Vec<[f64; 16]>>,
}

impl Totals {
    fn new(places: usize) -> Self {
        let nodes = std::iter::successors(Some(places / 16 + 1), |&nodes| {
            (nodes > 1).then_some(nodes.div_ceil(16))
        });
        Self { levels: nodes.map(|nodes| vec![[0.0; 16]; nodes]).collect() }
    }

    /// Returns the total weight at the ranks below `place`.
    #[inline(always)]
    fn below(&self, place: usize) -> f64 {
        self.levels
            .iter()
            .enumerate()
            .map(|(level, nodes)| nodes[place >> (4 * level + 4)][(place >> (4 * level)) % 16])
            .sum()
    }

    #[inline(always)]
    fn add(&mut self, place: usize, weight: f64) {
        /// Sixteen zeros and sixteen ones. A window into this is 1 for every branch above a given
        /// one.
        static STEP: [[f64; 16]; 2] = [[0.0; 16], [1.0; 16]];
        for (level, nodes) in self.levels.iter_mut().enumerate() {
            let above = &STEP.as_flattened()[15 - (place >> (4 * level)) % 16..][..16];
            let node = &mut nodes[place >> (4 * level + 4)];
            *node = std::array::from_fn(|branch| node[branch] + weight * above[branch]);
        }
    }
}

/// A row, with the first rank of its tie in the truth and in the response.
#[derive(Clone, Copy)]
struct Row {
    truth: u32,
    response: u32,
    weight: f64,
}

/// Returns the weight of the pairs that differ in the truth, and that of the concordant pairs minus
/// the discordant ones.
///
/// The rows must be in the truth's order. `place` gives a row's rank in the response, below
/// `count`.
fn net_agreement(runs: &[Vec<Row>], count: usize, place: impl Fn(&Row) -> usize) -> [f64; 2] {
    let mut totals = Totals::new(count);
    let [mut before, mut untied, mut net] = [Sum::default(); 3];
    let runs = runs.iter().inspect(|_| interrupt::check());
    vectorized!(for tie in runs.flat_map(|rows| rows.chunk_by(|a, b| a.truth == b.truth)) {
        let ahead = before.value();
        for row in tie {
            net.add(row.weight * (totals.below(place(row)) + totals.below(place(row) + 1) - ahead));
            untied.add(row.weight * ahead);
        }
        for row in tie {
            totals.add(place(row), row.weight);
            before.add(row.weight);
        }
    });
    [untied.value(), net.value()]
}

pub(crate) fn kendall(pairs: &Paired, total: f64) -> [f64; 3] {
    let scale = unit_scale(total);
    let count = pairs.truth.len();
    let standing = Standing::of(&pairs.response, pairs, scale);
    let [spread] = sum_rows(count, |row| [standing.around(row)[0] * (pairs.weight(row) * scale)]);
    let runs = for_each_tie(&pairs.truth, |tie, rows: &mut Vec<Row>| {
        rows.extend(tie.rows().map(|row| Row {
            truth: tie.places[0],
            response: standing.places[row][0],
            weight: pairs.weight(row) * scale,
        }));
    });
    // The high bits of the ranks decide most pairs. The other pairs lie within one band of equal
    // high bits.
    let band = |row: &Row| (row.response >> LOW_BITS) as usize;
    let bands = (count >> LOW_BITS) + 1;
    let [untied, across] = net_agreement(&runs, bands, band);
    let mut banded: Vec<Vec<Row>> =
        (0..bands).map(|_| Vec::with_capacity(count.min(1 << LOW_BITS))).collect();
    runs.into_iter()
        .inspect(|_| interrupt::check())
        .flatten()
        .for_each(|row| banded[band(&row)].push(row));
    let within = parallel::map(bands, |at| {
        net_agreement(&banded[at..=at], count.min(1 << LOW_BITS), |row| {
            row.response as usize % (1 << LOW_BITS)
        })[1]
    });
    [untied, spread, across + Sum::of(within)]
}
