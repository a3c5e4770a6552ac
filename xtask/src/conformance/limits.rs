//! Past each limit, a refusal with its place and cause comes soon, and in little memory.

#[path = "../../../cli/tests/it/limits/cases.rs"]
mod cases;

use crate::tools::{cargo, opsmith, run, scratch};
use anyhow::{Result, ensure};
use cases::{BESIDE, Case, array, case, constant, lines, mlir_laughs, tensor, yaml_laughs};
use std::io::{self, Cursor, Read, Write};
use std::{fs, path::Path, process::Command, time::Instant};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

const MOST_SECONDS: f64 = 2.0;

/// 2 GB of address space, a stack of 2 MiB, and an end to a hang.
const CAPS: [&str; 3] = ["--as=2000000000", "--stack=2097152", "--cpu=20"];

pub fn check() -> Result<()> {
    let (opsmith, folder) = (opsmith()?, scratch("limits")?);
    // No command reads archives.
    run(cargo().args(["build", "--quiet", "--release", "--example", "list_arrays"]).args([
        "--package",
        "opsmith-cli",
        "--package",
        "opsmith-runtime",
    ]))?;
    let list_arrays = opsmith.with_file_name("examples").join("list_arrays");
    BESIDE.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;

    let mut results = Vec::new();
    for case in cases::quick().chain(slow()) {
        fs::write(folder.join(case.file), &case.content)?;
        results.push(refusal(&opsmith, &case, &folder)?);
    }
    for (file, size, cause) in [("huge.td", 65 << 20, "64 MiB"), ("huge.pb", 9 << 30, "8 GiB")] {
        fs::File::create(folder.join(file))?.set_len(size)?;
        results.push(refusal(&opsmith, &case(file, "", cause), &folder)?);
        fs::remove_file(folder.join(file))?;
    }
    for case in archives()? {
        fs::write(folder.join(case.file), &case.content)?;
        results.push(refusal(&list_arrays, &Case { command: case.file.into(), ..case }, &folder)?);
    }
    let faults = results.iter().filter(|it| it.is_none_or(|it| it > MOST_SECONDS)).count();
    let slowest = results.iter().flatten().copied().fold(0., f64::max);
    println!("{} cases: {faults} fall short; the slowest takes {slowest:.2} s", results.len());
    ensure!(faults == 0, "each must be refused within {MOST_SECONDS} s");
    Ok(())
}

/// The seconds that it takes to refuse a case; `None` if anything else happens.
fn refusal(program: &Path, case: &Case, folder: &Path) -> Result<Option<f64>> {
    let Case { file, command, cause, .. } = case;
    let mut capped = Command::new("prlimit");
    capped.args(CAPS).arg(program).args(command.split(' ')).current_dir(folder);
    let start = Instant::now();
    let output = capped.output()?;
    let (seconds, error) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    println!("{file:20} {seconds:5.2} s  {:.110}", error.lines().next().unwrap_or_default());
    let is_refused = output.status.code() == Some(1) && case.is_explained_by(&error);
    if !is_refused {
        println!("    expected a place and `{cause}`; {}", output.status);
    }
    Ok(is_refused.then_some(seconds))
}

/// The cases that are large, or that run until a budget is spent.
fn slow() -> Vec<Case> {
    // A long file earns a larger budget, which it must not be able to spend in one place.
    let padded = |comment: &str, text: &str| format!("{comment}{}\n{text}", " ".repeat(8 << 20));
    let loops = "foreach i = 0...100000 in foreach j = 0...100000 in def A#i#_#j;";
    let multiclasses = lines(40, "multiclass M$1 { defm a : M$0; defm b : M$0; }");
    let predicates = |doublings: usize, ops: usize| {
        format!(
            r#"include "mlir/IR/OpBase.td" def P0 : CPred<"holds($_self)">; {}
            def D : Dialect {{ let name = "d"; }} def T : Type<P{doublings}>;
            foreach i = 1...{ops} in def A#i : Op<D, "a" # i> {{ let arguments = (ins T:$x); }}"#,
            lines(doublings, "def P$1 : And<[P$0, P$0]>;")
        )
    };
    let strings =
        r#"const string a0 = "x";"#.to_owned() + &lines(60, "const string a$1 = a$0 + a$0;");
    let sizes = constant("sizes", &tensor("INT32", &[2], "int_val: 40000"));
    let fill = sizes + &constant("c", &tensor("FLOAT", &[], "float_val: 1"));
    let fill = fill + r#"node { name: "y" op: "Fill" input: "sizes" input: "c" }"#;
    let recursive = r#"node { name: "y" op: "f" } library { function {
        signature { name: "f" output_arg { name: "r" type: DT_FLOAT } }
        node_def { name: "again" op: "f" } ret { key: "r" value: "again:r:0" } } }"#;
    vec![
        case("tokens.cc", ";".repeat(9 << 20), "limit of 8388608 tokens"),
        case("constants.cc", strings, "limit of 524288 tokens"),
        case("loops.td", loops, "limit of 4000000 steps"),
        case("padded.td", padded("//", loops), "limit of 16000000 steps"),
        case(
            "doubling.td",
            format!("multiclass M0 {{ def a; }} {multiclasses} defm x : M40;"),
            "limit of 4000000 steps",
        ),
        case("predicates.td", predicates(60, 1), "limit of 100 levels or 32 MiB"),
        case("copies.td", predicates(14, 5000), "limit of 512 MiB"),
        case("padded.yaml", padded("#", &yaml_laughs()), "aliases expand past the limit"),
        case("padded.mlir", padded("//", &mlir_laughs()), "limit of 16 MiB"),
        case("memory.run.pbtxt", fill, "out of memory"),
        case("recursive.run.pbtxt", recursive, "limit of 128"),
    ]
}

fn archives() -> Result<[Case; 2]> {
    let archive = |item, len: u64, entries: usize| -> Result<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated);
        archive.start_file("0.npy", options)?;
        archive.write_all(&array(item, &format!("({len},)")))?;
        io::copy(&mut io::repeat(0).take(len), &mut archive)?;
        (1..entries).try_for_each(|at| archive.deep_copy_file("0.npy", &format!("{at}.npy")))?;
        Ok(archive.finish()?.into_inner())
    };
    Ok([
        case("bomb.npz", archive("|u1", 32 << 20, 1000)?, "limit of 1 GiB"),
        case("strings.npz", archive("|S1", 64 << 20, 1)?, "limit of 1 GiB"),
    ])
}
