//! The iteration loop of `resample`.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::parallel;

/// The steps of an iteration, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stage {
    Begin,
    Split,
    BeforeTrain,
    Train,
    BeforePredict,
    Predict,
    End,
}

impl Stage {
    /// Every stage, in the order in which they run.
    pub const ALL: [Self; 7] = [
        Self::Begin,
        Self::Split,
        Self::BeforeTrain,
        Self::Train,
        Self::BeforePredict,
        Self::Predict,
        Self::End,
    ];
}

/// Work made of independent iterations.
pub trait Job: Sync {
    /// What the stages of one iteration share.
    type Context;
    /// Why the job failed.
    type Error: Send + From<crate::Error>;

    /// Prepares a new worker thread and calls `work` on it.
    fn on_worker(&self, work: &mut dyn FnMut()) -> Result<(), Self::Error>;

    /// Calls `wait`, which blocks until the workers end, holding nothing that they need.
    fn waiting<T: Send>(&self, wait: impl FnOnce() -> T + Send) -> T;

    /// Fails if the user asked to stop. Called only on the thread that started the job.
    fn check_interrupt(&self) -> Result<(), Self::Error>;

    /// Starts an iteration.
    fn start(&self, iteration: usize) -> Result<Self::Context, Self::Error>;

    /// How many calls `stage` makes in each iteration.
    fn calls(&self, stage: Stage) -> usize;

    /// Makes one of those calls.
    fn call(&self, context: &Self::Context, stage: Stage, call: usize) -> Result<(), Self::Error>;

    /// Ends an iteration, and keeps what came of it.
    fn finish(&self, context: Self::Context) -> Result<(), Self::Error>;
}

thread_local! {
    /// The stop flag of the run that this thread works for.
    static STOPPED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Whether this thread works for a run that is stopping. Loops nested in a worker get no signals,
/// so they ask this.
pub fn is_abandoned() -> bool {
    STOPPED.with_borrow(|stopped| stopped.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)))
}

/// The one iteration routine. It gives up as soon as `proceed` says no.
fn run_one<J: Job>(
    job: &J,
    iteration: usize,
    proceed: impl Fn() -> Result<bool, J::Error>,
) -> Result<(), J::Error> {
    let context = job.start(iteration)?;
    for stage in Stage::ALL {
        for call in 0..job.calls(stage) {
            if !proceed()? {
                return Ok(());
            }
            job.call(&context, stage, call)?;
        }
    }
    job.finish(context)
}

/// Runs `count` iterations. One worker is the calling thread;
/// more are new threads that pull iteration numbers. The first failure stops them all between calls.
pub fn iterate<J: Job>(job: &J, count: usize, workers: usize) -> Result<(), J::Error> {
    if workers.min(count) <= 1 {
        let proceed = || job.check_interrupt().map(|()| true);
        return (0..count).try_for_each(|iteration| run_one(job, iteration, proceed));
    }
    let (next, stopped) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let failures = Mutex::new(Vec::new());
    // An interrupt has no iteration, so it sorts first and is the failure that gets reported.
    let fail = |iteration: Option<usize>, error: J::Error| {
        // A later failure of an iteration may only be the effect of stopping.
        if !stopped.swap(true, Ordering::Relaxed) || iteration.is_none() {
            failures.lock().expect(PUSH).push((iteration, error));
        }
    };
    let running = || !stopped.load(Ordering::Relaxed);
    let pull = || {
        STOPPED.set(Some(Arc::clone(&stopped)));
        while let Some(i) =
            Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&i| i < count && running())
        {
            run_one(job, i, || Ok(running())).unwrap_or_else(|error| fail(Some(i), error));
        }
    };
    let work = || job.on_worker(&mut { pull }).unwrap_or_else(|error| fail(Some(0), error));
    let watch = || job.check_interrupt().unwrap_or_else(|error| fail(None, error));
    job.waiting(|| parallel::run_workers(workers.min(count), work, watch))?;

    let first = failures.into_inner().expect(PUSH).into_iter().min_by_key(|failure| failure.0);
    first.map_or(Ok(()), |(_, error)| Err(error))
}

const PUSH: &str = "only pushes happen under this lock";

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[derive(Default)]
    struct Recorder {
        failing: Option<usize>,
        finished: Mutex<std::collections::BTreeMap<usize, Vec<Stage>>>,
    }

    impl Job for Recorder {
        type Context = (usize, RefCell<Vec<Stage>>);
        type Error = Error;

        fn on_worker(&self, work: &mut dyn FnMut()) -> Result<(), Error> {
            work();
            Ok(())
        }
        fn waiting<T: Send>(&self, wait: impl FnOnce() -> T + Send) -> T {
            wait()
        }
        fn check_interrupt(&self) -> Result<(), Error> {
            Ok(())
        }
        fn start(&self, iteration: usize) -> Result<Self::Context, Error> {
            Ok((iteration, RefCell::default()))
        }
        fn calls(&self, _: Stage) -> usize {
            1
        }
        fn call(&self, context: &Self::Context, stage: Stage, _: usize) -> Result<(), Error> {
            context.1.borrow_mut().push(stage);
            if self.failing == Some(context.0) { Err(Error::Input("no".into())) } else { Ok(()) }
        }
        fn finish(&self, context: Self::Context) -> Result<(), Error> {
            assert_eq!(
                self.finished.lock().unwrap().insert(context.0, context.1.into_inner()),
                None
            );
            Ok(())
        }
    }

    #[test]
    fn any_number_of_workers_gives_every_stage_of_every_iteration_in_order() {
        let expected: Vec<_> = (0..100).map(|i| (i, Stage::ALL.to_vec())).collect();
        for workers in [1, 2, 7] {
            let recorder = Recorder::default();
            iterate(&recorder, 100, workers).unwrap();
            assert_eq!(Vec::from_iter(recorder.finished.into_inner().unwrap()), expected);
        }
    }

    #[test]
    fn a_failure_ends_an_endless_job() {
        for workers in [1, 3] {
            let failure = iterate(
                &Recorder { failing: Some(5), ..Recorder::default() },
                usize::MAX / 2,
                workers,
            );
            assert_eq!(failure, Err(Error::Input("no".into())));
        }
    }
}
