//! The costs of `mean_cost`, which are given either by label or as an unlabelled matrix.

use foldhash::HashMap;

use crate::data::Label;
use crate::metrics::reading::Reading;
use crate::metrics::{Argument, Choice, Measure, Parameter};
use crate::numeric::Sum;
use crate::{Error, Result};

pub const COSTS: &Parameter = &Parameter {
    name: "costs",
    choice: Choice::Costs,
    default: Argument::Required,
    about: "The cost of each prediction: a dict keyed by `(true, predicted)` label, a data frame \
            with the true labels as its index, or a matrix in the order of the classes.",
};

pub const ROWS: &Parameter = &Parameter {
    name: "rows",
    choice: Choice::Word(&["truth", "predicted", "none"]),
    default: Argument::None,
    about: "Whether the rows of an unlabelled cost matrix are the true classes, as in \
            `confusion_matrix`, or the predicted classes, as in mlr3.",
};

/// Fails if it is unclear whether the rows of the costs are true or predicted classes.
pub fn require_orientation(measure: &Measure) -> Result<()> {
    let is_symmetric = |costs: &[Vec<f64>]| {
        (0..costs.len()).all(|row| (0..row).all(|column| costs[row][column] == costs[column][row]))
    };
    let problem = match (measure.argument("costs"), measure.word("rows")) {
        (Some(Argument::Matrix(costs)), None) if !is_symmetric(costs) => {
            "the rows of costs could be the true classes, as in confusion_matrix, or the predicted \
             ones, as in mlr3; pass rows='truth' or rows='predicted', or costs by label, such as \
             {(true, predicted): cost}"
        }
        (Some(Argument::Costs(_)), Some(_)) => {
            "rows= is for a bare matrix, and these costs have labels; use mean_cost without it"
        }
        _ => return Ok(()),
    };
    Err(Error::Measure(format!("{}: {problem}", measure.id())))
}

/// Returns the total cost of `(truth, prediction, weight)` cells, whose classes are numbered in
/// output order.
pub fn total(r: &Reading, cells: impl Iterator<Item = (usize, usize, f64)>) -> Result<f64> {
    match r.measure.argument("costs") {
        Some(Argument::Costs(costs)) => {
            let by_pair: HashMap<_, _> =
                costs.iter().map(|(truth, predicted, cost)| ((truth, predicted), *cost)).collect();
            let labels: Vec<Label> = r.classes.order().into_iter().map(|at| r.label(at)).collect();
            let priced = cells.map(|(truth, predicted, weight)| {
                match by_pair.get(&(&labels[truth], &labels[predicted])) {
                    Some(cost) => Ok(cost * weight),
                    None if truth == predicted => Ok(0.0),
                    None => Err(Error::Classes(format!(
                        "costs= has no entry for the true class {} predicted as {}",
                        labels[truth], labels[predicted]
                    ))),
                }
            });
            Ok(Sum::of(priced.collect::<Result<Vec<_>>>()?))
        }
        Some(Argument::Matrix(costs)) if costs.len() == r.classes.len() => {
            let is_by_prediction = r.measure.word("rows") == Some("predicted");
            let cost = |truth: usize, predicted: usize| {
                if is_by_prediction { costs[predicted][truth] } else { costs[truth][predicted] }
            };
            Ok(Sum::of(cells.map(|(truth, predicted, weight)| weight * cost(truth, predicted))))
        }
        _ => Err(Error::Classes(format!(
            "costs= needs a row and a column for each of the {} classes; classes= declares any \
             that do not occur",
            r.classes.len()
        ))),
    }
}
