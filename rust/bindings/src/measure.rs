//! Measures and the catalogue of declarations.

use evaluable_core::metrics::{self, Argument, Choice, Metric, Parameter};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::error::Result;
use crate::labels;

/// The limit on the length of a list of thresholds or of output weights.
const MAX_NUMBERS: usize = 10_000_000;

/// Converts the `costs` argument. `evaluable.metrics.costs` first turns it into a dict by pair or a
/// list of rows.
fn costs(value: &Bound<'_, PyAny>) -> PyResult<Argument> {
    static READ: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let plain =
        READ.import(value.py(), "evaluable.metrics.costs", "read_costs")?.call1((value,))?;
    let Ok(by_pair) = plain.cast::<PyDict>() else { return plain.extract().map(Argument::Matrix) };
    let read = |(pair, cost): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let label = |at: usize| labels::label(&pair.get_item(at)?, "costs");
        Ok((label(0)?, label(1)?, cost.extract()?))
    };
    let mut costs = by_pair.iter().map(read).collect::<PyResult<Vec<_>>>()?;
    costs.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
    Ok(Argument::Costs(costs))
}

/// Converts `value` to an argument for `parameter`. Whether the parameter accepts it is checked
/// later.
pub fn argument(parameter: &Parameter, value: &Bound<'_, PyAny>) -> PyResult<Argument> {
    if value.is_none() {
        return Ok(if parameter.default == Argument::Required {
            Argument::Required
        } else {
            Argument::None
        });
    }
    let found = match (parameter.choice, value.cast::<PyString>()) {
        (Choice::Label, _) => Ok(Argument::Labels(vec![labels::label(value, parameter.name)?])),
        (Choice::Labels, _) => Ok(Argument::Labels(labels::labels(value, parameter.name)?)),
        (_, Ok(word)) => Ok(Argument::Word(word.to_str()?.to_owned().into())),
        (Choice::Numbers(_), _) => match labels::limited(value, parameter.name, MAX_NUMBERS) {
            Err(error) if error.is_instance_of::<PyValueError>(value.py()) => return Err(error),
            _ => value.extract().map(Argument::Numbers),
        },
        (Choice::Costs, _) => return costs(value),
        (Choice::Flag, _) => value.extract().map(Argument::Flag),
        _ if value.is_instance_of::<PyBool>() => value.extract().map(Argument::Flag),
        _ => value.extract().map(Argument::Number),
    };
    found.map_err(|_| PyTypeError::new_err(format!("{} cannot be {value:?}", parameter.name)))
}

fn to_python<'py>(
    py: Python<'py>,
    parameter: &Parameter,
    argument: &Argument,
) -> PyResult<Bound<'py, PyAny>> {
    match (parameter.choice, argument) {
        (_, Argument::None | Argument::Required) => py.None().into_bound_py_any(py),
        (_, Argument::Flag(flag)) => flag.into_bound_py_any(py),
        (Choice::Count(_), Argument::Number(count)) => (*count as u64).into_bound_py_any(py),
        (_, Argument::Number(number)) => number.into_bound_py_any(py),
        (_, Argument::Word(word)) => word.into_bound_py_any(py),
        (_, Argument::Numbers(numbers)) => numbers.into_bound_py_any(py),
        (_, Argument::Matrix(rows)) => rows.into_bound_py_any(py),
        (_, Argument::Costs(costs)) => {
            let by_pair = PyDict::new(py);
            for (truth, predicted, cost) in costs {
                let pair = (labels::to_python(py, truth)?, labels::to_python(py, predicted)?);
                by_pair.set_item(pair, cost)?;
            }
            Ok(by_pair.into_any())
        }
        (Choice::Label, Argument::Labels(only)) => labels::to_python(py, &only[0]),
        (_, Argument::Labels(all)) => all
            .iter()
            .map(|label| labels::to_python(py, label))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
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
            let parameter = measure.parameter(name.extract()?)?;
            measure = measure.with(parameter.name, argument(parameter, &value)?)?;
        }
        Ok(Self(match id {
            Some(id) => measure.with_id(id),
            None => measure,
        }))
    }

    /// Raises `ValueError` if a required parameter has not been set.
    fn require_complete(&self) -> Result<()> {
        Ok(self.0.require_complete()?)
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
            parameters.set_item(parameter.name, to_python(py, parameter, value)?)?;
        }
        Ok(parameters)
    }

    #[getter]
    fn inputs(&self) -> String {
        word(&self.0.metric().inputs)
    }

    #[getter]
    fn declaration<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        describe(py, self.0.metric())
    }
}

fn word(variant: &dyn std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn describe_parameter<'py>(py: Python<'py>, parameter: &Parameter) -> PyResult<Bound<'py, PyDict>> {
    let described = PyDict::new(py);
    let (kind, words) = match parameter.choice {
        Choice::Word(words) => ("word", words),
        Choice::Number(..) => ("number", &[][..]),
        Choice::Count(_) => ("count", &[][..]),
        Choice::Flag => ("flag", &[][..]),
        Choice::Numbers(words) => ("numbers", words),
        Choice::Costs => ("costs", &[][..]),
        Choice::Label => ("label", &[][..]),
        Choice::Labels => ("labels", &[][..]),
    };
    described.set_item("name", parameter.name)?;
    described.set_item("kind", kind)?;
    described.set_item("words", words)?;
    described.set_item("default", to_python(py, parameter, &parameter.default)?)?;
    described.set_item("required", parameter.default == Argument::Required)?;
    described.set_item("about", parameter.about)?;
    Ok(described)
}

fn describe<'py>(py: Python<'py>, metric: &Metric) -> PyResult<Bound<'py, PyDict>> {
    let parameters = metric.options().map(|parameter| describe_parameter(py, parameter));
    let described = PyDict::new(py);
    described.set_item("name", metric.name)?;
    described.set_item("about", metric.about)?;
    described
        .set_item("aliases", metric.aliases.iter().map(|alias| alias.0).collect::<Vec<_>>())?;
    let plain = metric.aliases.iter().filter(|alias| alias.1.is_empty());
    described.set_item("synonyms", plain.map(|alias| alias.0).collect::<Vec<_>>())?;
    described.set_item("has_row_loss", metric.has_row_loss())?;
    described.set_item("is_maximum", metric.is_maximum)?;
    described.set_item("is_biased", metric.is_biased)?;
    described.set_item("pooling", word(&metric.pooling))?;
    described.set_item("inputs", word(&metric.inputs))?;
    described.set_item("range", metric.range)?;
    described.set_item("direction", word(&metric.direction))?;
    described.set_item("memory", word(&metric.memory))?;
    described.set_item("returns", metric.returns)?;
    described.set_item("parameters", parameters.collect::<PyResult<Vec<_>>>()?)?;
    Ok(described)
}

/// Returns the declaration of every metric.
#[pyfunction]
pub fn catalogue(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    metrics::catalogue::all().map(|metric| describe(py, metric)).collect()
}
