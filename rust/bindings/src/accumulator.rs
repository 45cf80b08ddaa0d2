//! The streaming form of the metrics.

use evaluable_core::Error;
use evaluable_core::metrics::{self, Field, Truth};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use crate::arguments::{Arguments, Given, Purpose, STREAM_NAMES, Stated, read_stated, unpack};
use crate::detach::{LONG, detached};
use crate::error::Result;
use crate::measure::Measure;
use crate::shared::Shared;
use crate::spreads::{self, Vector};
use crate::values::{self, Results};
use crate::{labels, layout};

/// The labels of each field, the number of rows of each slice, the results, and their spreads.
type Slices<'py> = (Vec<Bound<'py, PyList>>, Bound<'py, PyArray1<i64>>, Results<'py>, Vector<'py>);

pub fn ids(accumulator: &metrics::Accumulator) -> Vec<String> {
    accumulator.measures().iter().map(|measure| measure.id().to_owned()).collect()
}

/// Computes built-in metrics over a stream of batches. Any thread may use it.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Accumulator(Shared<metrics::Accumulator>);

impl Accumulator {
    /// Runs `read` under the lock, and without the GIL if there are many rows.
    fn read<T: Send>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(&metrics::Accumulator) -> evaluable_core::Result<T> + Send,
    ) -> Result<T> {
        let accumulator = &*self.0.lock(py)?;
        detached(py, accumulator.cells(), || read(accumulator))
    }

    /// Adds a batch, inferring its layout if needed. `others` are as for [`Arguments::new`], and
    /// `by` has a column for each of `fields`.
    pub fn add<'py>(
        &self,
        truth: &Bound<'py, PyAny>,
        others: [Given<'_, 'py>; 6],
        fields: &[Field],
        by: &[Bound<'py, PyAny>],
    ) -> Result<()> {
        let py = truth.py();
        let arguments = Arguments::new(truth, others, by, &STREAM_NAMES)?;
        let mut locked = self.0.lock(py)?;
        let (mut layout, is_settled) = locked.layout();
        if arguments.are_rows(locked.measures(), layout, is_settled) {
            return add_rows(py, &mut locked, &arguments, fields);
        }
        let settled = layout;
        // While an alternative is kept, the truth may still turn out to be multilabel.
        if locked.has_alternative() {
            layout.truth = None;
        }
        let measures = locked.measures().to_vec();
        let classes = locked.declared().clone();
        drop(locked);
        let purpose = Purpose {
            measures: &measures,
            classes: &classes,
            layout,
            is_whole: false,
            allows_one_hot: true,
        };
        let rows = arguments.to_rows(&purpose, &STREAM_NAMES)?;
        if rows.truth_layout() == Some(Truth::Soft) && settled.truth == Some(Truth::OneHot) {
            // Reading the batch as one-hot raises the error that names the row and suggests
            // layout='soft'.
            arguments.to_rows(&Purpose { layout: settled, ..purpose }, &STREAM_NAMES)?;
        }
        let is_one_hot = |rows: &Arguments| rows.truth_layout() == Some(Truth::OneHot);
        // A truth that only looks one-hot is also read as multilabel, for the alternative.
        let multilabel_rows = (layout.truth.is_none() && is_one_hot(&rows) && !rows.is_of_cells)
            .then(|| {
                arguments.to_rows(&Purpose { allows_one_hot: false, ..purpose }, &STREAM_NAMES)
            });

        let accumulator = &mut *self.0.lock(py)?;
        let alternative = accumulator.alternative();
        // The first batch that is not one-hot makes the alternative the only interpretation.
        if let Some(mut kept) = alternative.clone().filter(|_| !is_one_hot(&rows)) {
            add_rows(py, &mut kept, &rows, fields)?;
            *accumulator = kept;
            return Ok(());
        }
        add_rows(py, accumulator, &rows, fields)?;
        if let (Some(mut kept), Some(Ok(rows))) = (alternative, multilabel_rows)
            && !is_one_hot(&rows)
            && accumulator.can_keep_alternative()
            && add_rows(py, &mut kept, &rows, fields).is_ok()
        {
            accumulator.set_alternative(Some(kept));
        }
        Ok(())
    }
}

/// Adds a batch whose layout is known.
fn add_rows(
    py: Python<'_>,
    accumulator: &mut metrics::Accumulator,
    rows: &Arguments,
    fields: &[Field],
) -> Result<()> {
    let batch = rows.batch();
    let by = rows.keys();
    if rows.is_of_cells && batch.query.is_none() && accumulator.has_intervals() {
        let problem = "the cells of one sample are not independent, and a stream's interval takes \
                       each apart; give each sample an id as query= (for an Evaluator, name it \
                       with MetricSpec(query_key=...)), or use ci() on all rows";
        return Err(Error::Input(problem.into()).into());
    }
    let work = if accumulator.resamples() > 0 { LONG } else { batch.cells() };
    detached(py, work, || accumulator.update_by(&batch, fields, &by))?;
    if let Some(layout) = rows.layout {
        accumulator.settle(layout);
    }
    Ok(())
}

#[pymethods]
impl Accumulator {
    /// Creates an empty accumulator. `resamples` holds their number, their seed, and whether they
    /// are only for measures without a closed form.
    #[new]
    fn new(
        measures: Vec<PyRef<'_, Measure>>,
        stated: Stated,
        resamples: Option<(usize, u64, bool)>,
    ) -> Result<Self> {
        let measures = measures.iter().map(|measure| measure.0.clone()).collect();
        let (classes, layout) = read_stated(&stated)?;
        let plain = metrics::Accumulator::new(measures, classes)?.with_layout(layout);
        Ok(Self(Shared::new(match resamples {
            Some((count, seed, is_fallback)) => plain.with_resamples(count, seed, is_fallback)?,
            None => plain,
        })))
    }

    /// Adds a sliced batch. `data` are the arguments of `update`. Each of `by` is a name, a kind
    /// and a column.
    fn update_by<'py>(
        &self,
        data: &Bound<'py, PyTuple>,
        by: Vec<(String, String, Bound<'py, PyAny>)>,
    ) -> Result<()> {
        let (fields, by): (Vec<_>, Vec<_>) =
            by.into_iter().map(|(name, kind, column)| (Field { name, kind }, column)).unzip();
        let (truth, others) = unpack(data)?;
        self.add(&truth, others.each_ref().map(Option::as_ref), &fields, &by)
    }

    /// Like `update_by`, for the only batch of an empty stream. The truth must have one axis.
    fn add_all<'py>(
        &self,
        data: &Bound<'py, PyTuple>,
        by: Vec<(String, String, Bound<'py, PyAny>)>,
    ) -> Result<()> {
        let (fields, by): (Vec<_>, Vec<_>) =
            by.into_iter().map(|(name, kind, column)| (Field { name, kind }, column)).unzip();
        let mut accumulator = self.0.lock(data.py())?.clone();
        let purpose = Purpose {
            measures: accumulator.measures(),
            classes: accumulator.declared(),
            layout: accumulator.layout().0,
            is_whole: true,
            allows_one_hot: true,
        };
        let rows = Arguments::of_one_call(&unpack(data)?, &by, &STREAM_NAMES, &purpose)?;
        let batch = rows.batch();
        let by = rows.keys();
        detached(data.py(), LONG, || metrics::add_all(&mut accumulator, &batch, &fields, &by))?;
        *self.0.lock(data.py())? = accumulator;
        Ok(())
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
        self.add(truth, [response, prob, logits, score, weights, query], &[], &[])
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> Result<()> {
        // One lock at a time, so that two threads merging in opposite directions cannot deadlock.
        let other = other.read(py, metrics::Accumulator::try_clone)?;
        let accumulator = &mut *self.0.lock(py)?;
        detached(py, other.cells(), || accumulator.merge(other))
    }

    fn result<'py>(&self, py: Python<'py>) -> Result<Results<'py>> {
        let (results, ids) =
            self.read(py, |accumulator| Ok((accumulator.result()?, ids(accumulator))))?;
        Ok(values::results(py, &ids, results)?)
    }

    /// Returns the result, and the spreads of the measures if the accumulator uses closed forms.
    fn result_with_spreads<'py>(&self, py: Python<'py>) -> Result<(Results<'py>, Vector<'py>)> {
        let accumulator = &*self.0.lock(py)?;
        let (results, found) = detached(py, LONG, || accumulator.result_with_spreads())?;
        let results = values::results(py, &ids(accumulator), results)?;
        Ok((results, spreads::flattened(py, found.into_iter())))
    }

    /// Returns a curve computed from the existing states, or `None` if they do not suffice.
    fn curve<'py>(&self, py: Python<'py>, curve: &Measure) -> Result<Option<Bound<'py, PyAny>>> {
        let result = self.read(py, |accumulator| accumulator.curve(&curve.0))?;
        Ok(result.map(|result| values::to_python(py, result.value)).transpose()?)
    }

    /// Returns the slices with the results of the measures, or of `curve` if it is given.
    fn slices<'py>(&self, py: Python<'py>, curve: Option<&Measure>) -> Result<Slices<'py>> {
        let accumulator = &*self.0.lock(py)?;
        let curve = curve.map(|curve| &curve.0);
        let slices = detached(py, LONG, || accumulator.slices(curve))?;
        let of_field = |at: usize| {
            let labels = slices.iter().map(|slice| labels::to_python(py, &slice.key[at]));
            PyList::new(py, labels.collect::<PyResult<Vec<_>>>()?)
        };
        let keys = (0..accumulator.fields().len()).map(of_field).collect::<PyResult<_>>()?;
        let rows: Vec<i64> = slices.iter().map(|slice| slice.rows as i64).collect();
        let ids = curve.map_or_else(|| ids(accumulator), |curve| vec![curve.id().into()]);
        let spreads = spreads::flattened(py, slices.iter().flat_map(|slice| slice.spreads.clone()));
        let mut columns = vec![Vec::new(); ids.len()];
        for slice in slices {
            columns.iter_mut().zip(slice.results).for_each(|(column, result)| column.push(result));
        }
        Ok((keys, rows.into_pyarray(py), values::columns(py, &ids, columns)?, spreads))
    }

    /// Returns whether a stream with intervals has a query with rows in two slices.
    fn slices_share_a_query(&self, py: Python<'_>) -> Result<bool> {
        let accumulator = &*self.0.lock(py)?;
        detached(py, LONG, || Ok(accumulator.slices_share_a_query()))
    }

    /// Returns bootstrap values by resample and then by measure, for all rows or for each slice in
    /// a range.
    fn replicates<'py>(
        &self,
        py: Python<'py>,
        slices: Option<(usize, usize)>,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let accumulator = &*self.0.lock(py)?;
        let slices = slices.map(|(start, end)| start..end);
        Ok(detached(py, LONG, || accumulator.replicates(slices))?.into_pyarray(py))
    }

    #[getter]
    fn resamples(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.0.lock(py)?.resamples())
    }

    #[getter]
    fn has_intervals(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.0.lock(py)?.has_intervals())
    }

    #[getter]
    fn uses_closed_forms(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.0.lock(py)?.uses_closed_forms())
    }

    #[getter]
    fn are_resampled(&self, py: Python<'_>) -> PyResult<Vec<bool>> {
        Ok(self.0.lock(py)?.are_resampled())
    }

    /// The name and the kind of each column that the rows are sliced by.
    #[getter]
    fn fields(&self, py: Python<'_>) -> PyResult<Vec<(String, String)>> {
        let accumulator = self.0.lock(py)?;
        Ok(accumulator.fields().iter().cloned().map(|field| (field.name, field.kind)).collect())
    }

    /// The layout that the caller stated or that earlier batches settled.
    #[getter]
    fn layout(&self, py: Python<'_>) -> PyResult<layout::PythonLayout> {
        Ok(layout::to_python(self.0.lock(py)?.layout().0))
    }

    /// Fixes the current layout, whatever later rows look like.
    fn keep_layout(&self, py: Python<'_>) -> PyResult<()> {
        self.0.lock(py)?.set_alternative(None);
        Ok(())
    }

    /// What the measures can read, as the keywords of `evaluable.data.layout.Demands`.
    #[getter]
    fn demands<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let demands = metrics::Demands::of(self.0.lock(py)?.measures());
        layout::demands_to_python(py, demands)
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

    /// The positive class, if there is one and it has been seen.
    #[getter]
    fn positive<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let classes = self.0.lock(py)?.classes().clone();
        let label = classes.positive().map(|class| &classes.labels()[class as usize]);
        label.map(|label| labels::to_python(py, label)).transpose()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        let bytes = self.read(py, metrics::Accumulator::to_bytes)?;
        // Unlike `PyBytes::new`, this raises `MemoryError` where that would panic.
        Ok(PyBytes::new_with(py, bytes.len(), |out| {
            out.copy_from_slice(&bytes);
            Ok(())
        })?)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        Ok(Self(Shared::new(detached(py, bytes.len(), || {
            metrics::Accumulator::from_bytes(bytes)
        })?)))
    }
}
