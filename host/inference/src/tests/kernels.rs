//! The kernels against Candle's arithmetic in 32-bit floats. Without AVX2 there are none to test.

use candle_core::{DType, Device, Tensor};

use super::*;
use crate::{
    decoder::attention,
    kernels::{self, Kernels, TiledMatrix},
    weights::Weights,
};

fn kernels() -> Kernels {
    Kernels::detect(&Device::Cpu).expect("this processor has no AVX2")
}

fn random(shape: &[usize]) -> Tensor {
    let mut random = fastrand::Rng::with_seed(shape.iter().product::<usize>() as u64);
    let numbers = (0..shape.iter().product()).map(|_| 2.0 * random.f32() - 1.0);
    Tensor::from_vec(numbers.collect(), shape, &Device::Cpu).unwrap()
}

fn floats(tensor: candle_core::Result<Tensor>) -> Vec<f32> {
    tensor.unwrap().flatten_all().unwrap().to_vec1().unwrap()
}

#[test]
fn tiled_products_match_for_any_number_of_tokens_and_rows() {
    let weights = Weights::open(&temp_gguf(&TinyModel::RANDOM.gguf(true)).1).unwrap();
    // The first is Q4_K and the second Q6_K, each two blocks wide.
    for name in ["blk.0.attn_output.weight", "blk.0.ffn_down.weight"] {
        let stored = weights.stored(name).unwrap().rows(8..208).unwrap();
        assert!(TiledMatrix::takes(kernels(), &stored));
        let tiled = TiledMatrix::load(kernels(), &stored).unwrap();
        let exact = stored.read_f32(&Device::Cpu).unwrap().t().unwrap();
        for tokens in [1, 2, 4, 9] {
            let input = random(&[tokens, 512]);
            assert_close(&floats(tiled.apply(&input)), &floats(input.matmul(&exact)), 0.015);
        }
        // The largest inputs give the largest sums, which must not overflow.
        let ones = Tensor::ones((1, 512), DType::F32, &Device::Cpu).unwrap();
        assert_close(&floats(tiled.apply(&ones)), &floats(ones.matmul(&exact)), 1e-4);
    }
}

#[test]
fn attention_matches_with_shared_heads_and_a_window() {
    for (heads, tokens, window) in [(2, 1, 99), (8, 1, 99), (6, 7, 99), (4, 13, 5)] {
        let queries = (random(&[heads, tokens, 96]) * 0.7).unwrap();
        let [keys, values] = [40, 50].map(|room| random(&[2, room, 96]).to_dtype(DType::F16));
        let values = values.unwrap().narrow(1, 0, 40).unwrap().contiguous();
        let [keys, values] = [keys, values].map(|it| it.unwrap().narrow(1, 0, 27).unwrap());
        let ends = 28 - tokens..28;
        let visible: Vec<_> = ends.map(|end: usize| end.saturating_sub(window)..end).collect();
        let ours = kernels::attend(kernels(), [&queries, &keys, &values], &visible);
        let [keys, values] = [keys, values].map(|it| it.to_dtype(DType::F32).unwrap());
        let candles = attention::attend([&queries, &keys, &values], &visible);
        assert_close(&floats(ours), &floats(candles), 1e-4);
    }
}
