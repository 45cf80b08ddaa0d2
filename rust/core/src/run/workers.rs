//! Runs independent items on threads that pull them one at a time.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::parallel;

/// Work made of independent, numbered items.
pub trait Job: Sync {
    /// Why the job failed.
    type Error: Send + From<crate::Error>;

    /// Prepares a new worker thread and calls `work` on it.
    fn on_worker(&self, work: &mut dyn FnMut()) -> Result<(), Self::Error>;

    /// Calls `wait`, which blocks until the workers end, after releasing any lock that they need.
    fn waiting<T: Send>(&self, wait: impl FnOnce() -> T + Send) -> T;

    /// Fails if the user asked to stop. Called only on the thread that started the job.
    fn check_interrupt(&self) -> Result<(), Self::Error>;

    /// Processes one item and stores its result.
    fn run(&self, item: usize) -> Result<(), Self::Error>;
}

thread_local! {
    /// The stop flag of the run that this thread works for.
    static STOPPED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Returns whether this thread works for a run that is stopping. Loops nested in a worker get no
/// signals, so they check this instead.
pub fn is_abandoned() -> bool {
    STOPPED.with_borrow(|stopped| stopped.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)))
}

/// Runs `work`, during which [`is_abandoned`] returns true once `stopped` is set.
pub fn stoppable<T>(stopped: &Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    let outer = STOPPED.replace(Some(Arc::clone(stopped)));
    let result = work();
    STOPPED.set(outer);
    result
}

/// Runs the items below `count`. With one worker they run on the calling thread, and otherwise on
/// new threads. The first failure stops all workers.
pub fn map_items<J: Job>(job: &J, count: usize, workers: usize) -> Result<(), J::Error> {
    if workers.min(count) <= 1 {
        return (0..count).try_for_each(|item| job.check_interrupt().and_then(|()| job.run(item)));
    }
    let next = AtomicUsize::new(0);
    let stopped = Arc::new(AtomicBool::new(false));
    let failures = Mutex::new(Vec::new());
    // A later failure may only be an effect of stopping, so it is dropped. An interrupt is always
    // kept and sorts first, so it is the failure that gets reported.
    let fail = |error: J::Error, is_interrupt: bool| {
        if !stopped.swap(true, Ordering::Relaxed) || is_interrupt {
            failures.lock().expect(PUSH).push((!is_interrupt, error));
        }
    };
    let pull = || {
        STOPPED.set(Some(Arc::clone(&stopped)));
        loop {
            let item = next.fetch_add(1, Ordering::Relaxed);
            if item >= count || stopped.load(Ordering::Relaxed) {
                return;
            }
            job.run(item).unwrap_or_else(|error| fail(error, false));
        }
    };
    let work = || job.on_worker(&mut { pull }).unwrap_or_else(|error| fail(error, false));
    let watch = || job.check_interrupt().unwrap_or_else(|error| fail(error, true));
    job.waiting(|| parallel::run_workers(workers.min(count), work, watch))?;
    let reported = failures.into_inner().expect(PUSH).into_iter().min_by_key(|failure| failure.0);
    reported.map_or(Ok(()), |(_, error)| Err(error))
}

const PUSH: &str = "only pushes happen under this lock";

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[derive(Default)]
    struct Recorder {
        failing: Option<usize>,
        done: Mutex<Vec<usize>>,
    }

    impl Job for Recorder {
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
        fn run(&self, item: usize) -> Result<(), Error> {
            if self.failing == Some(item) {
                return Err(Error::Input("no".into()));
            }
            self.done.lock().unwrap().push(item);
            Ok(())
        }
    }

    #[test]
    fn any_number_of_workers_runs_every_item_once() {
        for workers in [1, 2, 7] {
            let recorder = Recorder::default();
            map_items(&recorder, 100, workers).unwrap();
            let mut done = recorder.done.into_inner().unwrap();
            done.sort_unstable();
            assert_eq!(done, Vec::from_iter(0..100));
        }
    }

    #[test]
    fn a_failure_ends_an_endless_job() {
        for workers in [1, 3] {
            let job = Recorder { failing: Some(5), ..Recorder::default() };
            assert_eq!(map_items(&job, usize::MAX / 2, workers), Err(Error::Input("no".into())));
        }
    }
}
