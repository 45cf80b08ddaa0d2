//! Picks vector instructions at run time.
//!
//! A kernel is plain Rust inside `vectorized!`, compiled once for each instruction set. The
//! compiler may not reorder or fuse float operations, so every version gives the same bits.

use std::sync::atomic::{AtomicU8, Ordering};

use fearless_simd::Level;

/// The widest instructions that kernels may use, where the processor has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ceiling {
    /// What every processor of this architecture has: SSE2 or NEON.
    Baseline,
    /// 256-bit vectors.
    Avx2,
    /// 512-bit vectors.
    Avx512,
}

static CEILING: AtomicU8 = AtomicU8::new(Ceiling::Avx512 as u8);

/// Limits the instructions in use, so that tests can compare the versions of a kernel.
pub fn set_ceiling(ceiling: Ceiling) {
    CEILING.store(ceiling as u8, Ordering::Relaxed);
}

#[inline]
pub(crate) fn run<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        use fearless_simd::Simd;
        super::prefetch::advance();
        let level = Level::new();
        let ceiling = CEILING.load(Ordering::Relaxed);
        if let Some(simd) = level.as_avx512().filter(|_| ceiling >= Ceiling::Avx512 as u8) {
            return simd.vectorize(kernel);
        }
        if let Some(simd) = level.as_avx2().filter(|_| ceiling >= Ceiling::Avx2 as u8) {
            return simd.vectorize(kernel);
        }
    }
    kernel()
}

/// Evaluates the body with the best instructions at hand. Only inlined calls benefit, and a loop
/// that writes stays scalar if its closure reads a number through a reference: use `move`.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::numeric::simd::run(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;

/// Returns the widest instructions that may be used.
pub(crate) fn level() -> Level {
    let level = Level::new();
    #[cfg(target_arch = "x86_64")]
    match CEILING.load(Ordering::Relaxed) {
        ceiling if ceiling == Ceiling::Baseline as u8 => return Level::baseline(),
        ceiling if ceiling == Ceiling::Avx2 as u8 => {
            return level.as_avx2().map_or(level, Level::Avx2);
        }
        _ => {}
    }
    level
}

/// Like `vectorized!`, for a kernel that needs shuffles and so uses the vector types of
/// `fearless_simd`. It names the token from which they are made.
macro_rules! with_vectors {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!($crate::numeric::simd::level(), $simd => $body)
    };
}
pub(crate) use with_vectors;

/// Returns whether every value passes. It has no early exit, which would stop vectorisation.
#[inline(always)]
pub(crate) fn all<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> bool {
    let mut failures = 0u64;
    for &value in values {
        failures |= u64::from(!test(value));
    }
    failures == 0
}

/// Like [`all`], for each value and the next.
#[inline(always)]
pub(crate) fn all_neighbours<T: Copy>(values: &[T], test: impl Fn(T, T) -> bool) -> bool {
    let mut failures = 0u64;
    for (&value, &next) in values.iter().zip(values.get(1..).unwrap_or_default()) {
        failures |= u64::from(!test(value, next));
    }
    failures == 0
}

/// Sets `out[i] = f(values[i])`.
#[inline(always)]
pub(crate) fn map<A: Copy, T>(values: &[A], out: &mut [T], f: impl Fn(A) -> T) {
    for (out, &value) in out.iter_mut().zip(values) {
        *out = f(value);
    }
}

/// Like [`map`], for an `f` that looks values up and so does not vectorise. Taking four at a time
/// lets their loads overlap.
#[inline(never)]
pub(crate) fn map_by_fours<A: Copy, T>(values: &[A], out: &mut [T], f: impl Fn(A) -> T) {
    let (values, last_values) = values.as_chunks::<4>();
    let (out, last_out) = out[..4 * values.len() + last_values.len()].as_chunks_mut::<4>();
    map(values, out, |[a, b, c, d]| [f(a), f(b), f(c), f(d)]);
    map(last_values, last_out, f);
}

/// Sets `out[i] = f(left[i], right[i])`.
#[inline(always)]
pub(crate) fn map2<A: Copy, B: Copy, T>(
    left: &[A],
    right: &[B],
    out: &mut [T],
    f: impl Fn(A, B) -> T,
) {
    for ((out, &left), &right) in out.iter_mut().zip(left).zip(right) {
        *out = f(left, right);
    }
}

/// Calls `visit` with the position of each value that passes. It is fast when few pass.
#[inline(always)]
pub(crate) fn for_each_passing<T: Copy>(
    values: &[T],
    test: impl Fn(T) -> bool,
    mut visit: impl FnMut(usize),
) {
    for (first, values) in (0..).step_by(64).zip(values.chunks(64)) {
        let mut bits = values
            .iter()
            .enumerate()
            .fold(0u64, |bits, (at, &value)| bits | u64::from(test(value)) << at);
        while bits != 0 {
            visit(first + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}

/// Returns the first `len` items of a reused buffer, growing it if needed. They may hold old
/// values.
pub(crate) fn sized_slice<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}
