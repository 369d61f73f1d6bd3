//! What `run` costs its job, beside the same work without it.

use anyhow::Result;

use crate::Bench;

/// Each is the source of 1 GB, with the wrapper's options for it.
const OUTPUTS: [(&str, &str, &str); 4] = [
    ("bytes without a line feed", "", "cat /dev/zero"),
    ("lines of text", "", "yes 'Compiling a crate whose name is rather long v0.1.0 (/src/crates/it)'"),
    (
        "lines of text, from an agent",
        "--agent codex",
        "yes 'Compiling a crate whose name is rather long v0.1.0 (/src/crates/it)'",
    ),
    ("JSON lines of 4 KB, from an agent", "--agent claude-code", r#"yes "$TOOL_RESULT""#),
];

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let [bare, wrapped] = bench.race(101, ["exec env true", "exec $WRAPPER run -- true"])?.map(|seconds| seconds * 1e3);
    println!("{:<42} {:.1} ms more than {bare:.1} ms ({:.0} times)", "around `true`", wrapped - bare, wrapped / bare);

    for (what, options, source) in OUTPUTS {
        let job = format!("{source} | head -c 1000000000");
        std::fs::write(bench.folder.path().join("job"), format!("{job}; grep VmHWM /proc/$PPID/status > peak"))?;
        let wrapped = format!("$WRAPPER run {options} -- sh job | cat > /dev/null");
        let [cat, wrapped] = bench.race(5, ["sh job | cat | cat > /dev/null", &wrapped])?;
        let peak = bench.time("tr -dc 0-9 < peak")?.1.parse::<f64>()? / 1024.0;
        println!(
            "{:<42} {:.2} of `cat`'s {:.0} MB/s, in {peak:.1} MiB",
            format!("1 GB of {what}"),
            cat / wrapped,
            1e3 / cat
        );
    }
    Ok(())
}
