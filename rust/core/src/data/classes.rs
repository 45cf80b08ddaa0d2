//! The classes of a stream, and the number that each has in its states.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Column, Label, list};
use crate::numeric::simd::vectorized;
use crate::{Error, Result};

const UNKNOWN: u32 = u32::MAX;
/// Whole numbers from -1 up to this are looked up in a table; other labels are hashed.
const TABLE_LIMIT: i128 = 1 << 17;
const ONE: Label = Label::Int(1);
/// The label that PyTorch and Hugging Face use for padding.
const PADDING: Label = Label::Int(-100);

/// Which new labels may still be added to the classes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Rule {
    /// Any label may be added.
    Open,
    /// No label may be added, because the caller listed the classes.
    Declared,
    /// No label may be added, because the classes are the column numbers of a matrix of
    /// predictions.
    Columns,
    /// One negative class, numbered 0, beside the positive class, numbered 1.
    Binary,
}

#[derive(Debug, Clone, Default)]
struct Numbering {
    labels: Vec<Label>,
    /// At index `i`, the class number of the integer label `i - 1`.
    table: Vec<u32>,
    hashed: HashMap<Label, u32>,
}

fn table_slot(label: &Label) -> Option<usize> {
    match *label {
        Label::Int(value) if (-1..TABLE_LIMIT).contains(&value) => Some((value + 1) as usize),
        _ => None,
    }
}

impl Numbering {
    fn of(labels: impl IntoIterator<Item = Label>) -> Arc<Self> {
        let mut numbering = Self::default();
        labels.into_iter().for_each(|label| numbering.put(numbering.labels.len(), label));
        Arc::new(numbering)
    }

    fn find(&self, label: &Label) -> Option<u32> {
        let code = match table_slot(label) {
            Some(slot) => self.table.get(slot),
            None => self.hashed.get(label),
        };
        code.copied().filter(|&code| code != UNKNOWN)
    }

    /// Gives `label` the class number `code`, which is either new or that of the unnamed class.
    fn put(&mut self, code: usize, label: Label) {
        if let Some(slot) = table_slot(&label) {
            self.table.resize(self.table.len().max(slot + 1), UNKNOWN);
            self.table[slot] = code as u32;
        } else if label != Label::Unnamed {
            self.hashed.insert(label.clone(), code as u32);
        }
        match self.labels.get_mut(code) {
            Some(unnamed) => *unnamed = label,
            None => self.labels.push(label),
        }
    }
}

/// The classes declared or seen so far. Copies share their data until one of them sees a new label.
#[derive(Debug, Clone)]
pub struct Classes {
    numbering: Arc<Numbering>,
    rule: Rule,
    /// The positive class that the caller passed.
    positive: Option<Label>,
}

/// A record of the classes at one time, enough to detect labels added since and to remove them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Checkpoint {
    len: usize,
    unnamed: bool,
}

impl Classes {
    /// Creates the classes from the caller's `classes=` and `positive=`.
    pub fn new(declared: Option<Vec<Label>>, positive: Option<Label>) -> Result<Self> {
        let rule = if declared.is_some() { Rule::Declared } else { Rule::Open };
        Self::with_rule(rule, declared.unwrap_or_default(), positive)
    }

    pub(crate) fn with_rule(
        rule: Rule,
        labels: Vec<Label>,
        positive: Option<Label>,
    ) -> Result<Self> {
        let classes = Self { numbering: Numbering::of(labels), rule, positive };
        let refuse = |problem: String| Err(Error::Classes(problem));
        if rule != Rule::Open && classes.is_empty() {
            return refuse("classes is empty; list the labels, or leave classes= out".into());
        }
        for (code, label) in classes.labels().iter().enumerate() {
            let placeholder = rule == Rule::Binary && code == 0 && *label == Label::Unnamed;
            if !placeholder && classes.code(label) != Some(code as u32) {
                return refuse(format!("classes holds {label} more than once"));
            }
        }
        match &classes.positive {
            Some(positive) if rule != Rule::Open && classes.code(positive).is_none() => refuse(
                format!("positive={positive} is not among the classes ({})", classes.listed()),
            ),
            _ => Ok(classes),
        }
    }

    /// Returns the classes for predictions with `columns` columns. `name` is the argument, for
    /// messages.
    pub(crate) fn fitted_to(&self, name: &str, columns: usize) -> Result<Self> {
        let positive = self.positive.clone();
        match (self.rule, columns) {
            (Rule::Open, 1) => {
                let labels = vec![Label::Unnamed, positive.clone().unwrap_or(ONE)];
                Self::with_rule(Rule::Binary, labels, positive)
            }
            (Rule::Open, _) => {
                let labels = (0..columns as i128).map(Label::Int).collect();
                Self::with_rule(Rule::Columns, labels, positive).map_err(|error| {
                    Error::Classes(format!("{error}; pass classes= to name the columns of {name}"))
                })
            }
            _ if self.len() != columns.max(2) => Err(Error::Classes(format!(
                "{name} has {columns} column(s) but there are {} classes ({}): it needs a column \
                 for each class, or a single one if there are two classes",
                self.len(),
                self.listed()
            ))),
            (_, 1) => {
                self.require_positive(&format!("a single column of {name}")).map(|_| self.clone())
            }
            _ => Ok(self.clone()),
        }
    }

    /// Returns the labels, by class number.
    pub fn labels(&self) -> &[Label] {
        &self.numbering.labels
    }

    pub(crate) fn len(&self) -> usize {
        self.labels().len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.labels().is_empty()
    }

    pub(crate) fn rule(&self) -> Rule {
        self.rule
    }

    /// Returns the positive class that the caller passed.
    pub fn stated_positive(&self) -> Option<&Label> {
        self.positive.as_ref()
    }

    pub(crate) fn code(&self, label: &Label) -> Option<u32> {
        self.numbering.find(label)
    }

    fn listed(&self) -> String {
        list(self.order().into_iter().map(|code| &self.labels()[code]))
    }

    /// Returns the class numbers in output order: as declared, or else sorted by label.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        if self.rule != Rule::Declared {
            order.sort_unstable_by_key(|&code| &self.labels()[code]);
        }
        order
    }

    /// Returns whether the labels so far fit 0/1 or -1/1, where 1 is positive by convention.
    fn has_usual_binary_labels(&self) -> bool {
        use Label::{Int, Unnamed};
        matches!(
            self.labels(),
            [] | [Int(-1..=1)] | [Unnamed | Int(-1 | 0), Int(1)] | [Int(1), Int(-1 | 0)]
        )
    }

    /// Returns the number of the positive class, if there is one and it has been seen.
    pub fn positive(&self) -> Option<u32> {
        match &self.positive {
            Some(label) => self.code(label),
            None => self.code(&ONE).filter(|_| self.has_usual_binary_labels()),
        }
    }

    /// Like [`Self::positive`], but fails if there are more than two classes or the positive one is
    /// unclear. `user` names what needs the positive class, for the message.
    pub(crate) fn require_positive(&self, user: &str) -> Result<Option<u32>> {
        let text = self.labels().iter().any(Label::is_text);
        let problem = match &self.positive {
            _ if self.len() > 2 => format!(
                "{user} is for two classes, but there are {} ({}); where a metric has the \
                 parameter, choose average='macro', 'micro' or 'weighted'",
                self.len(),
                self.listed()
            ),
            None if !self.has_usual_binary_labels() => format!(
                "{user} depends on which class is positive; pass positive= (the labels are {})",
                self.listed()
            ),
            Some(label)
                if self.code(label).is_none()
                    && (self.len() == 2 || (self.len() == 1 && text != label.is_text())) =>
            {
                format!("positive={label} is not among the labels ({})", self.listed())
            }
            _ => return Ok(self.positive()),
        };
        Err(Error::Classes(problem))
    }

    /// Returns the number of `label`, adding it if the rule allows. Otherwise the error says why
    /// not.
    fn admit(&mut self, label: &Label) -> std::result::Result<u32, String> {
        if let Some(code) = self.code(label) {
            return Ok(code);
        }
        let code = match self.rule {
            Rule::Binary if *label == Label::Unnamed => return Ok(0),
            Rule::Declared => {
                return Err(format!(
                    "the label {label} is not among the classes ({})",
                    self.listed()
                ));
            }
            Rule::Columns => {
                return Err(format!(
                    "the label {label} is not a column number from 0 to {}; pass classes= to say \
                     which class each column stands for, or ignore= if it is padding",
                    self.len() - 1
                ));
            }
            Rule::Binary if self.labels()[0] != Label::Unnamed => {
                return Err(format!(
                    "the label {label} makes a third class beside {}, but a single column of \
                     predictions serves two; check positive=, or pass a column for each class",
                    self.listed()
                ));
            }
            Rule::Binary if self.positive.is_none() && !matches!(label, Label::Int(0 | -1)) => {
                return Err(format!(
                    "the label {label} is not one of 0/1, -1/1 or False/True; pass positive= to say \
                     which class the predictions are for, or pass a column for each class"
                ));
            }
            Rule::Binary => 0,
            Rule::Open => self.len(),
        };
        if let Some(other) = self.labels().last().filter(|other| other.is_text() != label.is_text())
        {
            return Err(format!(
                "the labels mix text and numbers ({label} and {other}); convert them to one type"
            ));
        }
        Arc::make_mut(&mut self.numbering).put(code, label.clone());
        Ok(code as u32)
    }

    /// Adds the labels of `other`. Returns their class numbers here, or `None` if the numbers
    /// agree.
    pub(crate) fn absorb(&mut self, other: &Self) -> Result<Option<Vec<u32>>> {
        if Arc::ptr_eq(&self.numbering, &other.numbering) {
            return Ok(None);
        }
        let codes = other.labels().iter().map(|label| self.admit(label).map_err(Error::Merge));
        let codes = codes.collect::<Result<Vec<u32>>>()?;
        Ok((!codes.iter().copied().eq(0..codes.len() as u32)).then_some(codes))
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint { len: self.len(), unnamed: self.labels().first() == Some(&Label::Unnamed) }
    }

    /// Removes the labels that were added after `checkpoint`.
    pub(crate) fn restore(&mut self, checkpoint: Checkpoint) {
        if self.checkpoint() != checkpoint {
            let mut labels = self.labels()[..checkpoint.len].to_vec();
            if checkpoint.unnamed {
                labels[0] = Label::Unnamed;
            }
            self.numbering = Numbering::of(labels);
        }
    }
}

/// Turns the labels of one column into class numbers.
#[derive(Debug, Default)]
pub(crate) struct Coder {
    /// For a column with a dictionary: at index `i`, the class number of entry `i - 1` once it has
    /// been seen.
    table: Vec<u32>,
    ignores_padding: bool,
}

impl Coder {
    pub(crate) fn start(&mut self, column: &Column, ignored: Option<&Label>) {
        self.ignores_padding = ignored == Some(&PADDING);
        self.table.clear();
        self.table.resize(column.dictionary.map_or(0, |labels| labels.len() + 1), UNKNOWN);
    }

    /// Replaces values from `Array::read_small` by class numbers. `values[i]` comes from the
    /// batch's row `row(i)`.
    pub(crate) fn encode(
        &mut self,
        column: &Column,
        classes: &mut Classes,
        values: &mut [u32],
        row: impl Fn(usize) -> usize,
    ) -> Result<()> {
        if column.dictionary.is_none() && encode_pair(classes.labels(), values) {
            return Ok(());
        }
        let mut at = 0;
        loop {
            let coded = column.dictionary.is_some();
            at += look_up(
                if coded { &self.table } else { &classes.numbering.table },
                &mut values[at..],
            );
            let Some(value) = values.get_mut(at) else { return Ok(()) };
            let label = column.label(row(at))?;
            if label == PADDING && !self.ignores_padding && classes.code(&label).is_none() {
                let problem = "the label -100 usually marks padding; pass ignore=-100 to leave it \
                               out, or list it in classes= if it is a class";
                return Err(column.refuse(row(at), problem));
            }
            let code = classes.admit(&label).map_err(|problem| column.refuse(row(at), problem))?;
            if code.is_power_of_two() && code as usize + 1 == classes.len() {
                // The tables of labels, and the states, are about to double.
                crate::memory::require(1024 * classes.len())?;
            }
            if let Some(slot) = self.table.get_mut(value.wrapping_add(1) as usize) {
                *slot = code;
            }
            *value = code;
            at += 1;
        }
    }
}

/// Replaces values by their entries in `table` until one is missing, and returns how many it
/// replaced.
fn look_up(table: &[u32], values: &mut [u32]) -> usize {
    for (done, value) in values.iter_mut().enumerate() {
        match table.get(value.wrapping_add(1) as usize) {
            Some(&code) if code != UNKNOWN => *value = code,
            _ => return done,
        }
    }
    values.len()
}

/// Encodes values that all equal one of two known classes, using comparisons that vectorise.
/// Returns false, and changes nothing, for any other input.
fn encode_pair(labels: &[Label], values: &mut [u32]) -> bool {
    let small = |label| table_slot(label).map(|slot| (slot as u32).wrapping_sub(1));
    let [first, second] = labels else { return false };
    let (Some(first), Some(second)) = (small(first), small(second)) else { return false };
    vectorized!({
        let is_other = move |&value: &u32| u32::from((value != first) & (value != second));
        let known = values.iter().map(is_other).fold(0, |any, other| any | other) == 0;
        if known && (first, second) != (0, 1) {
            values.iter_mut().for_each(|value| *value = u32::from(*value == second));
        }
        known
    })
}
