//! The only place that starts threads.
//!
//! Kernels share one pool, which never runs user code. Resampling iterations do run user code, so
//! each run gets its own pool. A run nested in another then never waits for a thread that is
//! waiting for it.

use std::any::Any;
use std::cell::Cell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, TryLockError, mpsc};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::interrupt::{self, Watch};
use crate::{Error, Result};

const THREADS_VARIABLE: &str = "EVALUABLE_NUM_THREADS";
const MAX_THREADS: usize = 1024;
/// The usual stack size of a main thread, which deeply recursive learners rely on.
const WORKER_STACK: usize = 8 << 20;
const SPIN: Duration = Duration::from_micros(200);
const LINGER: Duration = Duration::from_micros(50);
const WATCH_INTERVAL: Duration = Duration::from_millis(10);

/// Returns how many threads to use: `EVALUABLE_NUM_THREADS`, or the CPUs this process may run on.
pub fn thread_count() -> Result<usize> {
    match std::env::var(THREADS_VARIABLE) {
        Ok(text) if !text.is_empty() => {
            text.trim().parse().ok().filter(|n| (1..=MAX_THREADS).contains(n)).ok_or_else(|| {
                Error::System(format!(
                    "{THREADS_VARIABLE} must be a whole number from 1 to {MAX_THREADS}, not \
                     {text:?}"
                ))
            })
        }
        _ => Ok(std::thread::available_parallelism().map_or(1, NonZero::get)),
    }
}

struct KernelPool {
    process: u32,
    /// It has one thread fewer than the thread count, because the caller works too.
    helpers: Option<ThreadPool>,
}

/// Returns the kernel pool of this process, or `None` with a single thread.
///
/// There is no lock, since `fork()` could copy it while it is held. A child leaks its parent's
/// pool, since those threads do not exist in the child.
fn kernel_helpers() -> Option<&'static ThreadPool> {
    static POOL: AtomicPtr<KernelPool> = AtomicPtr::new(std::ptr::null_mut());
    let process = std::process::id();
    loop {
        let current = POOL.load(Ordering::Acquire);
        // SAFETY: the pointer is null or comes from `Box::into_raw` below, and is never freed.
        if let Some(pool) = unsafe { current.as_ref() }.filter(|pool| pool.process == process) {
            return pool.helpers.as_ref();
        }
        let helpers = NonZero::new(thread_count().unwrap_or(1) - 1).and_then(|count| {
            let builder = ThreadPoolBuilder::new().num_threads(count.get());
            builder.thread_name(|i| format!("evaluable-kernel-{i}")).build().ok()
        });
        let fresh = Box::into_raw(Box::new(KernelPool { process, helpers }));
        if POOL.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread won, so `fresh` was never shared.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Returns whether this thread is one of several workers that run iterations.
pub fn is_worker() -> bool {
    IS_WORKER.get()
}

/// Runs `job(i)` for each `i` below `count` on the kernel pool, and returns the results in order.
pub fn map<T: Send>(count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    map_with(count, || (), |(), i| job(i))
}

/// Like [`map`], with working memory that each thread creates once.
pub fn map_with<M, T: Send>(
    count: usize,
    memory: impl Fn() -> M + Sync,
    job: impl Fn(&mut M, usize) -> T + Sync,
) -> Vec<T> {
    let job = |memory: &mut M, i: usize| {
        interrupt::check();
        job(memory, i)
    };
    let Some(pool) = (count > 1).then(kernel_helpers).flatten() else {
        let mut memory = memory();
        return (0..count).map(|i| job(&mut memory, i)).collect();
    };
    let next = AtomicUsize::new(0);
    let finished = Mutex::new(Vec::with_capacity(count));
    let work = || {
        let mut memory = memory();
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done: Vec<_> =
            claimed.take_while(|&i| i < count).map(|i| (i, job(&mut memory, i))).collect();
        finished.lock().expect("extending cannot panic").extend(done);
    };
    with_help(pool, pool.current_num_threads().min(count - 1), &work);
    let mut finished = finished.into_inner().expect("extending cannot panic");
    finished.sort_unstable_by_key(|&(i, _)| i);
    finished.into_iter().map(|(_, value)| value).collect()
}

/// Like [`map_with`], for jobs that each own or mutate their item.
pub fn for_each<I: Send, M>(
    items: impl IntoIterator<Item = I>,
    memory: impl Fn() -> M + Sync,
    job: impl Fn(&mut M, I) + Sync,
) {
    let items: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
    map_with(items.len(), memory, |memory, at| {
        let item = items[at].lock().unwrap_or_else(PoisonError::into_inner).take();
        item.map(|item| job(memory, item))
    });
}

/// Work that helpers may join until it is withdrawn. Each holds a read lock while it takes part.
struct Offer {
    work: RwLock<Option<&'static (dyn Fn() + Sync)>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Withdraws an offer, waiting only for the helpers that took it up.
struct Withdrawal<'a>(&'a Offer);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        *self.0.work.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

impl Withdrawal<'_> {
    /// Waits for the helpers that are still working, and meanwhile checks for interrupts.
    fn wait(self) {
        let started = Instant::now();
        while matches!(self.0.work.try_write(), Err(TryLockError::WouldBlock)) {
            // The helpers usually finish sooner than a sleeping thread would wake up.
            if started.elapsed() < SPIN {
                std::hint::spin_loop();
            } else {
                interrupt::check();
                std::thread::park_timeout(WATCH_INTERVAL);
            }
        }
    }
}

/// The number of offers that have been made to the helpers.
static OFFERS: AtomicUsize = AtomicUsize::new(0);

/// Keeps a helper awake for a moment, or until an offer follows the one with this `number`. Kernels
/// often come in quick succession, and waking a thread takes as long as a small one.
fn linger(number: usize) {
    let started = Instant::now();
    while OFFERS.load(Ordering::Relaxed) <= number && started.elapsed() < LINGER {
        std::hint::spin_loop();
    }
}

/// Runs `work` on this thread and on up to `helpers` others. Unlike a rayon scope, it does not wait
/// for a helper that is still waking up or busy, so asking for help never slows a short job.
fn with_help(pool: &ThreadPool, helpers: usize, work: &(dyn Fn() + Sync)) {
    // SAFETY: helpers reach the reference only under the read lock, and `Withdrawal` removes it
    // under the write lock before this function returns or unwinds.
    let lent =
        unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work) };
    let offer = Arc::new(Offer { work: RwLock::new(Some(lent)), panic: Mutex::new(None) });
    let withdrawal = Withdrawal(&offer);
    let number = OFFERS.load(Ordering::Relaxed) + 1;
    for _ in 0..helpers {
        let offer = Arc::clone(&offer);
        let watch = Watch::for_helpers();
        let caller = std::thread::current();
        pool.spawn(move || {
            if let Ok(offered) = offer.work.try_read()
                && let Some(work) = *offered
                && let Err(panic) = catch_unwind(AssertUnwindSafe(|| watch.run(work)))
            {
                *offer.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            }
            caller.unpark();
            linger(number);
        });
    }
    OFFERS.fetch_add(1, Ordering::Relaxed);
    work();
    withdrawal.wait();
    if let Some(panic) = offer.panic.lock().unwrap_or_else(PoisonError::into_inner).take() {
        resume_unwind(panic);
    }
}

/// Runs `work` once on each of `count` new threads, and `watch` on this one until they end.
pub fn run_workers(count: usize, work: impl Fn() + Sync, mut watch: impl FnMut()) -> Result<()> {
    let builder = ThreadPoolBuilder::new()
        .num_threads(count.min(MAX_THREADS))
        .stack_size(WORKER_STACK)
        .thread_name(|i| format!("evaluable-worker-{i}"));
    let supervise = |pool: &ThreadPool| {
        let (alive, ended) = mpsc::channel::<()>();
        pool.in_place_scope(|scope| {
            for _ in 0..pool.current_num_threads() {
                let alive = alive.clone();
                let work = &work;
                scope.spawn(move |_| {
                    let _alive = alive;
                    IS_WORKER.set(true);
                    work();
                });
            }
            drop(alive);
            while ended.recv_timeout(WATCH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                watch();
            }
        });
    };
    builder
        .build_scoped(rayon::ThreadBuilder::run, supervise)
        .map_err(|cause| Error::System(format!("cannot start {count} worker threads: {cause}")))
}

/// Calls `end` once `parent` is no longer this process's parent, whatever other threads are doing.
#[cfg(unix)]
pub fn watch_parent(parent: u32, end: fn()) -> Result<()> {
    let watch = move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(10 * WATCH_INTERVAL);
        }
        end();
    };
    let started = std::thread::Builder::new().name("evaluable-watchdog".into()).spawn(watch);
    started.map(drop).map_err(|cause| Error::System(format!("cannot start a thread: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_maps_keep_their_order() {
        let sums = map(50, |i| map(i, |j| j).iter().sum::<usize>());
        assert_eq!(sums, (0..50).map(|i| (0..i).sum()).collect::<Vec<usize>>());
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller() {
        for bad in [0, 20, 39] {
            let job = |i: usize| {
                std::thread::sleep(Duration::from_micros(100));
                assert_ne!(i, bad);
            };
            assert!(catch_unwind(|| map(40, job)).is_err());
        }
    }

    #[test]
    fn workers_run_at_the_same_time() {
        let barrier = std::sync::Barrier::new(3);
        let arrived = AtomicUsize::new(0);
        let work = || {
            barrier.wait();
            arrived.fetch_add(usize::from(is_worker()), Ordering::Relaxed);
        };
        run_workers(3, work, || ()).unwrap();
        assert_eq!(arrived.into_inner(), 3);
    }
}
