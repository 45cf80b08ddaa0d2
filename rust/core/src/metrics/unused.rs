//! Rejects arguments that would have no effect on the first batch, since the caller expects an
//! effect.

use super::input::{Batch, Wants};
use super::measure::Measure;
use super::plan::Plan;
use crate::data::Label;
use crate::{Error, Result};

pub(super) fn refuse_unused(measures: &[Measure], plan: &Plan, batch: &Batch) -> Result<()> {
    let problem = measures
        .iter()
        .find_map(|measure| {
            Some(format!("{}: {}", measure.id(), unused_parameter(measure, plan, batch)?))
        })
        .or_else(|| {
            (batch.query.is_some() && !measures.is_empty() && !plan.wants().has(Wants::QUERIES))
                .then(|| {
                    "query= has no effect, since no metric ranks lists; for a value of each \
                     query, pass the queries as by="
                        .into()
                })
        });
    problem.map_or(Ok(()), |problem| Err(Error::Measure(problem)))
}

/// Returns the message for the first parameter of `measure` that would have no effect.
fn unused_parameter(measure: &Measure, plan: &Plan, batch: &Batch) -> Option<&'static str> {
    let positive = plan.classes.stated_positive();
    let is_multilabel = plan.widths.truth > 1 && plan.is_multilabel();
    let is_set = |name: &str| measure.is_set(name);
    let can_occur = |label: &Label| match batch.truth.dictionary {
        Some(all) => all.is_empty() || all.iter().any(|own| own.is_text() == label.is_text()),
        None => !label.is_text(),
    };
    let problems = [
        (
            is_multilabel && positive.is_some_and(|label| *label != Label::Int(1)),
            "positive= has no effect on a multilabel truth, in which 1 is positive",
        ),
        (
            positive.is_some()
                && !is_multilabel
                && plan.classes.len() > 2
                && (measure.argument("average").or(measure.argument("bins"))).is_some(),
            "positive= has no effect with more than two classes; for one class against the rest, \
             pass `y_true == label` and that class's column",
        ),
        (
            !measure.ignored().is_none_or(can_occur),
            "ignore= cannot match any label, since one is text and the other a number",
        ),
        (
            is_set("labels") && measure.word("average") == Some("binary"),
            "labels= has no effect with average='binary'; pass positive=, or another average",
        ),
        (
            is_multilabel && is_set("multi_class"),
            "multi_class= has no effect on a multilabel truth; if it is one-hot, pass \
             layout='one_hot'",
        ),
        (
            is_set("thresholds") && (is_set("threshold") || is_set("bins")),
            "thresholds= takes the place of threshold= and bins=, so pass only one",
        ),
        (is_set("per_query") && is_set("pooled"), "pooled= has no effect with per_query=True"),
        (
            is_set("beta") && measure.word("metric").is_some_and(|metric| metric != "fbeta"),
            "beta= has no effect unless metric='fbeta'",
        ),
    ];
    problems.into_iter().find_map(|(applies, message)| applies.then_some(message))
}
