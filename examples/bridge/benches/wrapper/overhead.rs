//! What `run` costs its job, beside the same work without it.

use anyhow::Result;

use crate::Bench;

/// A kind of output, of which a job prints 1 GB.
struct Workload {
    name: &'static str,
    wrapper_options: &'static str,
    /// A command that prints it without end.
    source: &'static str,
}

const TEXT: &str = "yes 'Compiling a crate whose name is rather long v0.1.0 (/src/crates/it)'";

const WORKLOADS: [Workload; 4] = [
    Workload { name: "bytes without a line feed", wrapper_options: "", source: "cat /dev/zero" },
    Workload { name: "lines of text", wrapper_options: "", source: TEXT },
    Workload { name: "lines of text, from an agent", wrapper_options: "--agent codex", source: TEXT },
    Workload {
        name: "JSON lines of 4 KB, from an agent",
        wrapper_options: "--agent claude-code",
        source: r#"yes "$TOOL_RESULT""#,
    },
];

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let [bare, wrapped] = bench.race(101, ["exec env true", "exec $WRAPPER run -- true"])?.map(|seconds| seconds * 1e3);
    println!("{:<42} {:.1} ms more than {bare:.1} ms ({:.0} times)", "around `true`", wrapped - bare, wrapped / bare);

    for Workload { name, wrapper_options, source } in WORKLOADS {
        let job = format!("{source} | head -c 1000000000");
        // The job's last command notes the peak memory of its parent. The wrapped job runs last, so that is the
        // wrapper's.
        std::fs::write(bench.folder.path().join("job"), format!("{job}; grep VmHWM /proc/$PPID/status > peak"))?;
        let wrapped = format!("$WRAPPER run {wrapper_options} -- sh job | cat > /dev/null");
        let [cat, wrapped] = bench.race(5, ["sh job | cat | cat > /dev/null", &wrapped])?;
        let peak = bench.time("tr -dc 0-9 < peak")?.stdout.parse::<f64>()? / 1024.0;
        println!(
            "{:<42} {:.2} of `cat`'s {:.0} MB/s, in {peak:.1} MiB",
            format!("1 GB of {name}"),
            cat / wrapped,
            1e3 / cat
        );
    }
    Ok(())
}
