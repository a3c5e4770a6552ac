//! Installing and starting the programs that tasks need.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const TENSORFLOW: &str = "tensorflow-cpu==2.22.1";
const LLVM_PACKAGES: [&str; 4] = ["mlir-22-tools", "libmlir-22-dev", "llvm-22", "llvm-22-dev"];

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// The files of definitions in one of the repository's folders, in the order of their names.
pub fn definition_files(folder: &str) -> Result<Vec<PathBuf>> {
    Ok(opsmith_codegen::load::Sources::in_folder(&root().join(folder))?.files)
}

/// The folder of all that is built.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// An empty folder for one task's files, which stay there to be looked at.
pub fn scratch(name: &str) -> Result<PathBuf> {
    let folder = target().join("xtask").join(name);
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Runs a command to its end, with its output on ours.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a command to its end, and gives what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "{command:?} ended with {}\n{out}{err}", output.status);
    Ok(out.into())
}

/// A cargo command in the root of the repository.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo
}

/// How the `opsmith` command is built.
pub enum Profile {
    /// Quick to build, with overflow checks. Only the numeric routines are optimised.
    Debug,
    Release,
}

/// Builds the `opsmith` command with optimisation, and returns its path.
pub fn opsmith() -> Result<PathBuf> {
    opsmith_in(Profile::Release)
}

/// Builds the `opsmith` command, and returns its path.
pub fn opsmith_in(profile: Profile) -> Result<PathBuf> {
    let (name, folder) = match profile {
        Profile::Debug => ("dev", "debug"),
        Profile::Release => ("release", "release"),
    };
    run(cargo().args(["build", "--quiet", "--profile", name, "--package", "opsmith-cli"]))?;
    Ok(target().join(folder).join("opsmith"))
}

/// A command that runs one of the scripts in `peers/`, with TensorFlow installed.
pub fn peer_script(name: &str) -> Result<Command> {
    peer_script_with(name, &[])
}

/// Like [`peer_script`], with these packages of PyPI installed too.
pub fn peer_script_with(name: &str, packages: &[&str]) -> Result<Command> {
    let environment = target().join("judges/python");
    let python = environment.join("bin/python");
    if !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    for package in [TENSORFLOW].iter().chain(packages) {
        let stamp = environment.join(package);
        if !stamp.exists() {
            run(Command::new(&python).args(["-m", "pip", "install", "--quiet", package]))?;
            std::fs::write(stamp, "")?;
        }
    }
    let mut command = Command::new(python);
    command.arg(root().join("peers").join(name)).env("TF_CPP_MIN_LOG_LEVEL", "3");
    Ok(command)
}

/// The folder that holds LLVM 22's `bin` and `include`, installed from Debian's packages.
pub fn llvm() -> Result<&'static Path> {
    let prefix = Path::new("/usr/lib/llvm-22");
    let needed = ["bin/llvm-tblgen", "bin/mlir-tblgen", "include/mlir", "include/llvm"];
    if !needed.iter().all(|path| prefix.join(path).exists()) {
        let install = ["install", "--yes", "--no-install-recommends"];
        run(Command::new("apt-get").arg("update"))
            .and_then(|()| run(Command::new("apt-get").args(install).args(LLVM_PACKAGES)))
            .with_context(|| format!("install {} as root", LLVM_PACKAGES.join(" ")))?;
    }
    Ok(prefix)
}

/// One of LLVM's TableGen programs, set to read `file`.
pub fn tblgen(program: &str, file: &Path) -> Result<Command> {
    let mut command = Command::new(llvm()?.join("bin").join(program));
    command.arg(file).arg("-I").arg(llvm()?.join("include")).arg("-I").args(file.parent());
    Ok(command)
}

/// The `.td` files in a folder and below it, in order.
pub fn td_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(td_files(&path)?);
        } else if path.extension().is_some_and(|suffix| suffix == "td") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
