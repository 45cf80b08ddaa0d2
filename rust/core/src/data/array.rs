//! A borrowed vector or matrix of any numeric type, at any strides and alignment.

use std::marker::PhantomData;
use std::ops::Range;

use crate::numeric::elementary::ROUNDER;
use crate::numeric::simd::vectorized;

/// Stands for a value that is not a whole number from -1 to 2^31 - 1.
pub(crate) const NOT_SMALL: u32 = u32::MAX - 1;

/// A type that arrays hold. Every bit pattern of it is a value.
pub trait Element: Copy + private::Number {
    /// The tag of this type.
    const DTYPE: DType;
}

mod private {
    pub trait Number {
        fn float(self) -> f64;
        fn whole(self) -> Result<i128, f64>;
        /// Returns the value wrapped to 32 bits, or `NOT_SMALL`.
        fn small(self) -> u32;
        /// Returns a number that is equal for equal whole values.
        fn key(self) -> i64;
    }
}
use private::Number;

macro_rules! integers {
    ($($t:ty),*) => {$(
        impl Number for $t {
            #[inline(always)]
            fn float(self) -> f64 {
                self as f64
            }
            fn whole(self) -> Result<i128, f64> {
                Ok(self.into())
            }
            #[inline(always)]
            fn small(self) -> u32 {
                let lowest = if <$t>::MIN == 0 { 0 } else { -1 };
                if (lowest..1 << 31).contains(&(self as i64)) { self as u32 } else { NOT_SMALL }
            }
            #[inline(always)]
            fn key(self) -> i64 {
                self as i64
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($t:ty: $widen:expr),*) => {$(
        impl Number for $t {
            #[inline(always)]
            fn float(self) -> f64 {
                $widen(self)
            }
            fn whole(self) -> Result<i128, f64> {
                let value = self.float();
                // From 2^53 on, two labels may have been rounded to one float.
                let is_whole = value.fract() == 0.0 && value.abs() < (1u64 << 53) as f64;
                if is_whole { Ok(value as i128) } else { Err(value) }
            }
            #[inline(always)]
            fn small(self) -> u32 {
                let value = self.float();
                let rounded = self.float() + ROUNDER;
                let fits = (rounded - ROUNDER == value) & (-1.0..2147483648.0).contains(&value);
                if fits { rounded.to_bits() as u32 } else { NOT_SMALL }
            }
            #[inline(always)]
            fn key(self) -> i64 {
                self.float() as i64
            }
        }
    )*};
}
floats!(f32: f64::from, f64: f64::from, Flag: |flag: Flag| f64::from(u8::from(flag.0 != 0)));

/// NumPy's bool, which unlike Rust's may hold any byte.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Flag(u8);

macro_rules! dtypes {
    ($($tag:ident: $t:ty),*) => {
        /// The type of an array's elements, in the machine's byte order.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum DType { $($tag),* }

        $(impl Element for $t { const DTYPE: DType = DType::$tag; })*

        /// Evaluates the body with `$T` as the Rust type of `$dtype`.
        macro_rules! with_type {
            ($dtype:expr, $T:ident => $body:expr) => {
                match $dtype { $(DType::$tag => { type $T = $t; $body })* }
            };
        }
    };
}
dtypes!(
    Bool: Flag, I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
    F32: f32, F64: f64
);

/// A view of someone else's memory. A vector is a matrix of one column.
///
/// Nothing stops another Python thread from writing to that memory while the GIL is released. That
/// is a data race, so the language promises nothing, here as in NumPy's own loops. What the code
/// does ensure is narrower. Labels are copied before they are checked, and every index that comes
/// from a value is checked against its bounds. Packed float64 values are read in place by
/// `as_floats`, so a state may see a value that validation did not. The number is then
/// wrong without an error, or a bounds check fails and Python sees an exception. Freeing the memory
/// meanwhile, as `resize(refcheck=False)` or closing a memory map does, can crash the process.
#[derive(Debug, Clone, Copy)]
pub struct Array<'a> {
    start: *const u8,
    dtype: DType,
    shape: [usize; 2],
    /// The strides in bytes.
    strides: [isize; 2],
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: an `Array` only reads, like the `&[u8]` it stands for.
unsafe impl Send for Array<'_> {}
// SAFETY: as above.
unsafe impl Sync for Array<'_> {}

impl<'a> Array<'a> {
    /// A view of foreign memory, with strides in bytes.
    ///
    /// # Safety
    /// Each element that `shape` and `strides` reach from `start` must be readable for `'a`.
    pub unsafe fn from_raw(
        start: *const u8,
        dtype: DType,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        Self { start, dtype, shape, strides, memory: PhantomData }
    }

    /// Creates a view of a slice.
    pub fn vector<T: Element>(values: &'a [T]) -> Self {
        Self::matrix(values, 1)
    }

    /// Creates a view of a slice that holds rows of `columns` values.
    pub fn matrix<T: Element>(values: &'a [T], columns: usize) -> Self {
        let size = size_of::<T>() as isize;
        let shape = [values.len() / columns, columns];
        // SAFETY: the shape covers no more than the slice.
        unsafe {
            Self::from_raw(values.as_ptr().cast(), T::DTYPE, shape, [size * columns as isize, size])
        }
    }

    /// Returns the number of rows.
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    /// Returns the number of columns.
    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    /// Returns a view of the first row and every `step`th row after it.
    pub(crate) fn every(mut self, step: usize) -> Self {
        self.shape[0] = self.shape[0].div_ceil(step);
        self.strides[0] = self.strides[0].wrapping_mul(step as isize);
        self
    }

    fn address(&self, row: usize, column: usize) -> *const u8 {
        let offset = row as isize * self.strides[0] + column as isize * self.strides[1];
        self.start.wrapping_offset(offset)
    }

    /// Converts `out.len()` elements, from `at` along `axis`. Every read goes through here.
    #[inline(always)]
    fn line<T: Element, U>(&self, at: [usize; 2], axis: usize, out: &mut [U], f: impl Fn(T) -> U) {
        assert!(self.dtype == T::DTYPE);
        assert!(at[1 - axis] < self.shape[1 - axis] && at[axis] + out.len() <= self.shape[axis]);
        let first = self.address(at[0], at[1]);
        let stride = self.strides[axis];
        // SAFETY: the assertions keep every read on an element, and any bits are a valid `T`.
        let read = |offset: isize| unsafe { first.offset(offset).cast::<T>().read_unaligned() };
        if stride == size_of::<T>() as isize {
            for (i, out) in out.iter_mut().enumerate() {
                *out = f(read((i * size_of::<T>()) as isize));
            }
        } else {
            // Eight plain loads beat the gather instruction that a simple loop would compile to.
            let (eights, rest) = out.as_chunks_mut::<8>();
            let mut offset = 0;
            for out in eights {
                *out = std::array::from_fn(|i| read(offset + i as isize * stride)).map(&f);
                offset = std::hint::black_box(offset + 8 * stride);
            }
            for (i, out) in rest.iter_mut().enumerate() {
                *out = f(read(offset + i as isize * stride));
            }
        }
    }

    /// Returns the addresses that `rows` span, if the rows lie close together in memory.
    pub(crate) fn span(&self, rows: Range<usize>) -> Option<Range<usize>> {
        let end = rows.end.min(self.rows());
        let stride = self.strides[0];
        let is_dense = stride > 0 && stride <= 64.max(8 * self.columns() as isize);
        (is_dense && rows.start < end)
            .then(|| self.address(rows.start, 0).addr()..self.address(end, 0).addr())
    }

    /// Returns `rows` without a copy, if they are aligned, contiguous, row-major float64 values.
    pub(crate) fn as_floats(&self, rows: Range<usize>) -> Option<&'a [f64]> {
        assert!(rows.start < rows.end && rows.end <= self.rows());
        let first = self.address(rows.start, 0).cast::<f64>();
        let packed = self.strides[0] == 8 * self.columns() as isize
            && (self.columns() == 1 || self.strides[1] == 8);
        (self.dtype == DType::F64 && packed && first.is_aligned()).then(|| {
            // SAFETY: the rows are in range, contiguous, aligned and readable for `'a`. That nobody
            // writes to them is up to the caller; see [`Array`].
            unsafe { std::slice::from_raw_parts(first, rows.len() * self.columns()) }
        })
    }

    /// Converts `rows` to float64 in `out`, in row-major order if `by_rows` and otherwise
    /// column-major.
    pub(crate) fn read_floats(&self, rows: Range<usize>, by_rows: bool, out: &mut [f64]) {
        with_type!(self.dtype, T => vectorized!({
            let length = if by_rows { self.columns() } else { rows.len() };
            for (i, out) in out.chunks_exact_mut(length).enumerate() {
                let at = if by_rows { [rows.start + i, 0] } else { [rows.start, i] };
                self.line(at, usize::from(by_rows), out, T::float);
            }
        }));
    }

    /// Reads the first column from row `first` on as small whole numbers; see [`NOT_SMALL`].
    pub(crate) fn read_small(&self, first: usize, out: &mut [u32]) {
        with_type!(self.dtype, T => vectorized!(self.line([first, 0], 0, out, T::small)));
    }

    /// Reads the first column from row `first` on as whole numbers. Values beyond `i64::MAX` wrap
    /// around.
    pub(crate) fn read_keys(&self, first: usize, out: &mut [i64]) {
        with_type!(self.dtype, T => vectorized!(self.line([first, 0], 0, out, T::key)));
    }

    /// Returns the first value of `row` as a whole number, or the float as an error if it is not
    /// whole.
    pub(crate) fn whole_number(&self, row: usize) -> Result<i128, f64> {
        let mut value = [Ok(0)];
        with_type!(self.dtype, T => self.line([row, 0], 0, &mut value, T::whole));
        value[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn small<T: Element>(values: &[T]) -> Vec<u32> {
        let mut out = vec![0; values.len()];
        Array::vector(values).read_small(0, &mut out);
        out
    }

    #[test]
    fn large_and_fractional_values_are_never_taken_for_small_ones() {
        assert_eq!(small(&[-1i64, 7, 1 << 32, -2]), [u32::MAX, 7, NOT_SMALL, NOT_SMALL]);
        assert_eq!(small(&[u64::MAX, 1]), [NOT_SMALL, 1]);
        assert_eq!(small(&[u32::MAX]), [NOT_SMALL]);
        assert_eq!(small(&[-1.0, -0.0, 0.5, f64::NAN]), [u32::MAX, 0, NOT_SMALL, NOT_SMALL]);
    }

    #[test]
    fn a_matrix_reads_in_both_orders() {
        let matrix = Array::matrix(&[1u8, 2, 3, 4, 5, 6], 2);
        let mut out = [0.0; 4];
        matrix.read_floats(1..3, true, &mut out);
        assert_eq!(out, [3.0, 4.0, 5.0, 6.0]);
        matrix.read_floats(1..3, false, &mut out);
        assert_eq!(out, [3.0, 5.0, 4.0, 6.0]);
    }
}
