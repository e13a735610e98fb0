//! Vector kernels, chosen at run time.
//!
//! A hot loop is written once, as a [`Kernel`] that is generic over [`Lanes`]. [`dispatch`] runs the copy
//! that was compiled for this processor.

use std::mem::MaybeUninit;
use std::ops::Range;

/// The bytes that one vector step handles.
pub const BLOCK: usize = 32;

pub type Block = [u8; BLOCK];

/// The vector operations that kernels are made of.
pub trait Lanes: Copy {
    /// A mask in which bit `i` is set where `block[i]` is `byte`.
    fn find(self, block: &Block, byte: u8) -> u32;
    /// A mask in which bit `i` is the parity of `bits` up to and including bit `i`.
    fn prefix_xor(self, bits: u64) -> u64;
    /// Adds `base` to each of the bytes.
    fn widen(self, bytes: &[u8; 8], base: u32) -> [u32; 8];
}

pub trait Kernel {
    type Output;
    /// Runs the loop. It must be `#[inline(always)]`, with all that it calls, to be compiled for the chosen instructions.
    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(lanes) = avx2::Avx2::detect() {
        return lanes.run(kernel);
    }
    kernel.run(Portable)
}

/// The lanes for any processor, which work on eight bytes at a time in ordinary registers.
#[derive(Clone, Copy)]
pub struct Portable;

impl Lanes for Portable {
    #[inline(always)]
    fn find(self, block: &Block, byte: u8) -> u32 {
        const LOW_BITS: u64 = u64::from_ne_bytes([0x7F; 8]);
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut mask = 0;
        for (index, word) in block.as_chunks::<8>().0.iter().enumerate() {
            let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
            let zeros = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
            mask |= (((zeros >> 7).wrapping_mul(GATHER) >> 56) as u32) << (8 * index);
        }
        mask
    }

    #[inline(always)]
    fn prefix_xor(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ (bits << shift))
    }

    #[inline(always)]
    fn widen(self, bytes: &[u8; 8], base: u32) -> [u32; 8] {
        bytes.map(|byte| base.wrapping_add(byte.into()))
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Block, Kernel, Lanes};

    /// Proof that the processor has the instructions that `detect` asks for.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            let present = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("pclmulqdq");
            present.then_some(Self(()))
        }

        pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
            fn compiled_for_avx2<K: Kernel>(lanes: Avx2, kernel: K) -> K::Output {
                kernel.run(lanes)
            }
            // SAFETY: `self` proves that the processor has these features.
            unsafe { compiled_for_avx2(self, kernel) }
        }
    }

    impl Lanes for Avx2 {
        #[inline(always)]
        fn find(self, block: &Block, byte: u8) -> u32 {
            // SAFETY: `self` proves AVX2, and the load reads exactly the 32 bytes of `block`.
            unsafe {
                let bytes = _mm256_loadu_si256(block.as_ptr().cast());
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8))) as u32
            }
        }

        #[inline(always)]
        fn prefix_xor(self, bits: u64) -> u64 {
            // SAFETY: `self` proves PCLMULQDQ.
            unsafe {
                let product = _mm_clmulepi64_si128::<0>(_mm_set_epi64x(0, bits as i64), _mm_set1_epi8(-1));
                _mm_cvtsi128_si64(product) as u64
            }
        }

        #[inline(always)]
        fn widen(self, bytes: &[u8; 8], base: u32) -> [u32; 8] {
            // SAFETY: `self` proves AVX2, the load reads exactly `bytes`, and any bits are valid numbers.
            unsafe {
                let wide = _mm256_cvtepu8_epi32(_mm_loadl_epi64(bytes.as_ptr().cast()));
                std::mem::transmute(_mm256_add_epi32(wide, _mm256_set1_epi32(base as i32)))
            }
        }
    }
}

/// The block that starts at `at`, unless `bytes` ends first.
#[inline(always)]
pub fn whole_block_at(bytes: &[u8], at: usize) -> Option<&Block> {
    bytes.get(at..)?.first_chunk()
}

/// The block that starts at `at`. Where `bytes` ends first, it is made in `spare`.
#[inline(always)]
pub fn block_at<'a>(bytes: &'a [u8], at: usize, spare: &'a mut Block) -> &'a Block {
    #[cold]
    #[inline(never)]
    fn padded<'a>(tail: &[u8], spare: &'a mut Block) -> &'a Block {
        spare[..tail.len()].copy_from_slice(tail);
        spare
    }
    whole_block_at(bytes, at).unwrap_or_else(|| padded(&bytes[at..], spare))
}

/// Asks for the cache lines that a pass over `items` will need some rows after `at`.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(items: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    for ahead in [1024, 1024 + 64] {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let address = items.as_ptr().wrapping_add(at).wrapping_byte_add(ahead);
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
    }
}

/// Writes to a vector's spare capacity, with its position in a register and no branch on a length.
pub struct Appender<'a> {
    spare: &'a mut [MaybeUninit<u8>],
    len: usize,
}

impl Appender<'_> {
    /// Appends to `out` what `write` writes, unless that gives up, as it must when it runs out of room.
    #[inline(always)]
    pub fn append(out: &mut Vec<u8>, write: impl FnOnce(&mut Appender<'_>) -> Option<()>) -> bool {
        let mut appender = Appender { spare: out.spare_capacity_mut(), len: 0 };
        prefetch(appender.spare, 0);
        let written = write(&mut appender).map(|()| appender.len);
        // SAFETY: the appender has filled that many of the spare bytes.
        written.map(|len| unsafe { out.set_len(out.len() + len) }).is_some()
    }

    /// Appends `bytes[range]` and then `separator`. It moves `STEP` bytes at a time, so it gives up unless
    /// both sides have that many to spare.
    #[inline(always)]
    pub fn push<const STEP: usize>(
        &mut self,
        bytes: &[u8],
        range: Range<usize>,
        separator: u8,
    ) -> Option<()> {
        let len = range.end.checked_sub(range.start)?;
        let from = bytes.get(range.start..)?.get(..len.checked_add(STEP)?)?.as_ptr();
        let to = self.spare.get_mut(self.len..)?.get_mut(..len + STEP)?.as_mut_ptr().cast::<u8>();
        // SAFETY: both have `len + STEP` bytes, and nothing past them is touched.
        unsafe {
            to.copy_from_nonoverlapping(from, STEP);
            if len > STEP {
                to.add(STEP).copy_from_nonoverlapping(from.add(STEP), len - STEP);
            }
            to.add(len).write(separator);
        }
        self.len += len + 1;
        Some(())
    }
}

/// Appends the first `len` bytes of `block` with one store, where a `memcpy` would branch on the length.
#[inline(always)]
pub fn push_block(out: &mut Vec<u8>, block: &Block, len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(block);
    out.truncate(end);
}

/// The first `len` bytes of `block`, and then zeros.
#[inline(always)]
pub fn cut_block(block: &Block, len: usize) -> Block {
    static ONES_THEN_ZEROS: [Block; 2] = [[0xFF; BLOCK], [0; BLOCK]];
    let (mut cut, mask) = (*block, &ONES_THEN_ZEROS.as_flattened()[BLOCK - len..][..BLOCK]);
    for index in 0..BLOCK {
        cut[index] &= mask[index];
    }
    cut
}

/// A mask in which bit `i` is set where `block[i]` is not ASCII.
#[inline(always)]
fn high_bits(block: &Block) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2, and each load reads one half of `block`.
    unsafe {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
        let half = |at: usize| _mm_movemask_epi8(_mm_loadu_si128(block[at..].as_ptr().cast())) as u32;
        half(0) | (half(16) << 16)
    }
    #[cfg(not(target_arch = "x86_64"))]
    Portable.find(&block.map(|byte| byte & 0x80), 0x80)
}

/// Appends the first `len` bytes of `block` if they are all ASCII, and says whether they were.
#[inline(always)]
pub fn push_ascii(out: &mut String, block: &Block, len: usize) -> bool {
    if len > BLOCK || u64::from(high_bits(block)) & ((1 << len) - 1) != 0 {
        return false;
    }
    // SAFETY: the bytes that stay in the string are ASCII.
    push_block(unsafe { out.as_mut_vec() }, block, len);
    true
}

/// Makes a string of bytes, several times faster than `String::from_utf8`. Invalid bytes are handed back.
pub fn into_string(bytes: Vec<u8>) -> Result<String, Vec<u8>> {
    if simdutf8::basic::from_utf8(&bytes).is_err() {
        return Err(bytes);
    }
    // SAFETY: validated just above.
    Ok(unsafe { String::from_utf8_unchecked(bytes) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct Probe(Block, u8, u64);

    impl Kernel for Probe {
        type Output = (u32, u64, [u32; 8]);

        fn run<L: Lanes>(self, lanes: L) -> Self::Output {
            (
                lanes.find(&self.0, self.1),
                lanes.prefix_xor(self.2),
                lanes.widen(&self.2.to_le_bytes(), self.2 as u32),
            )
        }
    }

    proptest! {
        #![proptest_config(dtspump_seeded::seeded(512))]

        #[test]
        fn every_path_agrees_with_a_plain_loop(block: Block, pick in 0..BLOCK, bits: u64) {
            let byte = block[pick];
            let found = (0..BLOCK).map(|i| u32::from(block[i] == byte) << i).sum::<u32>();
            let parity = (0..64).map(|i| u64::from((bits << (63 - i)).count_ones() % 2) << i).sum::<u64>();
            let wide = bits.to_le_bytes().map(|byte| (bits as u32).wrapping_add(byte.into()));
            prop_assert_eq!(Probe(block, byte, bits).run(Portable), (found, parity, wide));
            prop_assert_eq!(dispatch(Probe(block, byte, bits)), (found, parity, wide));
        }

        #[test]
        fn only_ascii_is_pushed(len in 0..=BLOCK, high in 0..BLOCK) {
            let mut block = [b'a'; BLOCK];
            block[high] = 0xC3;
            let mut text = String::from("x");
            prop_assert_eq!(push_ascii(&mut text, &block, len), high >= len);
            prop_assert_eq!(text.len(), if high >= len { 1 + len } else { 1 });
        }
    }
}
