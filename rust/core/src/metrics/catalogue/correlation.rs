//! How predicted numbers vary with the truth.

use super::parameters::aliases;
use super::regression::ERROR;
use crate::metrics::order::Order;
use crate::metrics::reading::Reading;
use crate::metrics::states::{Moments, Paired};
use crate::metrics::{Direction, Memory, Metric};
use crate::numeric::simd::vectorized;
use crate::numeric::{Sum, unit_scale};
use crate::parallel;

const CORRELATION: Metric = Metric {
    range: (-1.0, 1.0),
    direction: Direction::Higher,
    reads: &[Moments::of_both],
    ..ERROR
};
const OF_RANKS: Metric =
    Metric { memory: Memory::Rows, parameters: &[], reads: &[Paired::values], ..CORRELATION };

pub const METRICS: &[Metric] = &[
    Metric {
        name: "covariance",
        about: "The sample covariance of truth and prediction. Weights count as repeated rows.",
        range: (f64::NEG_INFINITY, f64::INFINITY),
        direction: Direction::Neither,
        formula: |r| {
            let outputs = r.state::<Moments>(0).outputs.iter();
            r.over_outputs(
                outputs
                    .map(|both| {
                        r.ratio(both.spreads()[2], r.weight - 1.0, "the rows weigh 1 or less")
                    })
                    .collect(),
            )
        },
        ..CORRELATION
    },
    Metric {
        name: "pearson",
        about: "The linear correlation of truth and prediction. Undefined if either is constant.",
        formula: |r| {
            r.over_outputs(
                r.state::<Moments>(0)
                    .outputs
                    .iter()
                    .map(|both| correlation(r, both.spreads()))
                    .collect(),
            )
        },
        ..CORRELATION
    },
    Metric {
        name: "spearman",
        about: "The linear correlation of their ranks, with ties averaged.",
        aliases: aliases!("regr.srho"),
        formula: |r| Ok(correlation(r, spearman(r.state(0), r.weight)).into()),
        ..OF_RANKS
    },
    Metric {
        name: "kendall",
        about: "Kendall's tau-b: the share of pairs in the same order less that in the opposite order.",
        aliases: aliases!("kendall_tau", "regr.ktau"),
        formula: |r| Ok(correlation(r, kendall(r.state(0), r.weight)).into()),
        ..OF_RANKS
    },
];

/// From the spread of each side and the mixed one.
fn correlation(r: &Reading, [first, second, mixed]: [f64; 3]) -> f64 {
    if first == 0.0 || second == 0.0 {
        return r.undefined("the truth or the prediction is constant");
    }
    let scale = unit_scale(first.max(second));
    (mixed * scale / ((first * scale) * (second * scale)).sqrt()).clamp(-1.0, 1.0)
}

/// `job(0)` and `job(1)`, at once if there are enough rows.
fn both<T: Send>(pairs: &Paired, job: impl Fn(&[f64]) -> T + Sync) -> Vec<T> {
    let job = |side: usize| job([&pairs.truth, &pairs.response][side]);
    if pairs.truth.len() < 4096 { vec![job(0), job(1)] } else { parallel::map(2, job) }
}

/// Shows `visit` the rows of each distinct value, with the weight before them and their own.
fn walk<I: Iterator<Item = usize> + Clone>(
    ties: impl Iterator<Item = I>,
    weigh: impl Fn(usize) -> f64,
    mut visit: impl FnMut(I, f64, f64),
) {
    let mut before = Sum::default();
    for rows in ties {
        let weight = rows.clone().map(&weigh).sum();
        visit(rows, before.value(), weight);
        before.add(weight);
    }
}

fn spearman(pairs: &Paired, total: f64) -> [f64; 3] {
    let scale = unit_scale(total);
    let weigh = |row: usize| pairs.weight(row) * scale;
    let ranked = both(pairs, |values| {
        let (mut ranks, mut spread, mut distinct) = (vec![0.0; values.len()], Sum::default(), 0);
        walk(Order::of(values).ties(), weigh, |rows, before, weight| {
            let centred = before + (weight - total * scale) / 2.0;
            rows.for_each(|row| ranks[row] = centred);
            spread.add(weight * centred * centred);
            distinct += 1;
        });
        (ranks, if distinct > 1 { spread.value() } else { 0.0 })
    });
    let products =
        ranked[0].0.iter().zip(&ranked[1].0).enumerate().map(|(row, (a, b))| a * b * weigh(row));
    [ranked[0].1, ranked[1].1, Sum::of(products)]
}

/// Running totals by place, in a tree of sixteen branches: adding is one vector for each level.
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

    /// The weight at the places below `place`.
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
        /// Sixteen zeros and sixteen ones, so that a window of it is one above any branch.
        static STEP: [[f64; 16]; 2] = [[0.0; 16], [1.0; 16]];
        for (level, nodes) in self.levels.iter_mut().enumerate() {
            let above = &STEP.as_flattened()[15 - (place >> (4 * level)) % 16..][..16];
            let node = &mut nodes[place >> (4 * level + 4)];
            *node = std::array::from_fn(|branch| node[branch] + weight * above[branch]);
        }
    }
}

/// The weight of the pairs that differ in the truth, and in the response, and the net agreement.
fn kendall(pairs: &Paired, total: f64) -> [f64; 3] {
    let scale = unit_scale(total);
    let weigh = |row: usize| pairs.weight(row) * scale;
    let orders = both(pairs, Order::of);
    let (mut places, mut distinct, mut untied) =
        (vec![0; pairs.truth.len()], 0, [Sum::default(); 2]);
    walk(orders[1].ties(), weigh, |rows, before, weight| {
        rows.for_each(|row| places[row] = distinct);
        untied[1].add(before * weight);
        distinct += 1;
    });
    // Each row in the order of the truth: its place, its weight, and the rows of higher truth.
    let mut rows = Vec::with_capacity(places.len());
    walk(orders[0].ties(), weigh, |tied, before, weight| {
        let ahead = rows.len();
        rows.extend(tied.map(|row| (places[row], weigh(row), ahead, before)));
        untied[0].add(before * weight);
    });
    let (mut totals, mut net, mut added) = (Totals::new(distinct), Sum::default(), 0);
    vectorized!(for &(place, weight, ahead, before) in &rows {
        for &(place, weight, ..) in &rows[added..ahead] {
            totals.add(place, weight);
        }
        added = ahead;
        net.add(weight * (totals.below(place) + totals.below(place + 1) - before));
    });
    [untied[0].value(), untied[1].value(), net.value()]
}
