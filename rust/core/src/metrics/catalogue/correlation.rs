//! Covariance and correlations between predicted and true numbers.

use super::parameters::aliases;
use super::regression::ERROR;
use crate::metrics::order::{kendall, spearman};
use crate::metrics::reading::Reading;
use crate::metrics::states::{Moments, Paired};
use crate::metrics::{Direction, Memory, Metric, Value};
use crate::numeric::unit_scale;
use crate::{Error, Result};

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
        about: "The sample covariance of the truth and the prediction. Weights count as repeated \
                rows.",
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
        about: "Pearson's linear correlation of the truth and the prediction. Undefined if either \
                is constant.",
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
        about: "Spearman's rank correlation of the truth and the prediction. Tied values get their \
                mean rank.",
        aliases: aliases!("regr.srho"),
        formula: |r| of_ranks(r, spearman),
        ..OF_RANKS
    },
    Metric {
        name: "kendall",
        about: "Kendall's tau-b: the share of pairs that the truth and the prediction put in the \
                same order, minus the share in the opposite order.",
        aliases: aliases!("kendall_tau", "regr.ktau"),
        formula: |r| of_ranks(r, kendall),
        ..OF_RANKS
    },
];

/// Returns the correlation, given the variation of each side and their covariation.
fn correlation(r: &Reading, [first, second, mixed]: [f64; 3]) -> f64 {
    if first == 0.0 || second == 0.0 {
        return r.undefined("the truth or the prediction is constant");
    }
    let scale = unit_scale(first.max(second));
    (mixed * scale / ((first * scale) * (second * scale)).sqrt()).clamp(-1.0, 1.0)
}

fn of_ranks(r: &Reading, spreads: fn(&Paired, f64) -> [f64; 3]) -> Result<Value> {
    let pairs: &Paired = r.state(0);
    if u32::try_from(pairs.truth.len()).is_err() {
        return Err(Error::Input(format!("{} takes fewer than 2^32 rows", r.measure.id())));
    }
    Ok(correlation(r, spreads(pairs, r.weight)).into())
}
