//! Losses for a truth that is a matrix: soft labels, or a column for each label of a multilabel
//! truth.

use crate::metrics::input::{Block, Kind, MASKED, Scratch};
use crate::metrics::states::RowTerm;
use crate::numeric::elementary::{exp, larger, ln, sigmoid, smaller, softplus};
use crate::numeric::simd::{sized_slice, vectorized};

const KINDS: &[Kind] = &[Kind::Logits, Kind::Prob];

/// The two variants of one loss. Both take the same parameter as the loss for class labels.
#[derive(Clone, Copy)]
pub struct SoftLoss {
    /// The loss for soft labels, whose shares sum to one.
    pub of_shares: RowTerm,
    /// The loss for a multilabel truth, summed over its labels.
    pub of_labels: RowTerm,
}

pub const LOG_LOSS: SoftLoss = SoftLoss {
    of_shares: RowTerm::new(
        "soft_log_loss",
        KINDS,
        |block, kind, epsilon, out, scratch| match kind {
            _ if block.grid(kind).columns == 1 => {
                of_positive(block, kind, out, |y, x| cross_entropy(y, x, kind, epsilon))
            }
            Kind::Prob => over_classes(block, kind, out, scratch, |y, p| -y * ln(clip(p, epsilon))),
            _ => over_classes(block, kind, out, scratch, |y, log_p| scaled(y, -log_p)),
        },
    ),
    of_labels: RowTerm::new("label_log_loss", KINDS, |block, kind, epsilon, out, _| match kind {
        Kind::Prob => over_labels(
            block,
            kind,
            out,
            #[inline(always)]
            |y, p| cross_entropy(y, p, Kind::Prob, epsilon),
        ),
        _ => over_labels(
            block,
            kind,
            out,
            #[inline(always)]
            |y, x| cross_entropy(y, x, Kind::Logits, epsilon),
        ),
    }),
};

pub const BRIER: SoftLoss = SoftLoss {
    of_shares: RowTerm::new("soft_brier", KINDS, |block, kind, factor, out, scratch| match kind {
        _ if block.grid(kind).columns == 1 => {
            of_positive(block, kind, out, |y, x| factor * squared_distance(y, x, kind))
        }
        Kind::Prob => over_classes(block, kind, out, scratch, |y, p| factor * (p - y).powi(2)),
        _ => over_classes(block, kind, out, scratch, |y, log_p| factor * (exp(log_p) - y).powi(2)),
    }),
    of_labels: RowTerm::new("label_brier", KINDS, |block, kind, factor, out, _| {
        over_labels(
            block,
            kind,
            out,
            #[inline(always)]
            |y, x| factor * squared_distance(y, x, kind),
        );
    }),
};

#[inline(always)]
fn clip(p: f64, epsilon: f64) -> f64 {
    smaller(larger(p, epsilon), 1.0 - epsilon)
}

/// Returns `share * loss`, which is zero for a share of zero even if the loss is infinite.
#[inline(always)]
fn scaled(share: f64, loss: f64) -> f64 {
    if share > 0.0 { share * loss } else { 0.0 }
}

/// Returns the binary cross-entropy, where the positive class has the share `y` and the prediction
/// `x`.
#[inline(always)]
fn cross_entropy(y: f64, x: f64, kind: Kind, epsilon: f64) -> f64 {
    match kind {
        Kind::Prob => -(y * ln(clip(x, epsilon)) + (1.0 - y) * ln(clip(1.0 - x, epsilon))),
        _ => {
            let shared = softplus(-x.abs());
            shared + scaled(y, larger(-x, 0.0)) + scaled(1.0 - y, larger(x, 0.0))
        }
    }
}

/// Returns the squared distance summed over both classes. `y` and `x` are as in [`cross_entropy`].
#[inline(always)]
fn squared_distance(y: f64, x: f64, kind: Kind) -> f64 {
    2.0 * (if kind == Kind::Prob { x } else { sigmoid(x) } - y).powi(2)
}

/// Writes `loss(share of the positive class, prediction)` for a single column of predictions.
fn of_positive(block: &Block, kind: Kind, out: &mut [f64], loss: impl Fn(f64, f64) -> f64) {
    let shares = block.truth.column((block.focus as usize).min(block.truth.columns - 1));
    for ((out, &share), &x) in out.iter_mut().zip(shares).zip(block.grid(kind).values) {
        *out = loss(share, x);
    }
}

/// Sums `term(share, probability)` over the classes. For logits it gets the log-probability.
#[inline(always)]
fn over_classes(
    block: &Block,
    kind: Kind,
    out: &mut [f64],
    scratch: &mut Scratch,
    term: impl Fn(f64, f64) -> f64,
) {
    let grid = block.grid(kind);
    let [first, second, buffer, _] = &mut scratch.floats;
    let (maxima, excess) = (sized_slice(first, block.rows), sized_slice(second, block.rows));
    if kind == Kind::Logits {
        grid.log_softmax_parts(maxima, excess, sized_slice(buffer, block.rows));
    } else {
        maxima.fill(0.0);
        excess.fill(0.0);
    }
    out.fill(0.0);
    for class in 0..grid.columns {
        let pairs = block.truth.column(class).iter().zip(grid.gather(class, buffer));
        let shifts = maxima.iter().zip(&*excess);
        vectorized!(for ((out, (&share, x)), (top, excess)) in
            out.iter_mut().zip(pairs.clone()).zip(shifts.clone())
        {
            *out += term(share, (x - top) - excess);
        });
    }
}

/// Sums `loss(truth, prediction)` over the labels that are not masked.
#[inline(always)]
fn over_labels(block: &Block, kind: Kind, out: &mut [f64], loss: impl Fn(f64, f64) -> f64) {
    out.fill(0.0);
    for label in 0..block.truth.columns {
        let (truth, predicted) = (block.truth.column(label), block.grid(kind).column(label));
        vectorized!(for ((out, &y), &x) in out.iter_mut().zip(truth).zip(predicted) {
            *out += if y == MASKED { 0.0 } else { loss(y, x) };
        });
    }
}
