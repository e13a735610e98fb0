//! The settings that the host's property tests share.

use proptest::test_runner::{Config, RngSeed};

/// The settings of a property test that tries the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2000), failure_persistence: None, ..Config::default() }
}
