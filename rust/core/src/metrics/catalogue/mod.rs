//! The declaration of every metric, with a file for each family.
//!
//! In a formula, `r` is the `Reading` that gives access to the measure's parameters and states.

mod calibration;
mod class_losses;
mod correlation;
pub(super) mod costs;
mod counts;
mod curves;
mod labels;
mod lists;
pub(super) mod parameters;
mod probabilities;
mod ranks;
mod rates;
mod regression;
mod skill;
mod soft_losses;

use std::sync::LazyLock;

use foldhash::HashMap;

use super::declaration::{Alias, Metric};
use super::measure::Argument;
use crate::{Error, Result};

/// Returns all metrics, family by family.
pub fn all() -> impl Iterator<Item = &'static Metric> {
    [
        labels::METRICS,
        rates::METRICS,
        probabilities::METRICS,
        calibration::METRICS,
        ranks::METRICS,
        curves::METRICS,
        lists::METRICS,
        regression::METRICS,
        skill::METRICS,
        correlation::METRICS,
    ]
    .into_iter()
    .flatten()
}

/// A name or an alias of a metric.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub name: &'static str,
    pub metric: &'static Metric,
    /// The parameter values that the name implies.
    pub presets: &'static [(&'static str, Argument)],
}

fn entries() -> impl Iterator<Item = Entry> {
    all().flat_map(|metric| {
        let aliases =
            metric.aliases.iter().map(move |&Alias(name, presets)| Entry { name, metric, presets });
        std::iter::once(Entry { name: metric.name, metric, presets: &[] }).chain(aliases)
    })
}

pub(super) fn find(key: &str) -> Result<Entry> {
    static INDEX: LazyLock<HashMap<&str, Entry>> =
        LazyLock::new(|| entries().map(|entry| (entry.name, entry)).collect());
    INDEX
        .get(key)
        .copied()
        .ok_or_else(|| Error::Measure(format!("unknown metric '{key}'{}", suggest(key))))
}

/// Returns "; did you mean ...?" with up to three similar names, or an empty string.
fn suggest(key: &str) -> String {
    let key: String = key.chars().take(100).flat_map(char::to_lowercase).collect();
    let key = key.trim_start_matches("neg_").trim_end_matches("_score");
    let likeness = |name: &str| {
        let contains = key.len() > 2 && name.contains(key);
        strsim::normalized_damerau_levenshtein(key, name) + if contains { 0.4 } else { 0.0 }
    };
    let mut near: Vec<_> = entries()
        .map(|entry| (likeness(entry.name), entry.name))
        .filter(|near| near.0 > 0.5)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let names: Vec<_> = near.iter().take(3).map(|near| format!("'{}'", near.1)).collect();
    if names.is_empty() { String::new() } else { format!("; did you mean {}?", names.join(" or ")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Measure;

    #[test]
    fn every_name_is_unique_and_makes_a_measure() {
        let mut seen = std::collections::BTreeSet::new();
        for Entry { name, metric, .. } in entries() {
            assert!(seen.insert(name), "{name} is declared twice");
            assert!(!metric.about.is_empty(), "{name}");
            assert_eq!(Measure::named(name).unwrap().metric().name, metric.name);
        }
    }
}
