//! The baseline learners, which look at the target alone.

use crate::numeric::Sum;
use crate::random::Random;
use crate::{Error, Result};

/// The target and weight of each training row.
pub struct Training<'a, T> {
    /// The target of every row of the task.
    pub target: &'a [T],
    /// The weight of every row of the task.
    pub weights: Option<&'a [f64]>,
    /// The rows to train on.
    pub rows: &'a [i64],
}

impl<T: Copy> Training<'_, T> {
    /// Calls `visit` for each row of positive weight, and returns their total weight.
    fn visit(&self, mut visit: impl FnMut(T, f64)) -> Result<f64> {
        let mut total = Sum::default();
        for &row in self.rows {
            let weight = self.weights.map_or(Some(&1.0), |weights| weights.get(row as usize));
            let (Some(&value), Some(&weight)) = (self.target.get(row as usize), weight) else {
                return Err(Error::Input(format!("the task has no row {row}")));
            };
            if weight > 0.0 {
                total.add(weight);
                visit(value, weight);
            }
        }
        if total.value() > 0.0 {
            Ok(total.value())
        } else {
            Err(Error::Input("there are no training rows of positive weight".into()))
        }
    }
}

/// Returns the weighted share of each of `classes` classes, numbered from 0.
pub fn class_shares(training: &Training<i64>, classes: usize) -> Result<Vec<f64>> {
    let mut sums = vec![Sum::default(); classes];
    let total = training.visit(|class, weight| {
        if let Some(sum) = sums.get_mut(class as usize) {
            sum.add(weight);
        }
    })?;
    Ok(sums.into_iter().map(|sum| (sum.value() / total).min(1.0)).collect())
}

/// Draws a class with the probabilities `shares` for each number in `draws`. A draw depends only on
/// its number and the seed, so batching cannot change it.
pub fn draw_classes(shares: &[f64], draws: std::ops::Range<u64>, seed: u64) -> Vec<i64> {
    let bounds: Vec<f64> = shares
        .iter()
        .scan(0.0, |reached, share| {
            *reached += share;
            Some(*reached)
        })
        .collect();
    let total = bounds.last().copied().unwrap_or_default();
    let draw = |number: u64| {
        let point = Random::new(seed, number).unit() * total;
        bounds.partition_point(|&bound| bound <= point) as i64
    };
    draws.map(draw).collect()
}

/// Returns the weighted mean.
pub fn mean(training: &Training<f64>) -> Result<f64> {
    let mut sum = Sum::default();
    let total = training.visit(|value, weight| sum.add(value * weight))?;
    Ok(sum.value() / total)
}

/// Returns the weighted median. If exactly half of the weight lies on each side of a gap, that is
/// the middle of the gap.
pub fn median(training: &Training<f64>) -> Result<f64> {
    let mut pairs = Vec::with_capacity(training.rows.len());
    let half = training.visit(|value, weight| pairs.push((value, weight)))? / 2.0;
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let reaching_half = |mut pairs: &mut dyn Iterator<Item = &(f64, f64)>| {
        let mut passed = Sum::default();
        (&mut pairs).find_map(|&(value, weight)| {
            passed.add(weight);
            (passed.value() >= half).then_some(value)
        })
    };
    let ends = reaching_half(&mut pairs.iter()).zip(reaching_half(&mut pairs.iter().rev()));
    Ok(ends.map_or(f64::NAN, |(low, high)| low.midpoint(high)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_act_like_repeated_rows() {
        let target = [1.0, 5.0, 9.0, 100.0];
        let weighted =
            Training { target: &target, weights: Some(&[2.0, 1.0, 1.0, 0.0]), rows: &[0, 1, 2, 3] };
        let repeated = Training { target: &target, weights: None, rows: &[0, 0, 1, 2] };
        for training in [weighted, repeated] {
            assert_eq!((mean(&training), median(&training)), (Ok(4.0), Ok(3.0)));
        }
    }

    #[test]
    fn classes_are_drawn_by_share() {
        let drawn = draw_classes(&[0.25, 0.0, 0.75], 0..4000, 1);
        let count = |class| drawn.iter().filter(|&&drawn| drawn == class).count();
        assert!((900..1100).contains(&count(0)) && count(0) + count(2) == 4000);
    }
}
