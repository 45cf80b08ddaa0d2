//! The extension module `evaluable._core`. It passes NumPy memory to the core, calls Python at each
//! stage of the core's loops, and turns the core's errors into exceptions.

mod accumulator;
mod arguments;
mod column;
mod detach;
mod error;
mod evaluation;
mod featureless;
mod hooks;
mod labels;
mod layout;
mod measure;
mod one_call;
mod sample;
mod shared;
mod splits;
mod spreads;
mod stages;
mod values;
mod workers;

use pyo3::prelude::*;

/// mimalloc takes memory from the system in huge pages, which spares long rankings most page
/// faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _core {
    use evaluable_core::numeric::simd::{self, Ceiling};
    use evaluable_core::parallel;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        accumulator::Accumulator,
        detach::Stopper,
        error::UndefinedMetricWarning,
        evaluation::run_batches,
        featureless::{center, class_shares, draw_classes},
        labels::{Coded, code_objects, code_records},
        layout::largest_shares,
        measure::{Measure, catalogue},
        one_call::{row_losses, score},
        sample::{Design, Sample},
        shared::note_fork,
        splits::{Splits, copied_sets, first_overlap},
        spreads::variance_and_freedom,
        stages::run_stages,
        workers::map_items,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        thread_count()?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn thread_count() -> crate::error::Result<usize> {
        Ok(parallel::thread_count()?)
    }

    /// Returns the seed for the stream numbered `stream` of `seed`. It has 31 bits, so any library
    /// accepts it.
    #[pyfunction]
    fn derive_seed(seed: u64, stream: u64) -> u64 {
        evaluable_core::random::Random::new(seed, stream).bits() >> 33
    }

    #[pyfunction]
    fn is_worker() -> bool {
        parallel::is_worker()
    }

    /// Raises `KeyboardInterrupt` on a thread whose run is stopping.
    #[pyfunction]
    fn check_interrupt(py: Python<'_>) -> crate::error::Result<()> {
        crate::error::check_interrupt(py)
    }

    /// Kills this process and its group when `parent` ends, even while a fit holds the GIL.
    #[cfg(unix)]
    #[pyfunction]
    fn end_with_parent(parent: u32) -> crate::error::Result<()> {
        // SAFETY: sending a signal touches no memory.
        Ok(parallel::watch_parent(parent, || _ = unsafe { libc::kill(0, libc::SIGKILL) })?)
    }

    /// Limits vectors to `bits`, so that tests can compare the versions of each kernel.
    #[pyfunction]
    fn limit_vector_width(bits: u32) {
        simd::set_ceiling(match bits {
            512.. => Ceiling::Avx512,
            256.. => Ceiling::Avx2,
            _ => Ceiling::Baseline,
        });
    }
}
