//! A program that `features.rs` builds outside the workspace. It runs the package that it is given as text.

use dtspump::Job;
use dtspump::package::Package;

fn main() {
    let text = std::env::args().nth(1).expect("a package");
    let report = Job::new(&Package::from_toml(&text, "job.toml").unwrap()).compile_plugins(true).run();
    match report.failure() {
        Some(error) => println!("{error}"),
        None => println!("done"),
    }
}
