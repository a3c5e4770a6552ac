//! A new user's first steps, in an empty folder outside the repository.
//!
//! With `OPSMITH_KEEP` set, the folder stays to be looked at.

use crate::tools::{output, root, run};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, time::Instant};
use tempfile::TempDir;

const MAX_REBUILD_SECONDS: f64 = 3.0;

/// Installs from a git URL, starts a crate, and edits it.
pub fn from_git() -> Result<()> {
    let place = Place::new()?;
    let url = place.publish_repository()?;
    place.start("git", &["--git", &url], "installing")?;
    let rebuild = place.rebuild("git/my_ops")?;
    place.only_builders(&url)?;
    ensure!(rebuild < MAX_REBUILD_SECONDS, "a rebuild takes {rebuild:.1} s");
    Ok(())
}

/// Installs from the crates as `cargo package` makes them, and starts a crate.
pub fn from_packages() -> Result<()> {
    let place = Place::new()?;
    place.publish_repository()?;
    place.publish_packages()?;
    place.start("packages", &[], "target")
}

struct Place(TempDir);

impl Place {
    fn new() -> Result<Self> {
        let keeps = env::var_os("OPSMITH_KEEP").is_some();
        let folder =
            tempfile::Builder::new().prefix("opsmith-").disable_cleanup(keeps).tempdir()?;
        println!("working in {}", folder.path().display());
        Ok(Self(folder))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: impl AsRef<Path>, folder: &str, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path(folder)).args(arguments.split(' '));
        command
    }

    /// The crates share one target folder.
    fn cargo(&self, folder: &str, arguments: &str) -> Command {
        let mut cargo = self.command(env!("CARGO"), folder, arguments);
        cargo.env("CARGO_TARGET_DIR", self.path("target"));
        cargo
    }

    /// Commits the working tree as it is to a repository of its own, and gives its URL.
    fn publish_repository(&self) -> Result<String> {
        let listing = "ls-files --cached --others --exclude-standard";
        let files = output(Command::new("git").current_dir(root()).args(listing.split(' ')))?;
        for file in files.lines().filter(|file| root().join(file).exists()) {
            write(&self.path("repository").join(file), fs::read(root().join(file))?)?;
        }
        let commit = "-c user.name=xtask -c user.email=xtask@localhost commit --quiet -m Snapshot";
        for arguments in ["init --quiet", "add --all", commit] {
            run(&mut self.command("git", "repository", arguments))?;
        }
        Ok(format!("file://{}", self.path("repository").display()))
    }

    /// Has the packaged crates, with all that they need, stand in for the registry in `packages/`.
    fn publish_packages(&self) -> Result<()> {
        let vendor = "vendor --quiet --locked --respect-source-config ../registry";
        run(self.cargo("repository", vendor).stdout(Stdio::null()))?;
        let manifest =
            output(&mut self.cargo("repository", "metadata --no-deps --format-version 1"))?;
        let manifest: serde_json::Value = serde_json::from_str(&manifest)?;
        let packages = manifest["packages"].as_array().context("cargo lists no packages")?;
        let published = packages.iter().filter(|package| package["publish"].is_null());
        let names = published.filter_map(|package| package["name"].as_str());
        let mut package = self.cargo("repository", "package --quiet --locked --no-verify");
        run(package.args(names.flat_map(|name| ["--package", name])))?;

        for entry in fs::read_dir(self.path("target/package"))? {
            let file = entry?.path();
            let Some(name) = file.file_name().and_then(|it| it.to_str()?.strip_suffix(".crate"))
            else {
                continue;
            };
            run(self.command("tar", "registry", "--extract --file").arg(&file))?;
            let (folder, sum) =
                (self.path("registry").join(name), output(Command::new("sha256sum").arg(&file))?);
            let checksum = serde_json::json!({"files": {}, "package": sum.split(' ').next()});
            write(&folder.join(".cargo-checksum.json"), checksum.to_string())?;
            let is_licensed =
                ["LICENSE-MIT", "LICENSE-APACHE"].iter().all(|it| folder.join(it).is_file());
            ensure!(is_licensed, "{name} lacks a licence");
            println!("{name}: {} KiB", file.metadata()?.len() / 1024);
        }
        let registry = self.path("registry");
        let sources = format!(
            "source.crates-io.replace-with = 'packed'
             source.packed.directory = {registry:?}
             # The new crate can then reuse what installing has built.
             profile.dev.package.opsmith-cpu.opt-level = 0"
        );
        write(&self.path("packages/.cargo/config.toml"), sources)
    }

    /// Installs the command, makes a crate with it, and runs the crate's tests. Unless `target` is
    /// the crates' own folder, their first build is a cold one.
    fn start(&self, folder: &str, origin: &[&str], target: &str) -> Result<()> {
        let config = self.path(folder).join(".cargo/config.toml");
        fs::create_dir_all(self.path(folder))?;
        let mut install =
            self.cargo(folder, "install --quiet --locked --debug --root . opsmith-cli");
        install.env("CARGO_TARGET_DIR", self.path(target)).env("CARGO_PROFILE_DEV_DEBUG", "false");
        if config.exists() {
            // `install` does not look for one in the working folder.
            install.arg("--config").arg(config);
        }
        timed("installing", || run(install.args(origin)))?;
        let opsmith = self.path(folder).join("bin/opsmith");
        run(self.command(opsmith, folder, "new my_ops").args(origin))?;

        let folder = &format!("{folder}/my_ops");
        run(&mut self.cargo(folder, "fetch --quiet"))?;
        timed(&format!("{folder}: the first build"), || {
            run(&mut self.cargo(folder, "test --quiet --no-run"))
        })?;
        timed(&format!("{folder}: its tests"), || {
            output(&mut self.cargo(folder, "test --quiet")).map(drop)
        })?;
        Ok(())
    }

    /// The seconds from an edit of one op until the tests are built: the best of three edits.
    fn rebuild(&self, folder: &str) -> Result<f64> {
        let file = self.path(folder).join("ops/my_ops.op");
        let (text, mut best) = (fs::read_to_string(&file)?, f64::INFINITY);
        ensure!(text.contains("beta * g"), "the new crate has no such body");
        for factor in 2..5 {
            write(&file, text.replace("beta * g", &format!("{factor} * beta * g")))?;
            best = best.min(timed("a rebuild after editing one op", || {
                output(&mut self.cargo(folder, "xtask gen"))?;
                run(&mut self.cargo(folder, "test --quiet --no-run"))
            })?);
        }
        Ok(best)
    }

    /// The example of a dialect compiles no runtime, and its build script runs only when it must.
    fn only_builders(&self, url: &str) -> Result<()> {
        let manifest = format!(
            r#"package = {{ name = "own-dialect", edition = "2024" }}
               dependencies.opsmith = {{ git = {url:?}, default-features = false }}
               build-dependencies.opsmith-codegen.git = {url:?}"#
        );
        run(&mut self.command("cp", "", "-R repository/examples/own_dialect builders"))?;
        write(&self.path("builders/Cargo.toml"), manifest)?;
        let crates = output(&mut self.cargo("builders", "tree --prefix none"))?;
        let is_built = |name| crates.lines().any(|line| line.starts_with(name));
        ensure!(is_built("opsmith-ir "), "cargo lists no opsmith-ir");
        ensure!(!is_built("opsmith-runtime ") && !is_built("opsmith-cpu "), "the runtime is built");

        run(&mut self.cargo("builders", "check --quiet"))?;
        for (file, is_source) in
            [("src/main.rs", false), ("ops/tank.td", true), ("ops/dialect.td", true)]
        {
            let file = self.path("builders").join(file);
            write(&file, fs::read_to_string(&file)? + "// An edit.\n")?;
            let log = self.cargo("builders", "check --verbose").output()?;
            let has_rerun = String::from_utf8_lossy(&log.stderr).contains("build-script-build`");
            ensure!(
                log.status.success() && has_rerun == is_source,
                "after editing {file:?}: {log:?}"
            );
        }
        println!(
            "a crate of builders compiles no runtime, and generates only when a source changes"
        );
        Ok(())
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    Ok(opsmith_codegen::write_atomically(path, contents.as_ref())?)
}

/// Prints how long the commands of `work` take, and gives the seconds on the clock.
fn timed(what: &str, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let (start, before) = (Instant::now(), cpu_seconds_of_children()?);
    work()?;
    let (seconds, cpu) = (start.elapsed().as_secs_f64(), cpu_seconds_of_children()? - before);
    println!("{what}: {seconds:.1} s, {cpu:.1} s of CPU");
    Ok(seconds)
}

/// `cutime` and `cstime` of proc_pid_stat(5), which counts hundredths of a second.
fn cpu_seconds_of_children() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    stat.split(' ').skip(15).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}
