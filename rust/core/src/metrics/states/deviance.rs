//! Tweedie deviances, and the null deviance of always predicting the mean.

use super::{Request, Slot, Stored, Summary, ValueTerm, Words, value_term};
use crate::Result;
use crate::metrics::input::{Block, Kind, NO_FLOOR, Scratch, Wants};
use crate::numeric::elementary::{exp, larger, ln};
use crate::numeric::simd::sized_slice;
use crate::numeric::{Sum, weighted_sum};

/// Returns the unit deviance for `power`, and the lowest truth and prediction that it accepts.
pub(crate) fn tweedie(power: f64) -> (ValueTerm, [f64; 2]) {
    let above_zero = 0f64.next_up();
    let general = value_term!("tweedie_deviance", |truth, mean, power| {
        let raised = exp((2.0 - power) * ln(larger(truth, 0.0)));
        let slope = if mean > 0.0 { exp((1.0 - power) * ln(mean)) } else { 0.0 };
        let (first, second) = (1.0 / (1.0 - power), 1.0 / (2.0 - power));
        2.0 * (raised * (first * second) - slope * (truth * first - mean * second))
    });
    let (term, floors) = match power {
        0.0 => (
            value_term!("tweedie_deviance", |truth, mean| (truth - mean) * (truth - mean)),
            [NO_FLOOR; 2],
        ),
        1.0 => {
            let term = value_term!("tweedie_deviance", |truth, mean| {
                2.0 * (if truth > 0.0 { truth * ln(truth / mean) } else { 0.0 } + (mean - truth))
            });
            (term, [0.0, above_zero])
        }
        2.0 => (
            value_term!("tweedie_deviance", |truth, mean| 2.0
                * ((truth / mean - 1.0) - ln(truth / mean))),
            [above_zero; 2],
        ),
        // 1.5 has its own formula: it is usual in insurance, and the boosting libraries' default.
        1.5 => {
            let term = value_term!("tweedie_deviance", |truth, mean| {
                let gap = truth.sqrt() - mean.sqrt();
                if gap == 0.0 { 0.0 } else { 4.0 * gap * gap / mean.sqrt() }
            });
            (term, [0.0, above_zero])
        }
        ..0.0 => (general, [NO_FLOOR, above_zero]),
        ..2.0 => (general, [0.0, above_zero]),
        _ => (general, [above_zero; 2]),
    };
    (ValueTerm { proves_finite: false, ..term }, floors)
}

/// The total deviance of the truth from its own mean.
///
/// It merges like a variance: the total of two sets of rows is the sum of their own totals and the
/// deviance of their means from the joint mean.
#[derive(Clone)]
pub(crate) struct NullDeviance {
    power: f64,
    weight: Sum,
    pub mean: f64,
    pub total: Sum,
}

impl NullDeviance {
    pub fn of_truth(request: &Request) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        let power = request.measure.value("power");
        if input.1 > 1 {
            return Err(request.refuse("is for one output; pass one column at a time"));
        }
        let state = Self { power, weight: Sum::default(), mean: 0.0, total: Sum::default() };
        Ok(Slot::new("null_deviance", input, Wants::TRUTH_VALUES, state).keyed([power]))
    }
}

impl Summary for NullDeviance {
    fn empty(&self) -> Self {
        Self { power: self.power, weight: Sum::default(), mean: 0.0, total: Sum::default() }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let [means, terms, ..] =
            scratch.floats.each_mut().map(|buffer| sized_slice(buffer, block.rows));
        let truth = block.truth.values;
        let mut part = Summary::empty(self);
        part.weight.add(block.total_weight);
        part.mean = truth[0];
        // A constant truth must give exactly zero, which rounding the mean would spoil.
        if truth.iter().any(|&value| value != truth[0]) {
            part.mean = weighted_sum(truth, block.weights) / block.total_weight;
            means.fill(part.mean);
            (tweedie(self.power).0.per_row)(truth, means, self.power, terms);
            part.total.add(weighted_sum(terms, block.weights));
        }
        Summary::merge(self, part, None);
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        let weights = [self.weight.value(), other.weight.value()];
        let means = [self.mean, other.mean];
        if weights[0] == 0.0 {
            *self = other;
        } else if weights[1] > 0.0 {
            self.weight.merge(other.weight);
            self.total.merge(other.total);
            if means[0] != means[1] {
                self.mean = (means[0] * weights[0] + means[1] * weights[1]) / self.weight.value();
                let mut between = [0.0; 2];
                (tweedie(self.power).0.per_row)(&means, &[self.mean; 2], self.power, &mut between);
                self.total.add(between[0] * weights[0] + between[1] * weights[1]);
            }
        }
    }

    fn save(&self, words: &mut Vec<u64>) {
        ([self.weight, self.total], self.mean).save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        ([self.weight, self.total], self.mean) = words.read()?;
        Ok(())
    }
}
