//! The server, with its allocator.

/// With mimalloc the server takes about a tenth more reports a second than with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    give_memory_back_promptly();
    loupe_runs_server::main()
}

/// By default the allocator keeps what was freed for seconds, and what another thread freed for longer. Large requests
/// would pile up in that time.
fn give_memory_back_promptly() {
    use mimalloc::{option_set, sys::*};
    option_set(mi_option_purge_delay, 10);
    option_set(mi_option_arena_purge_mult, 1);
    option_set(mi_option_generic_collect, 100);
    option_set(mi_option_page_reclaim_on_free, -1);
    // The size is in KiB. With a smaller one, a search spends its time on page faults.
    option_set(mi_option_arena_purge_immediate_size, 4096);
}
