#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| reckond_fuzz::capture(bytes));
