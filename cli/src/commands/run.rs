//! `opsmith run`

use crate::message::tell;
use crate::output::{Output, write_file};
use crate::program::Dialects;
use crate::{Toolkit, progress};
use anyhow::{Result, ensure};
use opsmith::runtime::Profile;
use opsmith::{Cpu, Graph, Session, Tensor, Value, npy};
use serde_json::json;
use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};
use std::{collections::HashSet, num::NonZero, path::PathBuf};

/// Timed runs start after this long, or after as many untimed ones as there will be timed ones.
const WARM_UP: Duration = Duration::from_millis(200);

/// Runs a program
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsmith run model.pb --feed x=x.npy --fetch Identity -o out.npz\n  \
                        opsmith run saved_model/ --signature serve --feed image=x.npy\n  \
                        opsmith run model.pb --feed x=x.npy --repeat 100 --json --profile"
)]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt), a SavedModel folder or MLIR text (.mlir)
    program: PathBuf,
    /// Puts an array in the place of a tensor
    #[arg(long = "feed", value_name = "NAME=FILE.npy", value_parser = feed)]
    feeds: Vec<(String, PathBuf)>,
    /// A tensor to compute: `node`, `node:index` or a signature's key [default: the signature's
    /// outputs, or each tensor that no node reads]
    #[arg(long = "fetch", value_name = "NAME")]
    fetches: Vec<String>,
    /// Writes the fetched tensors to an archive instead of printing them
    #[arg(short, long, alias = "out", value_name = "FILE.npz")]
    output: Option<PathBuf>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,
    /// Warms up, runs this many times, and prints timings instead of tensors
    #[arg(long, value_name = "N")]
    repeat: Option<NonZero<usize>>,
    /// Ends a run that is still looping or waiting after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Prints the timings as JSON
    #[arg(long)]
    json: bool,
    /// Reports the time of each kind of op
    #[arg(long)]
    profile: bool,
    /// Runs each op on its own, with no fusion, to check the optimisations
    #[arg(long)]
    unoptimized: bool,
    #[command(flatten)]
    dialects: Dialects,
}

fn feed(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, file) = text.split_once('=').ok_or("expected NAME=FILE.npy")?;
    Ok((name.into(), file.into()))
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

struct Job {
    timeout: Option<Duration>,
    session: Session,
    feeds: Vec<(Value, Tensor)>,
    fetches: Vec<Value>,
}

impl Job {
    fn run(&self, profile: Option<&mut Profile>) -> opsmith::Result<Vec<Tensor>> {
        let run = self
            .feeds
            .iter()
            .fold(self.session.run(), |run, (value, tensor)| run.feed(*value, tensor));
        let run = self.timeout.into_iter().fold(run, |run, timeout| run.timeout(timeout));
        profile.into_iter().fold(run, |run, profile| run.profile(profile)).fetch_all(&self.fetches)
    }

    /// The seconds that each run took, from the least.
    fn time(&self, runs: usize, after_each: impl Fn()) -> opsmith::Result<Vec<f64>> {
        let start = Instant::now();
        (0..runs)
            .take_while(|_| start.elapsed() < WARM_UP)
            .try_for_each(|_| self.run(None).map(drop))?;
        let timed = |_| {
            let start = Instant::now();
            self.run(None).map(|_| start.elapsed().as_secs_f64())
        };
        let seconds = (0..runs).map(timed).inspect(|_| after_each());
        let mut seconds = seconds.collect::<opsmith::Result<Vec<_>>>()?;
        seconds.sort_by(f64::total_cmp);
        Ok(seconds)
    }
}

impl Args {
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        let output = Output(self.output);
        output.spare(self.feeds.iter().map(|(_, file)| file))?;
        let is_archive = output.suffix().is_none_or(|it| it == "npz");
        ensure!(is_archive, "tensors are written as an archive, whose name must end in .npz");
        let start = Instant::now();
        let graph = self.dialects.sparing(&output).read_nodes(toolkit, &self.program)?;
        graph.warnings().iter().for_each(|warning| tell(format_args!("warning: {warning}")));
        let mut names = if self.fetches.is_empty() { outputs(&graph)? } else { self.fetches };
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        let feeds =
            self.feeds.iter().map(|(name, file)| Ok((graph.input(name)?, npy::read(file)?)));
        let feeds = feeds.collect::<Result<_>>()?;
        let fetches = names.iter().map(|name| graph.output(name)).collect::<Result<_, _>>()?;
        let cpu = Cpu::new(self.threads.map_or(0, |threads| threads.get().into()));
        let runtime = toolkit.runtime(cpu.clone())?;
        let runtime = if self.unoptimized { runtime.unoptimized() } else { runtime };
        let job = Job { session: runtime.session(graph), feeds, fetches, timeout: self.timeout };
        let tensors = progress::during("running", || job.run(None))?;
        let load_seconds = start.elapsed().as_secs_f64();

        let runs = self.repeat.map_or(1, NonZero::get);
        let is_timed = self.repeat.is_some() || self.json;
        if is_timed {
            let seconds = progress::counting("timing", runs, |bar| job.time(runs, || bar.inc(1)))?;
            let (median, least, simd) = (seconds[runs / 2], seconds[0], cpu.level().name());
            if self.json {
                let timings = json!({
                    "median_seconds": median, "min_seconds": least, "load_seconds": load_seconds,
                    "simd": simd, "threads": cpu.threads(),
                });
                writeln!(out, "{timings}")?;
            } else {
                let [median, least, load] =
                    [median, least, load_seconds].map(Duration::from_secs_f64);
                writeln!(
                    out,
                    "median {median:.1?}, least {least:.1?}, load {load:.1?}, with {simd}"
                )?;
            }
        }
        if self.profile {
            let mut profile = Profile::default();
            progress::counting("profiling", runs, |bar| {
                (0..runs).try_for_each(|_| job.run(Some(&mut profile)).map(|_| bar.inc(1)))
            })?;
            tell(profile);
        }

        let mut named = names.iter().map(String::as_str).zip(&tensors);
        if let Output(Some(path)) = &output {
            write_file(path, |file| {
                npy::write_npz(BufWriter::new(file), named).map_err(io::Error::other)
            })?;
        } else if !is_timed {
            named.try_for_each(|(name, it)| {
                writeln!(out, "{name}: {}{:?}\n{it:#}", it.dtype(), it.shape())
            })?;
        }
        Ok(())
    }
}

/// The signature's outputs, or else the results of the ops that no other op reads or waits for.
fn outputs(graph: &Graph) -> Result<Vec<String>> {
    if graph.output_keys().next().is_some() {
        return Ok(graph.output_keys().map(Into::into).collect());
    }
    let mut read = HashSet::new();
    for op in graph.top_level() {
        read.extend(op.controls().iter().copied());
        read.extend(op.operands().iter().filter_map(|&it| Some(graph.producer(it).ok()?.id())));
    }
    // Freezing leaves placeholders behind that nothing reads, and that nobody would feed.
    let last =
        graph.top_level().filter(|op| !read.contains(&op.id()) && op.op_name() != "Placeholder");
    let last = last.flat_map(|op| op.results());
    let names = last.map(|value| graph.value_name(value)).collect::<Result<Vec<_>, _>>()?;
    ensure!(
        !names.is_empty(),
        "the program has no tensor that nothing reads; name one with --fetch"
    );
    Ok(names)
}
