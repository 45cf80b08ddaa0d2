//! Losses of predicted probabilities.

use crate::metrics::input::{Block, Kind, Scratch};
use crate::metrics::states::{ClassTerm, Sums};
use crate::metrics::{Alias, Argument, Choice, Inputs, Metric, Parameter};
use crate::numeric::elementary::{exp, ln, sigmoid, softplus};
use crate::numeric::simd::{self, room, vectorized};
use crate::numeric::sum;

const KINDS: &[Kind] = &[Kind::Logits, Kind::Prob];
const LOG_LOSS: ClassTerm =
    ClassTerm { name: "log_loss", kinds: KINDS, per_row: log_losses, shortcut: log_of_products };
const BRIER: ClassTerm =
    ClassTerm { name: "brier", kinds: KINDS, per_row: squared_distances, shortcut: |_, _, _| None };

pub const METRICS: &[Metric] = &[
    Metric {
        name: "log_loss",
        about: "The mean of -ln(probability of the true class). Probabilities are clipped at \
                float64's epsilon; logits are not.",
        aliases: &[Alias("cross_entropy", &[])],
        inputs: Inputs::Probabilities,
        reads: &[|request| Sums::of_classes(request, LOG_LOSS)],
        ..Metric::LOSS
    },
    Metric {
        name: "brier",
        about: "The mean squared distance between the probabilities and the true class.",
        aliases: &[Alias("brier_score_loss", &[])],
        inputs: Inputs::Probabilities,
        range: (0.0, 2.0),
        parameters: &[&Parameter {
            name: "scale_by_half",
            choice: Choice::Flag,
            default: Argument::word("auto"),
            about: "Halve the sum over classes. By default only for two classes, as is customary.",
        }],
        reads: &[|request| Sums::of_classes(request, BRIER)],
        formula: |r| {
            let halved = r.measure.flag("scale_by_half").unwrap_or(r.classes.len() == 2);
            Ok((r.means(0)[0] * if halved { 0.5 } else { 1.0 }).into())
        },
        ..Metric::LOSS
    },
];

/// The clipped probability of each row's true class.
fn likelihoods(block: &Block, out: &mut [f64]) {
    let (grid, truth, focus) = (block.grid(Kind::Prob), block.truth_classes, block.focus);
    let clip = |p: f64| p.clamp(f64::EPSILON, 1.0 - f64::EPSILON);
    if grid.columns == 1 {
        vectorized!(simd::map2(grid.values, truth, out, |p, class| clip(if class == focus {
            p
        } else {
            1.0 - p
        })));
    } else {
        grid.pick(truth, out);
        vectorized!(out.iter_mut().for_each(|p| *p = clip(*p)));
    }
}

fn log_losses(block: &Block, kind: Kind, out: &mut [f64], scratch: &mut Scratch) {
    let (grid, truth, focus) = (block.grid(kind), block.truth_classes, block.focus);
    let [first, second, third, _] = &mut scratch.floats;
    if kind == Kind::Prob {
        let likely = room(first, block.rows);
        likelihoods(block, likely);
        vectorized!(simd::map(
            likely,
            out,
            #[inline(always)]
            |p| -ln(p)
        ));
    } else if grid.columns <= 2 {
        let odds = block.binary_scores(kind, first);
        vectorized!(simd::map2(
            odds,
            truth,
            out,
            #[inline(always)]
            |x, class| softplus(if class == focus { -x } else { x })
        ));
    } else {
        let [maxima, excess, spare] = [first, second, third].map(|buffer| room(buffer, block.rows));
        grid.log_softmax_parts(maxima, excess, spare);
        grid.pick(truth, out);
        vectorized!(for ((out, top), excess) in out.iter_mut().zip(maxima).zip(excess) {
            *out = (*top - *out) + *excess;
        });
    }
}

/// One logarithm for sixteen unweighted rows: their product is at least 2^-832.
fn log_of_products(block: &Block, kind: Kind, scratch: &mut Scratch) -> Option<f64> {
    const FACTORS: usize = 16;
    // Multiplying costs each row a rounding error, which would show in a loss smaller than this.
    const SMALL_LOSS: f64 = 1e-3;
    if kind != Kind::Prob || block.weights.is_some() {
        return None;
    }
    let count = block.rows.div_ceil(FACTORS);
    let likely = room(&mut scratch.floats[0], block.rows);
    likelihoods(block, likely);
    let (products, rest) = likely.split_at_mut(count);
    vectorized!({
        for factors in rest.chunks(count) {
            products.iter_mut().zip(factors).for_each(|(product, factor)| *product *= factor);
        }
        for product in products.iter_mut() {
            *product = -ln(*product);
        }
    });
    Some(sum(products)).filter(|total| *total > SMALL_LOSS * block.rows as f64)
}

/// Summed over classes, so twice the usual value for two.
fn squared_distances(block: &Block, kind: Kind, out: &mut [f64], scratch: &mut Scratch) {
    let (grid, truth, focus) = (block.grid(kind), &block.truth_classes[..block.rows], block.focus);
    let [first, second, third, _] = &mut scratch.floats;
    let square = |x: f64| x * x;
    let distance = move |p: f64, column: f64, class: u32| {
        square(p - f64::from(u8::from(column == f64::from(class))))
    };
    match (kind, grid.columns) {
        (Kind::Prob, 1) => {
            vectorized!(simd::map2(grid.values, truth, out, |p, class| 2.0
                * distance(p, focus.into(), class)));
        }
        (Kind::Prob, _) => {
            vectorized!(grid.reduce_rows(|row| truth[row], 0.0, distance, |a, b| a + b, out))
        }
        (_, 1 | 2) => {
            let odds = block.binary_scores(kind, first);
            vectorized!(simd::map2(
                odds,
                truth,
                out,
                #[inline(always)]
                |x, class| { 2.0 * square(sigmoid(if class == focus { -x } else { x })) }
            ));
        }
        _ => {
            let [maxima, excess, spare] =
                [first, second, third].map(|buffer| room(buffer, block.rows));
            grid.log_softmax_parts(maxima, excess, spare);
            vectorized!(grid.reduce_rows(
                |row| (maxima[row], excess[row], truth[row]),
                0.0,
                #[inline(always)]
                |x, column, (top, excess, class)| distance(exp((x - top) - excess), column, class),
                |a, b| a + b,
                out,
            ));
        }
    }
}
