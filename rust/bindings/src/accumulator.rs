//! The streaming and the one-call form of the metrics.

use std::ffi::CString;

use evaluable_core::data::Classes;
use evaluable_core::metrics::{self, Batch, Inputs, Kind, Value};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::column::Held;
use crate::error::{Result, UndefinedMetricWarning};
use crate::measure::{Measure, argument};
use crate::shared::Shared;
use crate::{detached, labels};

pub type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// The arguments of one batch, kept alive.
pub struct Arguments<'py> {
    truth: Held<'py>,
    predictions: [Option<Held<'py>>; 4],
    weights: Option<Held<'py>>,
}

impl<'py> Arguments<'py> {
    /// `names` are those of the predictions, in the order of [`Kind::ALL`].
    pub fn new(
        truth: Held<'py>,
        predictions: [Given<'_, 'py>; 4],
        names: [&'static str; 4],
        weights: Given<'_, 'py>,
    ) -> PyResult<Self> {
        let mut held = [const { None }; 4];
        for ((held, value), name) in held.iter_mut().zip(predictions).zip(names) {
            *held = Held::optional(name, value)?;
        }
        Ok(Self { truth, predictions: held, weights: Held::optional("sample_weight", weights)? })
    }

    fn batch(&self) -> Batch<'_> {
        Batch {
            truth: self.truth.column(),
            predictions: self.predictions.each_ref().map(|held| held.as_ref().map(Held::column)),
            weights: self.weights.as_ref().map(Held::column),
        }
    }
}

fn classes(declared: Given, positive: Given) -> Result<Classes> {
    let declared = declared.map(|declared| labels::labels(declared, "classes")).transpose()?;
    Ok(Classes::new(
        declared,
        positive.map(|positive| labels::label(positive, "positive")).transpose()?,
    )?)
}

fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Value::Scalar(value) => value.into_bound_py_any(py),
        Value::Array { values, shape, whole: false } => {
            Ok(values.into_pyarray(py).reshape(shape)?.into_any())
        }
        Value::Array { values, shape, whole: true } => {
            let counts: Vec<i64> = values.into_iter().map(|count| count as i64).collect();
            Ok(counts.into_pyarray(py).reshape(shape)?.into_any())
        }
    }
}

/// Built-in metrics over a stream. Any thread may use it.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Accumulator(Shared<metrics::Accumulator>);

impl Accumulator {
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(&metrics::Accumulator) -> T + Send,
    ) -> PyResult<T> {
        let accumulator = &*self.0.lock(py)?;
        Ok(detached(py, accumulator.cells(), || read(accumulator)))
    }

    pub fn add(&self, py: Python<'_>, arguments: &Arguments) -> Result<()> {
        let (batch, accumulator) = (arguments.batch(), &mut *self.0.lock(py)?);
        Ok(detached(py, batch.cells(), || accumulator.update(&batch))?)
    }
}

#[pymethods]
impl Accumulator {
    #[new]
    fn new(measures: Vec<PyRef<'_, Measure>>, classes: Given, positive: Given) -> Result<Self> {
        let measures = measures.iter().map(|measure| measure.0.clone()).collect();
        Ok(Self(Shared::new(metrics::Accumulator::new(
            measures,
            self::classes(classes, positive)?,
        )?)))
    }

    fn update<'py>(
        &self,
        truth: &Bound<'py, PyAny>,
        response: Given<'_, 'py>,
        prob: Given<'_, 'py>,
        logits: Given<'_, 'py>,
        score: Given<'_, 'py>,
        weights: Given<'_, 'py>,
    ) -> Result<()> {
        let (held, predictions) = (Held::new("y_true", truth)?, [response, prob, logits, score]);
        self.add(
            truth.py(),
            &Arguments::new(held, predictions, Kind::ALL.map(Kind::name), weights)?,
        )
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> Result<()> {
        // One lock at a time, so that two threads merging in opposite directions cannot deadlock.
        let other = other.read(py, Clone::clone)?;
        Ok(self.0.lock(py)?.merge(other)?)
    }

    /// The values by id, and the reason for each that is undefined.
    fn result<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyDict>, Bound<'py, PyDict>)> {
        let (outcomes, ids) = self.read(py, |accumulator| {
            (
                accumulator.result(),
                accumulator.measures().iter().map(|m| m.id().to_owned()).collect::<Vec<_>>(),
            )
        })?;
        let (values, reasons) = (PyDict::new(py), PyDict::new(py));
        for (id, outcome) in ids.iter().zip(outcomes?) {
            values.set_item(id, to_python(py, outcome.value)?)?;
            if let Some(reason) = outcome.undefined {
                reasons.set_item(id, reason)?;
            }
        }
        Ok((values, reasons))
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.0.lock(py)?.reset();
        Ok(())
    }

    #[getter]
    fn rows(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(self.0.lock(py)?.rows())
    }

    #[getter]
    fn measures(&self, py: Python<'_>) -> PyResult<Vec<Measure>> {
        Ok(self.0.lock(py)?.measures().iter().cloned().map(Measure).collect())
    }

    #[getter]
    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let classes = self.0.lock(py)?.classes().clone();
        classes
            .order()
            .into_iter()
            .map(|class| labels::to_python(py, &classes.labels()[class]))
            .collect()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.read(py, metrics::Accumulator::to_bytes)?))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        Ok(Self(Shared::new(detached(py, bytes.len(), || {
            metrics::Accumulator::from_bytes(bytes)
        })?)))
    }
}

/// One metric of one batch. `predictions` are in the order of [`Kind::ALL`], and `parameters` in
/// that of the declaration.
#[pyfunction]
pub fn score<'py>(
    name: &str,
    truth: &Bound<'py, PyAny>,
    predictions: &Bound<'py, PyTuple>,
    weights: Given<'_, 'py>,
    classes: Given<'_, 'py>,
    positive: Given<'_, 'py>,
    parameters: &Bound<'py, PyTuple>,
) -> Result<Bound<'py, PyAny>> {
    let (py, mut measure) = (truth.py(), metrics::Measure::named(name)?);
    for (parameter, value) in measure.metric().parameters.iter().zip(parameters) {
        measure = measure.with(parameter.name, argument(parameter.name, &value)?)?;
    }
    let names = match measure.metric().inputs {
        Inputs::Labels | Inputs::Values => ["y_pred", "prob", "logits", "score"],
        Inputs::Probabilities => ["response", "y_proba", "logits", "score"],
        Inputs::Scores => ["response", "prob", "logits", "y_score"],
    };
    let predictions: [Option<Bound<'py, PyAny>>; 4] = predictions.extract::<(_, _, _, _)>()?.into();
    if predictions.iter().flatten().count() != 1 {
        return Err(
            PyTypeError::new_err(format!("{name}() takes exactly one kind of prediction")).into()
        );
    }
    let arguments = Arguments::new(
        Held::new("y_true", truth)?,
        predictions.each_ref().map(Option::as_ref),
        names,
        weights,
    )?;
    let (batch, classes) = (arguments.batch(), self::classes(classes, positive)?);
    let outcome = detached(py, batch.cells(), || metrics::score(measure, classes, &batch))?;
    if let Some(reason) = outcome.undefined {
        let message =
            CString::new(format!("{name} is undefined: {reason}")).map_err(PyErr::from)?;
        PyErr::warn(py, &py.get_type::<UndefinedMetricWarning>(), &message, 2)?;
    }
    Ok(to_python(py, outcome.value)?)
}
