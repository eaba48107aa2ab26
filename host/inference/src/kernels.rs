//! The two inner loops of a chat model, for x86 processors with AVX2.
//!
//! Candle runs everything else, and these too on any other processor or on a GPU. On x86 it keeps
//! a second, larger copy of each quantised matrix, and attends only over 32-bit floats. These
//! kernels need one copy and 16 bits. Generating a token reads all of that memory once, so they
//! are faster as well.

mod attention;
mod tiled_matrix;
mod tiles;

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use candle_core::Device;

pub(crate) use attention::attend;
pub(crate) use tiled_matrix::TiledMatrix;

/// Far enough ahead for memory to answer in time.
const PREFETCH_BYTES: usize = 2048;

/// Proof that the processor has the instructions that the kernels use.
#[derive(Clone, Copy)]
pub(crate) struct Kernels(());

impl Kernels {
    pub(crate) fn detect(device: &Device) -> Option<Self> {
        let is_supported = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        (is_supported && device.is_cpu()).then_some(Self(()))
    }
}

/// Asks for the memory that lies a little after `place`. A single token reads each weight once, and
/// the processor's own prefetching stops at every page.
#[inline]
#[target_feature(enable = "sse")]
fn prefetch_ahead<T>(place: &T) {
    _mm_prefetch::<_MM_HINT_T0>(
        std::ptr::from_ref(place).cast::<i8>().wrapping_add(PREFETCH_BYTES),
    );
}
