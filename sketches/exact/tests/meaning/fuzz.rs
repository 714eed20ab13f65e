//! A mangled query gets an error or an answer, and never a panic.

use std::panic::catch_unwind;
use std::time::Duration;

use flowgauge_lang::compile;
use flowgauge_packets::{Batch, Field};
use flowgauge_testkit::{fuzz_rounds, mutants, repo};

fn check_and_run(text: &str) {
    let program = match compile(text) {
        Ok(program) => program,
        Err(errors) => return assert!(errors.to_string().contains("query.fq")),
    };
    let window = |second: u64| {
        let mut batch = Batch::new(&program.fields(), Duration::from_secs(second));
        for bits in [0, u128::MAX, 0x5555_5555_5555_5555] {
            let value = |&field: &Field| (field, bits & (u128::MAX >> (128 - field.bits())));
            batch.push_values(&Field::ALL.iter().map(value).collect::<Vec<_>>());
        }
        batch
    };
    crate::rows(&program, [0, 1].map(window));
}

#[test]
fn mangled_files_never_panic() {
    let library = repo("queries").read_dir().unwrap().map(|file| file.unwrap().path());
    for path in library.chain([repo("lang/tests/language/release-0.1.fq")]) {
        for mutant in mutants(&std::fs::read(path).unwrap()).take(fuzz_rounds(40)) {
            let text = String::from_utf8_lossy(&mutant);
            assert!(catch_unwind(|| check_and_run(&text)).is_ok(), "panicked on:\n{text}");
        }
    }
}
