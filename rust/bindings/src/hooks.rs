//! Calls the hooks of `evaluate`, and gathers what they feed to the model.

use evaluable_core::run::HookPoint;
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};

type Object<'py> = Bound<'py, PyAny>;

/// The fields of an `evaluable.evaluation.session.Calls`.
#[derive(FromPyObject)]
pub struct Hooks<'py> {
    /// Each hook's method for each [`HookPoint`], or `None` if the hook does not override it.
    methods: Vec<[Option<Object<'py>>; 3]>,
    /// What each hook asked for in this step.
    fetches: Vec<Option<Object<'py>>>,
    feed_fn: Option<Object<'py>>,
    context: Object<'py>,
    session: Object<'py>,
    args_type: Object<'py>,
    /// Turns fetches into a `SessionRunValues`.
    values: Object<'py>,
    no_values: Object<'py>,
    /// The exceptions that mean a clean end.
    endings: Object<'py>,
}

/// The keyword arguments for the model's next call.
pub type Feed<'py> = Option<Bound<'py, PyDict>>;

fn add_feed<'py>(feed: &mut Feed<'py>, more: &Object<'py>) -> PyResult<()> {
    let more = more
        .cast::<PyMapping>()
        .map_err(|_| PyTypeError::new_err("a feed must be a dict of keywords for the model"))?;
    let feed = feed.get_or_insert_with(|| PyDict::new(more.py()));
    for item in more.items()? {
        let (key, value): (Object, Object) = item.extract()?;
        if feed.contains(&key)? {
            return Err(PyRuntimeError::new_err(format!(
                "{} is fed twice; feed each keyword from only one hook or from feed_fn",
                key.repr()?
            )));
        }
        feed.set_item(key, value)?;
    }
    Ok(())
}

impl<'py> Hooks<'py> {
    /// Returns true if the call succeeded, and false if it raised one of the clean `endings`.
    fn unless_ended(&self, called: PyResult<()>) -> PyResult<bool> {
        match called {
            Err(error) if error.is_instance(self.context.py(), &self.endings) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// Adds the keywords from `feed_fn` to `feed`, and returns whether to go on.
    pub fn call_feed_fn(&self, feed: &mut Feed<'py>) -> PyResult<bool> {
        let Some(feed_fn) = &self.feed_fn else { return Ok(true) };
        self.unless_ended(feed_fn.call0().and_then(|more| add_feed(feed, &more)))
    }

    /// Publishes this step's batch and output on the session, so that the hooks can fetch from
    /// them.
    pub fn show(
        &self,
        features: &Object<'py>,
        labels: &Object<'py>,
        output: &Object<'py>,
        step: u64,
    ) -> PyResult<()> {
        if self.methods.is_empty() {
            Ok(())
        } else {
            self.session.setattr(intern!(output.py(), "_batch"), (features, labels, output, step))
        }
    }

    /// Calls the hooks, and returns whether to go on. A requested stop lets the step finish.
    pub fn notify(&mut self, point: HookPoint, feed: &mut Feed<'py>) -> PyResult<bool> {
        if self.methods.is_empty() {
            return Ok(true);
        }
        let called = self.call(point, feed);
        let asked =
            || self.context.getattr(intern!(self.context.py(), "stop_requested"))?.is_truthy();
        if !self.unless_ended(called)? {
            self.context.call_method0("request_stop")?;
            return Ok(false);
        }
        let should_stop = point == HookPoint::AfterRun && asked()?;
        Ok(!should_stop)
    }

    fn call(&mut self, point: HookPoint, feed: &mut Feed<'py>) -> PyResult<()> {
        for (methods, fetches) in self.methods.iter().zip(&mut self.fetches) {
            let Some(method) = &methods[point as usize] else { continue };
            if point != HookPoint::BeforeRun {
                let values =
                    fetches.as_ref().map(|fetches| self.values.call1((fetches,))).transpose()?;
                method.call1((&self.context, values.as_ref().unwrap_or(&self.no_values)))?;
                continue;
            }
            let args = method.call1((&self.context,))?;
            *fetches = None;
            if !args.is_none() {
                if !args.is_instance(&self.args_type)? {
                    return Err(PyTypeError::new_err(
                        "before_run must return None or a SessionRunArgs",
                    ));
                }
                let (wanted, fed, _): (Option<Object>, Option<Object>, Object) = args.extract()?;
                *fetches = wanted;
                fed.map_or(Ok(()), |fed| add_feed(feed, &fed))?;
            }
        }
        Ok(())
    }
}
