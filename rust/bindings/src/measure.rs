//! Measures and the catalogue of declarations.

use evaluable_core::metrics::{self, Argument, Choice, Metric, Parameter};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::error::Result;

pub fn argument(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Argument> {
    if value.is_none() {
        Ok(Argument::None)
    } else if let Ok(word) = value.cast::<PyString>() {
        Ok(Argument::Word(word.to_str()?.to_owned().into()))
    } else if let Ok(flag) = value.extract() {
        Ok(Argument::Flag(flag))
    } else if let Ok(number) = value.extract() {
        Ok(Argument::Number(number))
    } else {
        Err(PyTypeError::new_err(format!("{name} cannot be {}", value.repr()?)))
    }
}

fn to_python<'py>(py: Python<'py>, argument: &Argument) -> PyResult<Bound<'py, PyAny>> {
    match argument {
        Argument::None => py.None().into_bound_py_any(py),
        Argument::Flag(flag) => flag.into_bound_py_any(py),
        Argument::Number(number) => number.into_bound_py_any(py),
        Argument::Word(word) => word.into_bound_py_any(py),
    }
}

/// A built-in metric with its parameters set.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Measure(pub metrics::Measure);

#[pymethods]
impl Measure {
    #[new]
    fn new(key: &str, parameters: &Bound<'_, PyDict>, id: Option<String>) -> Result<Self> {
        let mut measure = metrics::Measure::named(key)?;
        for (name, value) in parameters {
            let name: String = name.extract()?;
            measure = measure.with(&name, argument(&name, &value)?)?;
        }
        Ok(Self(match id {
            Some(id) => measure.with_id(id),
            None => measure,
        }))
    }

    #[getter]
    fn id(&self) -> &str {
        self.0.id()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.metric().name
    }

    /// The parameters that differ from their defaults.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let parameters = PyDict::new(py);
        for (parameter, value) in
            self.0.arguments().filter(|(parameter, value)| parameter.default != **value)
        {
            parameters.set_item(parameter.name, to_python(py, value)?)?;
        }
        Ok(parameters)
    }

    #[getter]
    fn declaration<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        describe(py, self.0.metric())
    }
}

fn describe_parameter<'py>(py: Python<'py>, parameter: &Parameter) -> PyResult<Bound<'py, PyDict>> {
    let described = PyDict::new(py);
    let (kind, words) = match parameter.choice {
        Choice::Word(words) => ("word", words),
        Choice::Number(..) => ("number", &[][..]),
        Choice::Flag => ("flag", &[][..]),
    };
    described.set_item("name", parameter.name)?;
    described.set_item("kind", kind)?;
    described.set_item("words", words)?;
    described.set_item("default", to_python(py, &parameter.default)?)?;
    described.set_item("about", parameter.about)?;
    Ok(described)
}

fn describe<'py>(py: Python<'py>, metric: &Metric) -> PyResult<Bound<'py, PyDict>> {
    let word = |variant: &dyn std::fmt::Debug| format!("{variant:?}").to_lowercase();
    let parameters = metric.parameters.iter().map(|parameter| describe_parameter(py, parameter));
    let described = PyDict::new(py);
    described.set_item("name", metric.name)?;
    described.set_item("about", metric.about)?;
    described
        .set_item("aliases", metric.aliases.iter().map(|alias| alias.0).collect::<Vec<_>>())?;
    described.set_item("inputs", word(&metric.inputs))?;
    described.set_item("range", metric.range)?;
    described.set_item("direction", word(&metric.direction))?;
    described.set_item("memory", word(&metric.memory))?;
    described.set_item("returns", metric.returns)?;
    described.set_item("parameters", parameters.collect::<PyResult<Vec<_>>>()?)?;
    Ok(described)
}

/// The declaration of every metric.
#[pyfunction]
pub fn catalogue(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    metrics::catalogue::all().map(|metric| describe(py, metric)).collect()
}
