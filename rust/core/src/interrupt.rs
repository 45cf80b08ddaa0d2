//! Ends long work early, as on Ctrl-C.
//!
//! The pool calls `check` between jobs, which unwinds to the nearest `catch`. Work that changes
//! a state in place turns that off with `allow`, so that no state is left half changed.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, Result};

const ASK_INTERVAL: Duration = Duration::from_millis(50);

/// What one thread needs to know to interrupt the call that it works for.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    /// The stop flag, shared by the caller and its helpers. Without it the work cannot be stopped.
    stopped: Option<Arc<AtomicBool>>,
    is_allowed: bool,
    /// Only on the calling thread: the function that says whether to stop, and when to call it
    /// next.
    ask: Option<(fn() -> bool, Instant)>,
}

thread_local! {
    static WATCH: RefCell<Watch> = RefCell::default();
}

struct Interrupted;

impl Watch {
    /// Returns the watch for this thread's helpers, which only read the stop flag.
    pub fn for_helpers() -> Self {
        WATCH.with_borrow(|watch| Self { ask: None, ..watch.clone() })
    }

    /// Returns the function that says whether to stop if it is due, and schedules the next call.
    fn ask_if_due(&mut self) -> Option<fn() -> bool> {
        let (ask, due) = self.ask.as_mut().filter(|(_, due)| Instant::now() >= *due)?;
        *due = Instant::now() + ASK_INTERVAL;
        Some(*ask)
    }

    /// Runs `work` on this thread under this watch.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Watch);
        impl Drop for Restore {
            fn drop(&mut self) {
                WATCH.set(std::mem::take(&mut self.0));
            }
        }
        let _outer = Restore(WATCH.replace(self));
        work()
    }
}

/// Runs `work`, and interrupts it once `should_stop` returns true. That is called periodically on
/// this thread.
pub fn watched<T>(should_stop: fn() -> bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let ask = Some((should_stop, Instant::now() + ASK_INTERVAL));
    Watch { stopped: Some(Arc::default()), is_allowed: true, ask }.run(|| catch(work))
}

/// Runs `work`, which may be interrupted only if `is_allowed`.
pub(crate) fn allow<T>(is_allowed: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.with_borrow_mut(|watch| watch.is_allowed = self.0);
        }
    }
    let _outer = Restore(
        WATCH.with_borrow_mut(|watch| std::mem::replace(&mut watch.is_allowed, is_allowed)),
    );
    work()
}

/// Turns an interruption of `work` into [`Error::Interrupted`].
pub(crate) fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        if cause.is::<Interrupted>() { Err(Error::Interrupted) } else { resume_unwind(cause) }
    })
}

/// Unwinds if the work should stop.
pub(crate) fn check() {
    let active = WATCH.with_borrow_mut(|watch| {
        let stopped = watch.stopped.clone().filter(|_| watch.is_allowed)?;
        Some((stopped, watch.ask_if_due()))
    });
    let Some((stopped, ask)) = active else { return };
    // Asking may run a signal handler. Its own calls into the core are not part of this work.
    if stopped.load(Ordering::Relaxed) || ask.is_some_and(|ask| Watch::default().run(ask)) {
        stopped.store(true, Ordering::Relaxed);
        resume_unwind(Box::new(Interrupted));
    }
}

/// Calls [`check`] on every 65,536th step of a loop of short steps.
#[inline(always)]
pub(crate) fn check_at(step: usize) {
    const STEPS: usize = 1 << 16;
    if step % STEPS == STEPS - 1 {
        check();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parallel;

    fn nap(_: usize) {
        std::thread::sleep(Duration::from_millis(1));
    }

    #[test]
    fn nested_work_of_days_ends_when_asked() {
        let work = || Ok(parallel::map(10_000, |_| parallel::map(10_000, nap).len()));
        assert_eq!(watched(|| true, work), Err(Error::Interrupted));
    }

    #[test]
    fn work_that_forbids_it_runs_to_its_end() {
        let work = || Ok(allow(false, || parallel::map(300, nap).len()));
        assert_eq!(watched(|| true, work), Ok(300));
    }
}
