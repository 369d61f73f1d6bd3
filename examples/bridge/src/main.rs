//! The wrapper, with the agents that it knows.

fn main() -> std::process::ExitCode {
    loupe_runs_bridge::main(loupe_runs_bridge::agents::known)
}
