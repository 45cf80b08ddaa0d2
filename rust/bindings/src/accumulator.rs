//! The streaming and the one-call form of the metrics.

use std::ffi::CString;

use evaluable_core::data::Classes;
use evaluable_core::metrics::{self, Inputs, Outcome, Value};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::arguments::{Arguments, Given, Names, STREAM_NAMES};
use crate::error::{Result, UndefinedMetricWarning};
use crate::measure::{Measure, argument};
use crate::shared::Shared;
use crate::{detached, labels};

fn classes(declared: Given, positive: Given) -> Result<Classes> {
    let declared = declared.map(|declared| labels::labels(declared, "classes")).transpose()?;
    Ok(Classes::new(
        declared,
        positive.map(|positive| labels::label(positive, "positive")).transpose()?,
    )?)
}

fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Value::None => py.None().into_bound_py_any(py),
        Value::Scalar(value) => value.into_bound_py_any(py),
        Value::Tuple(values) => {
            let values = values.into_iter().map(|value| to_python(py, value));
            Ok(PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        Value::Record(entries) => {
            let record = PyDict::new(py);
            for (key, value) in entries {
                record.set_item(labels::to_python(py, &key)?, to_python(py, value)?)?;
            }
            Ok(record.into_any())
        }
        Value::Report(lines) => {
            static REPORT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            REPORT
                .import(py, "evaluable.metrics.report", "report_of")?
                .call1((to_python(py, Value::Record(lines))?,))
        }
        Value::Array { values, shape, whole: false } if shape.len() == 1 => {
            Ok(values.into_pyarray(py).into_any())
        }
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

    /// `others` are as for [`Arguments::new`].
    pub fn add<'py>(&self, truth: &Bound<'py, PyAny>, others: [Given<'_, 'py>; 6]) -> Result<()> {
        let py = truth.py();
        let is_cellwise = || Ok(metrics::is_cellwise(self.0.lock(py)?.measures())?);
        let arguments = Arguments::new(truth, others, &STREAM_NAMES, is_cellwise)?;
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

    #[allow(clippy::too_many_arguments, reason = "separate arguments are the quickest to pass")]
    fn update<'py>(
        &self,
        truth: &Bound<'py, PyAny>,
        response: Given<'_, 'py>,
        prob: Given<'_, 'py>,
        logits: Given<'_, 'py>,
        score: Given<'_, 'py>,
        weights: Given<'_, 'py>,
        query: Given<'_, 'py>,
    ) -> Result<()> {
        self.add(truth, [response, prob, logits, score, weights, query])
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
            if let Some(bound) = outcome.error_bound {
                values.set_item(format!("{id}_error_bound"), bound)?;
            }
            if let Some(skipped) = outcome.skipped {
                values.set_item(format!("{id}_skipped"), skipped)?;
            }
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

/// The truth, then the other arguments as [`Arguments::new`] takes them.
type Data<'py> = (Bound<'py, PyAny>, [Option<Bound<'py, PyAny>>; 6]);

fn score_batch<'py>(
    measure: metrics::Measure,
    (truth, others): &Data<'py>,
    names: &Names,
    classes: Classes,
) -> Result<Outcome> {
    let is_cellwise = || Ok(metrics::is_cellwise(std::slice::from_ref(&measure))?);
    let arguments =
        Arguments::new(truth, others.each_ref().map(Option::as_ref), names, is_cellwise)?;
    let batch = arguments.batch();
    Ok(detached(truth.py(), batch.cells(), || metrics::score(measure, classes, &batch))?)
}

fn unpack<'py>(data: &Bound<'py, PyTuple>) -> PyResult<Data<'py>> {
    let mut items = data.iter().skip(1);
    Ok((data.get_item(0)?, std::array::from_fn(|_| items.next().filter(|item| !item.is_none()))))
}

/// One metric of one batch. `data` follows [`STREAM_NAMES`], and `parameters` the declaration.
#[pyfunction]
pub fn score<'py>(
    name: &str,
    data: &Bound<'py, PyTuple>,
    classes: Given<'_, 'py>,
    positive: Given<'_, 'py>,
    parameters: &Bound<'py, PyTuple>,
) -> Result<Bound<'py, PyAny>> {
    let (py, data, mut measure) = (data.py(), unpack(data)?, metrics::Measure::named(name)?);
    for (parameter, value) in measure.metric().parameters.iter().zip(parameters) {
        let value = argument(parameter, &value)?;
        if value != parameter.default {
            measure = measure.with(parameter.name, value)?;
        }
    }
    let (mut names, inputs) = (STREAM_NAMES, measure.metric().inputs);
    match inputs {
        Inputs::Labels | Inputs::Values | Inputs::Truth => names[1] = "y_pred",
        Inputs::Probabilities => names[2] = "y_proba",
        Inputs::Scores | Inputs::Lists => names[4] = "y_score",
    }
    if data.1[..4].iter().flatten().count() != usize::from(inputs != Inputs::Truth) {
        return Err(
            PyTypeError::new_err(format!("{name}() takes exactly one kind of prediction")).into()
        );
    }
    let outcome = score_batch(measure, &data, &names, self::classes(classes, positive)?)?;
    let skipped = outcome.skipped.filter(|&count| count > 0);
    let skipped =
        skipped.map(|count| format!("{name} leaves out the {count} queries with nothing relevant"));
    let undefined = outcome.undefined.map(|reason| format!("{name} is undefined: {reason}"));
    if let Some(message) = undefined.or(skipped) {
        let message = CString::new(message).map_err(PyErr::from)?;
        PyErr::warn(py, &py.get_type::<UndefinedMetricWarning>(), &message, 2)?;
    }
    Ok(to_python(py, outcome.value)?)
}

/// The value of each row of one batch.
#[pyfunction]
pub fn row_losses<'py>(
    measure: &Measure,
    data: &Bound<'py, PyTuple>,
    classes: Given<'_, 'py>,
    positive: Given<'_, 'py>,
) -> Result<Bound<'py, PyAny>> {
    let outcome = score_batch(
        measure.0.clone().by_row()?,
        &unpack(data)?,
        &STREAM_NAMES,
        self::classes(classes, positive)?,
    )?;
    Ok(to_python(data.py(), outcome.value)?)
}
