#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| loupe_runs_fuzz::agent_lines("opencode", input));
