//! The layout of a batch: what its truth holds, and which axis has the classes.
//!
//! Python's `data/layout.py` infers the layout from the shapes of the arrays and from the
//! [`Demands`] of the measures. A stream then keeps that layout for its later batches.

use serde::{Deserialize, Serialize};

use super::declaration::Inputs;
use super::input::Widths;
use super::measure::Measure;
use super::plan::Plan;
use crate::data::{Classes, Label};

/// What the truth holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Truth {
    /// One class in each row.
    Classes,
    /// One class or number in each cell, as of images or tokens.
    Cells,
    /// One class in each row or cell, as a 1 along the class axis.
    OneHot,
    /// The share of each class along the class axis.
    Soft,
    /// 0 or 1 for each label along the class axis.
    Multilabel,
    /// Numbers, with a column for each output.
    Quantities,
}

impl Truth {
    /// Each variant with its name in Python.
    pub const NAMED: [(Self, &'static str); 6] = [
        (Self::Classes, "classes"),
        (Self::Cells, "cells"),
        (Self::OneHot, "one_hot"),
        (Self::Soft, "soft"),
        (Self::Multilabel, "multilabel"),
        (Self::Quantities, "quantities"),
    ];
}

/// A layout that the caller stated or that was inferred from a batch. `None` means unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// What the truth holds.
    pub truth: Option<Truth>,
    /// The axis of the classes. A negative one counts from the end.
    pub class_axis: Option<i8>,
}

/// What a set of measures can read, as far as that helps to infer the layout.
#[derive(Debug, Clone)]
pub struct Demands {
    /// Whether all measures read numbers or relevances, and none reads classes.
    pub only_numbers: bool,
    /// Whether all measures accept soft labels.
    pub only_losses: bool,
    /// The ids of the measures that are meant for images or tokens.
    pub for_cells: Vec<String>,
    /// The ids of the measures that treat each label of a multilabel truth separately.
    pub by_label: Vec<String>,
    /// The ids of the measures that average counts over classes or labels.
    pub averaging: Vec<String>,
    /// The ids of the measures that need one class in each row.
    pub single_label: Vec<String>,
    /// Whether some measure can read a matrix only as multilabel.
    pub needs_multilabel: bool,
    /// The true label that the measures leave out.
    pub ignored: Option<Label>,
}

impl Demands {
    /// Returns the demands of `measures`.
    pub fn of(measures: &[Measure]) -> Self {
        let ids = |test: &dyn Fn(&Measure) -> bool| {
            measures.iter().filter(|measure| test(measure)).map(|each| each.id().into()).collect()
        };
        let inputs = |measure: &Measure| measure.metric().inputs;
        Self {
            // A measure without an id only counts the rows, for metrics written in Python.
            only_numbers: measures.iter().any(|measure| !measure.id().is_empty())
                && !measures.iter().any(reads_classes),
            only_losses: Self::only_losses(measures),
            for_cells: ids(&|measure| measure.metric().cellwise),
            by_label: ids(&|measure| {
                matches!(inputs(measure), Inputs::Labels | Inputs::Scores)
                    && takes_multilabel(measure)
            }),
            averaging: ids(&|measure| {
                inputs(measure) == Inputs::Labels
                    && measure.argument("average").is_some()
                    && measure.word("average") != Some("binary")
            }),
            single_label: ids(&|measure| reads_classes(measure) && !takes_multilabel(measure)),
            needs_multilabel: measures
                .iter()
                .any(|measure| takes_multilabel(measure) && !takes(measure, 1)),
            ignored: measures.first().and_then(Measure::ignored).cloned(),
        }
    }

    /// Returns whether all of `measures` accept soft labels.
    pub fn only_losses(measures: &[Measure]) -> bool {
        !measures.is_empty() && measures.iter().all(|measure| measure.metric().takes_soft_labels)
    }
}

fn reads_classes(measure: &Measure) -> bool {
    matches!(measure.metric().inputs, Inputs::Labels | Inputs::Probabilities | Inputs::Scores)
}

fn takes_multilabel(measure: &Measure) -> bool {
    takes(measure, 3)
}

/// Returns whether `measure` accepts three columns of predictions with `truth` columns of truth.
fn takes(measure: &Measure, truth: usize) -> bool {
    let response = if truth == 1 { None } else { Some(3) };
    let widths =
        Widths { truth, predictions: [response, Some(3), Some(3), Some(3)], ..Widths::default() };
    Classes::new(None, None)
        .and_then(|classes| Plan::new(std::slice::from_ref(measure), &classes, widths))
        .is_ok()
}
