//! `REGISTER_OP`, against TensorFlow's own parser and a C++ compiler.

mod sample;
mod shapes;

use crate::tools::{output, peer_script, root, run, scratch};
use anyhow::{Result, ensure};
use opsmith_codegen::{Form, convert::convert, cpp, oplist};
use opsmith_model::{AttrValue, OpDef};
use opsmith_proto::{self as proto, OpList};
use opsmith_syntax::spec::{self, Argument, Call};
use sample::{Chain, Sampler};
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

/// How many chains are sampled. Each has one spec, or a few.
const CHAINS: usize = 20_000;

/// How many of the accepted ones are written as C++ and compiled.
const PRINTED: usize = 500;

pub fn check() -> Result<()> {
    let judge = Judge::build(scratch("register-op")?)?;
    let accepted = specs(&judge)?;
    agree_on_file(&judge, &root().join("peers/register_op/styles.cc"))?;
    let printed = judge.folder.join("printed.cc");
    fs::write(&printed, convert(&accepted[..PRINTED], Form::RegisterOp)?.bytes)?;
    agree_on_file(&judge, &printed)?;
    shapes::check(&judge)
}

/// Seeded chains must be refused by both, or mean the same to both. Returns the accepted ops.
fn specs(judge: &Judge) -> Result<Vec<OpDef>> {
    let mut sampler = Sampler::new(1);
    let chains: Vec<_> = (0..CHAINS).map(|number| sampler.chain(number)).collect();
    let file = judge.folder.join("chains");
    let calls =
        chains.iter().flat_map(|it| [("Op", it.name.clone())].into_iter().chain(it.calls.clone()));
    fs::write(
        &file,
        calls.map(|(method, text)| format!("{method}\0{text}\0")).collect::<String>(),
    )?;
    let verdicts = judge.ask("chains", &file)?;
    ensure!(verdicts.len() == CHAINS, "TensorFlow judged {} chains", verdicts.len());

    let (mut accepted, mut refused, mut different) = (Vec::new(), 0, 0);
    for (chain, theirs) in chains.iter().zip(&verdicts) {
        match interpret(chain) {
            Err(_) if theirs.name.is_empty() => refused += 1,
            Ok(ours) if same(&ours, theirs) => accepted.push(ours),
            ours => {
                different += 1;
                if different <= 20 {
                    let ours = ours.map_or_else(|error| error, |def| spec::print(&def));
                    println!(
                        "{chain:?}\nTensorFlow: {}\n   opsmith: {ours}",
                        proto::to_line(theirs)
                    );
                }
            }
        }
    }
    let agreed = accepted.len();
    println!("{CHAINS} chains: {agreed} read alike, {refused} refused by both, {different} differ");
    ensure!(different == 0, "{different} chains differ");
    Ok(accepted)
}

fn interpret(chain: &Chain) -> Result<OpDef, String> {
    let call = |(method, text): &(&str, String)| Call {
        method: (*method).into(),
        args: vec![Argument::Text(text.clone())],
    };
    let calls: Vec<_> = chain.calls.iter().map(call).collect();
    let def = spec::interpret("tf", &chain.name, &calls).map_err(|it| it[0].message.clone())?.def;
    def.check().pop().map_or(Ok(def), |fault| Err(fault.message))
}

/// Whether TensorFlow registered this signature and prose.
fn same(ours: &OpDef, theirs: &proto::OpDef) -> bool {
    let (mut ours, mut theirs) = (ours.clone(), theirs.clone());
    // TensorFlow registers some defaults that describe no value, and those are kept as text.
    for (our, their) in ours.attrs.iter_mut().zip(&mut theirs.attr) {
        let is_text = matches!(our.default, Some(AttrValue::Foreign(_)));
        if is_text && their.default_value.as_ref().is_some_and(|it| !is_value(it)) {
            (our.default, their.default_value) = (None, None);
        }
    }
    (ours.shape_fn, ours.conditions) = (None, Vec::new());
    ours.inputs.iter_mut().chain(&mut ours.outputs).for_each(|arg| arg.shape = None);
    oplist::from_message(&theirs, "tf").is_ok_and(|theirs| theirs == ours)
}

/// Whether a default is more than a well-formed message. No tensor holds references.
fn is_value(default: &proto::AttrValue) -> bool {
    AttrValue::try_from(default).is_ok() && !proto::to_line(default).contains("_REF")
}

/// Reading a file must give what compiling and loading it does, with TensorFlow's headers or not.
fn agree_on_file(judge: &Judge, file: &Path) -> Result<()> {
    let name = file.file_name().unwrap_or_default();
    let theirs = judge.ask("library", &judge.library(file)?)?;
    let their_headers = judge.flags.iter().filter_map(|flag| flag.strip_prefix("-I"));
    let headers: Vec<_> =
        [own_headers()].into_iter().chain(their_headers.map(Into::into)).collect();
    for (include_dirs, which) in [(&headers[..1], "without"), (&headers[..], "with")] {
        let ours = cpp::read(file, include_dirs, "tf")?;
        let wrong = ours.iter().zip(&theirs).filter(|(ours, theirs)| !same(&ours.def, theirs));
        let wrong: Vec<_> = wrong.map(|(ours, _)| &ours.def.name).collect();
        let (right, all) = (ours.len() - wrong.len(), theirs.len());
        println!(
            "{}, {which} TensorFlow's headers: {right} of {all} ops are the same",
            name.display()
        );
        ensure!(ours.len() == all && wrong.is_empty(), "these differ: {wrong:?}");
    }
    Ok(())
}

fn own_headers() -> PathBuf {
    root().join("peers/register_op/include")
}

/// `peers/register_op.cc`, built against the installed TensorFlow.
struct Judge {
    folder: PathBuf,
    flags: Vec<String>,
}

impl Judge {
    fn build(folder: PathBuf) -> Result<Self> {
        let flags = output(&mut peer_script("compiler_flags.py")?)?;
        let flags = flags.lines().map(String::from).collect();
        let judge = Self { folder, flags };
        run(&mut judge.compiler(&root().join("peers/register_op.cc"), &judge.folder.join("judge")))?;
        Ok(judge)
    }

    fn compiler(&self, source: &Path, output: &Path) -> Command {
        let mut compiler = Command::new("c++");
        compiler.arg("-w").arg(source).arg("-o").arg(output).args(&self.flags);
        compiler
    }

    /// Builds a file of registrations into a shared library.
    fn library(&self, source: &Path) -> Result<PathBuf> {
        let library = self.folder.join("library.so");
        run(self.compiler(source, &library).args(["-shared", "-fPIC", "-I"]).arg(own_headers()))?;
        Ok(library)
    }

    fn ask(&self, question: &str, file: &Path) -> Result<Vec<proto::OpDef>> {
        let answer = self.folder.join("answer.pb");
        run(Command::new(self.folder.join("judge")).arg(question).arg(file).arg(&answer))?;
        Ok(proto::decode::<OpList>(fs::read(answer)?.into())?.op)
    }
}
