//! Saves an accumulator as bytes and loads it again. `docs/reference/formats.md` describes the format.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::accumulator::Accumulator;
use super::input::Widths;
use super::layout::{Demands, Layout, Truth};
use super::measure::{Argument, Measure};
use super::slices::{Field, Slices};
use super::states::{Stored, Words};
use crate::data::{Classes, Label, Rule};
use crate::stats::Poisson;
use crate::{Error, Result, memory};

const MAGIC: &[u8; 8] = b"EVALACC\0";
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    measures: Vec<StoredMeasure>,
    classes: Option<Vec<StoredLabel>>,
    positive: Option<StoredLabel>,
    stream: Option<Stream>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    resamples: Option<Poisson>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    by: Vec<Field>,
    #[serde(default)]
    stated: Layout,
    #[serde(default)]
    settled: Option<Layout>,
    /// The length of the alternative's bytes, which come last, without their padding.
    #[serde(default)]
    alternative: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct StoredMeasure {
    id: String,
    metric: String,
    parameters: serde_json::Map<String, Json>,
}

#[derive(Serialize, Deserialize)]
struct Stream {
    #[serde(rename = "layout")]
    widths: Widths,
    labels: Vec<StoredLabel>,
    rows: u64,
    weighted: bool,
    states: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredLabel {
    Unnamed,
    Int(i128),
    Text(std::sync::Arc<str>),
}

impl From<&Label> for StoredLabel {
    fn from(label: &Label) -> Self {
        match label {
            Label::Unnamed => Self::Unnamed,
            Label::Int(value) => Self::Int(*value),
            Label::Text(text) => Self::Text(text.clone()),
        }
    }
}

impl From<StoredLabel> for Label {
    fn from(label: StoredLabel) -> Self {
        match label {
            StoredLabel::Unnamed => Self::Unnamed,
            StoredLabel::Int(value) => Self::Int(value),
            StoredLabel::Text(text) => Self::Text(text),
        }
    }
}

fn damaged(what: &str) -> Error {
    Error::Stored(format!("the bytes are damaged ({what})"))
}

/// JSON has no NaN or infinity, so those are written as `{"float": "NaN"}`.
fn number_to_json(number: f64) -> Json {
    if number.is_finite() { number.into() } else { json!({ "float": number.to_string() }) }
}

fn number_from_json(json: &Json) -> Result<f64> {
    json.as_f64()
        .or_else(|| json.get("float")?.as_str()?.parse().ok())
        .ok_or_else(|| damaged("a parameter"))
}

/// Writes labels as a string, since a JSON value cannot hold every 128-bit integer.
fn labels_to_text<'a>(labels: impl IntoIterator<Item = &'a Label>) -> String {
    let labels: Vec<_> = labels.into_iter().map(StoredLabel::from).collect();
    serde_json::to_string(&labels).expect("labels are plain data")
}

fn labels_from_text(json: &Json) -> Result<Vec<Label>> {
    let labels = serde_json::from_str::<Vec<StoredLabel>>(json.as_str().unwrap_or_default());
    Ok(labels.map_err(|_| damaged("a label"))?.into_iter().map(Label::from).collect())
}

impl StoredMeasure {
    fn of(measure: &Measure) -> Self {
        let json = |argument: &Argument| match argument {
            Argument::None | Argument::Required => Json::Null,
            Argument::Numbers(numbers) => numbers.iter().copied().map(number_to_json).collect(),
            Argument::Matrix(rows) => json!({ "matrix": rows }),
            Argument::Labels(labels) => json!({ "labels": labels_to_text(labels) }),
            Argument::Costs(costs) => json!({
                "pairs": labels_to_text(costs.iter().flat_map(|cost| [&cost.0, &cost.1])),
                "costs": costs.iter().map(|cost| cost.2).collect::<Vec<_>>(),
            }),
            Argument::Flag(flag) => (*flag).into(),
            Argument::Number(number) => number_to_json(*number),
            Argument::Word(word) => word.as_ref().into(),
        };
        let parameters = measure
            .arguments()
            .map(|(parameter, value)| (parameter.name.into(), json(value)))
            .collect();
        Self { id: measure.id().into(), metric: measure.metric().name.into(), parameters }
    }

    /// Rewrites a measure of format version 1 with today's names and parameters, keeping its value.
    fn upgrade(&mut self, widths: Widths, is_weighted: bool) {
        match (&*self.metric, &*self.id) {
            ("roc_auc_interval", _) if is_weighted => {
                self.parameters.insert("frequency_weights".into(), true.into());
            }
            ("mean_cost", _) => {
                self.parameters.insert("rows".into(), "predicted".into());
            }
            ("max_error", _)
                if widths.truth <= 1
                    && self
                        .parameters
                        .get("multioutput")
                        .is_some_and(|value| value == "uniform_average") =>
            {
                self.parameters.remove("multioutput");
            }
            ("average_precision_at_k", "map" | "mean_average_precision") => {
                if widths.query.is_none() && self.parameters.get("k").is_none_or(Json::is_null) {
                    self.parameters.insert("average".into(), "samples".into());
                }
                self.metric = "mean_average_precision".into();
            }
            _ => {}
        }
    }

    fn measure(self) -> Result<Measure> {
        let mut measure = Measure::named(&self.metric)?.with_id(self.id);
        for (name, json) in self.parameters {
            let value = match json {
                Json::Null => Argument::None,
                Json::Bool(flag) => Argument::Flag(flag),
                Json::String(word) => Argument::Word(word.into()),
                Json::Array(numbers) => {
                    Argument::Numbers(numbers.iter().map(number_from_json).collect::<Result<_>>()?)
                }
                Json::Object(_) if json["matrix"].is_array() => Argument::Matrix(
                    Deserialize::deserialize(&json["matrix"]).map_err(|_| damaged("a matrix"))?,
                ),
                Json::Object(_) if json["labels"].is_string() => {
                    Argument::Labels(labels_from_text(&json["labels"])?)
                }
                Json::Object(_) if json["pairs"].is_string() => {
                    let labels = labels_from_text(&json["pairs"])?;
                    let costs = Vec::<f64>::deserialize(&json["costs"]);
                    let pairs = labels.as_chunks().0.iter().cloned();
                    let costs = pairs.zip(costs.map_err(|_| damaged("the costs"))?);
                    Argument::Costs(costs.map(|([a, b], cost)| (a, b, cost)).collect())
                }
                number => Argument::Number(number_from_json(&number)?),
            };
            measure = measure.with(&name, value)?;
        }
        Ok(measure)
    }
}

impl Accumulator {
    /// Returns the whole accumulator in a versioned format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        // The vector of words may have twice the capacity that it uses, and is then copied.
        memory::require(self.bytes().saturating_mul(4))?;
        let labels = |classes: &Classes| classes.labels().iter().map(StoredLabel::from).collect();
        let alternative = self.alternative.as_ref().map(|kept| kept.to_bytes()).transpose()?;
        let header = Header {
            measures: self.measures.iter().map(StoredMeasure::of).collect(),
            classes: (self.declared.rule() == Rule::Declared).then(|| labels(&self.declared)),
            positive: self.declared.stated_positive().map(StoredLabel::from),
            stream: self.plan.as_ref().map(|plan| Stream {
                widths: plan.widths,
                labels: labels(&plan.classes),
                rows: self.rows(),
                weighted: plan.weighted,
                states: plan.keys.iter().map(|key| key.name.into()).collect(),
            }),
            resamples: self.resamples,
            by: self.fields().to_vec(),
            stated: self.stated,
            settled: self.settled,
            alternative: alternative.as_ref().map(Vec::len),
        };
        let header = serde_json::to_vec(&header).expect("the header is plain data");
        let mut words = Vec::new();
        if let Some(slices) = &self.slices {
            for (key, aggregate) in slices.keys.iter().zip(&slices.aggregates) {
                key.iter().for_each(|label| label.save(&mut words));
                words.push(aggregate.rows);
                aggregate.save(&mut words);
            }
        } else if let Some(plan) = &self.plan {
            plan.aggregate.save(&mut words);
        }
        let mut bytes = Vec::with_capacity(24 + header.len() + 8 * words.len());
        bytes.extend(
            MAGIC.iter().chain(&VERSION.to_le_bytes()).chain(&(header.len() as u64).to_le_bytes()),
        );
        bytes.extend(header);
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes));
        if let Some(mut nested) = alternative {
            nested.resize(nested.len().next_multiple_of(8), 0);
            bytes.extend(nested);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Loads an accumulator that [`Self::to_bytes`] wrote, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (header, mut words) = unpack(bytes)?;
        memory::require(bytes.len().saturating_mul(4))?;
        let restore = || {
            let labels = |stored: Vec<StoredLabel>| stored.into_iter().map(Label::from).collect();
            let declared =
                Classes::new(header.classes.map(labels), header.positive.map(Label::from))?;
            let measures =
                header.measures.into_iter().map(StoredMeasure::measure).collect::<Result<_>>()?;
            let mut accumulator = Self::new(measures, declared)?.with_layout(header.stated);
            if let Some(Poisson { count, seed, is_fallback }) = header.resamples {
                accumulator = accumulator.with_resamples(count, seed, is_fallback)?;
            }
            if let Some(stream) = header.stream {
                let is_matrix = stream.widths.truth > 1;
                restore_rows(&mut accumulator, stream, header.by, &mut words)?;
                // Version 1 stored no layout, because it had only one way to read a matrix.
                let truth = if Demands::of(&accumulator.measures).only_numbers {
                    Truth::Quantities
                } else {
                    Truth::Multilabel
                };
                let implied = is_matrix.then_some(Layout { truth: Some(truth), class_axis: None });
                accumulator.settled = header.settled.or(implied);
            }
            if let Some(length) = header.alternative {
                let nested = std::mem::take(&mut words.0).as_flattened().get(..length);
                let nested = nested.ok_or_else(|| damaged("they are cut short"))?;
                words.require(unpack(nested)?.0.alternative.is_none())?;
                let kept = Self::from_bytes(nested)?;
                words.require(kept.measures == accumulator.measures)?;
                accumulator.set_alternative(Some(kept));
            }
            words.require(words.0.is_empty())?;
            Ok(accumulator)
        };
        restore().map_err(|error| match error {
            Error::Stored(_) | Error::Memory(_) => error,
            other => Error::Stored(other.to_string()),
        })
    }
}

/// Checks the magic number, the version and the checksum. Returns the header and the states' words.
fn unpack(bytes: &[u8]) -> Result<(Header, Words<'_>)> {
    let foreign = || Error::Stored("the bytes do not come from Accumulator.to_bytes()".into());
    let cut_short = || damaged("they are cut short");
    let (version, rest) =
        bytes.strip_prefix(MAGIC).ok_or_else(foreign)?.split_first_chunk().ok_or_else(cut_short)?;
    let version = u32::from_le_bytes(*version);
    if !(1..=VERSION).contains(&version) {
        return Err(Error::Stored(format!(
            "the bytes have format version {version} and this release reads up to {VERSION}; \
             upgrade evaluable"
        )));
    }
    let (rest, checksum) = rest.split_last_chunk().ok_or_else(cut_short)?;
    if crc32fast::hash(&bytes[..bytes.len() - 4]) != u32::from_le_bytes(*checksum) {
        return Err(damaged("the checksum differs"));
    }
    let (length, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| cut_short())?;
    let (header, words) = rest.split_at_checked(length).ok_or_else(cut_short)?;
    let mut header: Header = serde_json::from_slice(header).map_err(|cause| {
        Error::Stored(format!("the header is damaged or from a newer release ({cause})"))
    })?;
    if version == 1 {
        let widths = header.stream.as_ref().map(|stream| stream.widths).unwrap_or_default();
        let is_weighted = header.stream.as_ref().is_some_and(|stream| stream.weighted);
        header.measures.iter_mut().for_each(|measure| measure.upgrade(widths, is_weighted));
    }
    match words.as_chunks() {
        (words, []) => Ok((header, Words(words))),
        _ => Err(cut_short()),
    }
}

/// Rebuilds the plan of `accumulator`, and loads its states from `words`.
fn restore_rows(
    accumulator: &mut Accumulator,
    stream: Stream,
    fields: Vec<Field>,
    words: &mut Words,
) -> Result<()> {
    let Widths { truth, shares, predictions, .. } = stream.widths;
    let mut widths = predictions.iter().flatten().chain(&shares).chain([&truth]);
    words.require(
        stream.rows > 0 && widths.all(|width| (1..=Widths::MAX_COLUMNS).contains(width)),
    )?;
    let mut plan = accumulator.new_plan(stream.widths)?;
    words.require(plan.keys.iter().map(|key| key.name).eq(&stream.states))?;
    let labels: Vec<Label> = stream.labels.into_iter().map(Label::from).collect();
    let met =
        Classes::with_rule(plan.classes.rule(), labels, plan.classes.stated_positive().cloned())?;
    words.require(plan.classes.absorb(&met)?.is_none() && plan.classes.len() == met.len())?;
    plan.check_classes(&accumulator.measures, &plan.classes)?;
    plan.weighted = stream.weighted;
    let classes = plan.classes.len();
    let resamples = accumulator.resamples.map_or(0, |each| each.count);
    if fields.is_empty() {
        plan.aggregate.load(words, stream.rows, classes, resamples)?;
    } else {
        let mut slices = Slices { fields, ..Slices::default() };
        while slices.rows < stream.rows {
            let key = slices.fields.iter().map(|_| words.read()).collect::<Result<_>>()?;
            let rows = words.read()?;
            let mut aggregate = plan.aggregate.empty();
            words.require((1..=stream.rows - slices.rows).contains(&rows))?;
            aggregate.load(words, rows, classes, resamples)?;
            slices.rows += rows;
            slices.add(key, aggregate);
        }
        accumulator.slices = Some(Box::new(slices));
    }
    accumulator.plan = Some(plan);
    Ok(())
}
