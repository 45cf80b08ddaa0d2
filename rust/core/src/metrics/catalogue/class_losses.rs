//! Each row's loss, from its true class and its probabilities, logits or scores.

use crate::metrics::input::{Block, Kind, Scratch};
use crate::metrics::states::RowTerm;
use crate::numeric::elementary::{exp, larger, ln, sigmoid, smaller, softplus};
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::numeric::{reduce, sum};

const CALIBRATED: &[Kind] = &[Kind::Logits, Kind::Prob];
/// The log loss. Its parameter is how near to 0 and 1 probabilities are clipped.
pub const LOG_LOSS: RowTerm =
    RowTerm { shortcut: log_of_products, ..RowTerm::new("log_loss", CALIBRATED, log_losses) };
/// The Brier score. Its parameter multiplies the sum over classes.
pub const BRIER: RowTerm = RowTerm {
    shortcut: |block, kind, factor, _| {
        let grid = block.grid(kind);
        let focus = block.focus;
        let distance = move |p: f64, class: u32| if class == focus { 1.0 - p } else { p };
        let term = move |p, class| distance(p, class) * distance(p, class);
        (kind == Kind::Prob && grid.columns == 1 && block.weights.is_none()).then(|| {
            2.0 * factor
                * vectorized!(reduce((grid.values, block.truth_classes), 0.0, term, |a, b| a + b))
        })
    },
    ..RowTerm::new("brier", CALIBRATED, |block, kind, factor, out, scratch| {
        squared_distances(block, kind, out, scratch);
        if factor != 1.0 {
            vectorized!(out.iter_mut().for_each(move |loss| *loss *= factor));
        }
    })
};
pub const HINGE: RowTerm = RowTerm::new("hinge", &[Kind::Score, Kind::Logits], hinge_losses);
/// 1 if the true class is among the top k, and otherwise 0. Its parameter is k.
pub const IN_TOP_K: RowTerm =
    RowTerm::new("in_top_k", &[Kind::Score, Kind::Logits, Kind::Prob], in_top_k);

/// Writes the clipped probability of each row's true class.
fn likelihoods(block: &Block, epsilon: f64, out: &mut [f64]) {
    let grid = block.grid(Kind::Prob);
    let truth = block.truth_classes;
    let focus = block.focus;
    let clip = move |p: f64| smaller(larger(p, epsilon), 1.0 - epsilon);
    if grid.columns == 1 {
        vectorized!(simd::map2(grid.values, truth, out, move |p, class| clip(if class == focus {
            p
        } else {
            1.0 - p
        })));
    } else {
        grid.pick(truth, out);
        vectorized!(out.iter_mut().for_each(|p| *p = clip(*p)));
    }
}

fn log_losses(block: &Block, kind: Kind, epsilon: f64, out: &mut [f64], scratch: &mut Scratch) {
    let grid = block.grid(kind);
    let truth = block.truth_classes;
    let focus = block.focus;
    let [first, second, third, _] = &mut scratch.floats;
    if kind == Kind::Prob {
        let likely = sized_slice(first, block.rows);
        likelihoods(block, epsilon, likely);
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
        let [maxima, excess, spare] =
            [first, second, third].map(|buffer| sized_slice(buffer, block.rows));
        grid.log_softmax_parts(maxima, excess, spare);
        grid.pick(truth, out);
        vectorized!(for ((out, top), excess) in out.iter_mut().zip(maxima).zip(excess) {
            *out = (*top - *out) + *excess;
        });
    }
}

/// Totals the log loss of unweighted rows with one logarithm for every sixteen rows. The product of
/// sixteen clipped probabilities is at least 2^-832, so it cannot underflow.
fn log_of_products(block: &Block, kind: Kind, epsilon: f64, scratch: &mut Scratch) -> Option<f64> {
    const FACTORS: usize = 16;
    // Multiplying costs each row a rounding error, which would show in a loss smaller than this.
    const SMALL_LOSS: f64 = 1e-3;
    if kind != Kind::Prob || block.weights.is_some() {
        return None;
    }
    let count = block.rows.div_ceil(FACTORS);
    let likely = sized_slice(&mut scratch.floats[0], block.rows);
    likelihoods(block, epsilon, likely);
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

/// Writes each row's squared distance summed over classes. For two classes that is twice the usual
/// Brier score.
fn squared_distances(block: &Block, kind: Kind, out: &mut [f64], scratch: &mut Scratch) {
    let grid = block.grid(kind);
    let truth = &block.truth_classes[..block.rows];
    let focus = block.focus;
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
                [first, second, third].map(|buffer| sized_slice(buffer, block.rows));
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

/// Writes each row's hinge loss. More than two classes use the margin over the best other class
/// (Crammer and Singer).
fn hinge_losses(block: &Block, kind: Kind, _: f64, out: &mut [f64], scratch: &mut Scratch) {
    let grid = block.grid(kind);
    let truth = &block.truth_classes[..block.rows];
    let focus = block.focus;
    if grid.columns <= 2 {
        let scores = block.binary_scores(kind, &mut scratch.floats[0]);
        return vectorized!(simd::map2(scores, truth, out, |x, class| larger(
            1.0 - if class == focus { x } else { -x },
            0.0
        )));
    }
    let own = sized_slice(&mut scratch.floats[0], block.rows);
    grid.pick(truth, own);
    vectorized!({
        let other =
            |x, column, class| if column == f64::from(class) { f64::NEG_INFINITY } else { x };
        grid.reduce_rows(|row| truth[row] as i32, f64::NEG_INFINITY, other, larger, out);
        out.iter_mut()
            .zip(own)
            .for_each(|(rival, own)| *rival = larger(0.0, 1.0 - (*own - *rival)));
    });
}

/// Writes 1 for each row whose true class is in the top `k`. As in scikit-learn, the last column of
/// a tie ranks first.
fn in_top_k(block: &Block, kind: Kind, k: f64, out: &mut [f64], scratch: &mut Scratch) {
    let grid = block.grid(kind);
    let truth = block.truth_classes;
    if grid.columns == 1 {
        let predicted = block.predicted_classes(kind, None, scratch);
        return simd::map2(truth, predicted, out, |truth, predicted| {
            f64::from(u8::from(k > 1.0 || truth == predicted))
        });
    }
    let own = sized_slice(&mut scratch.floats[0], block.rows);
    grid.pick(truth, own);
    vectorized!({
        grid.count_against(
            truth,
            own,
            |x, column, (own, at)| (x > own) | ((x == own) & (column > at)),
            out,
        );
        for ahead in out.iter_mut() {
            *ahead = if *ahead < k { 1.0 } else { 0.0 };
        }
    });
}
