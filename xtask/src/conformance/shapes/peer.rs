//! TensorFlow, asked about one use at a time.

use crate::tools::peer_script;
use anyhow::{Context, Result};
use opsmith_cases::Case;
use opsmith_model::{ArgType, Arity, AttrValue, Fact, OpDef, Shape};
use opsmith_proto as proto;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Stdio};

/// What TensorFlow says of one result.
#[derive(Deserialize)]
pub struct Answer {
    pub shape: Shape,
    ints: Option<Vec<i64>>,
}

impl Answer {
    /// Whether a computed result is as `fact` says.
    pub fn bears_out(&self, fact: &Fact) -> bool {
        let ints = Shape(self.ints.as_ref().map(|it| it.iter().copied().map(Some).collect()));
        self.shape.merge(fact.ty.shape()).and(ints.merge(&Shape(fact.ints.clone()))).is_some()
    }
}

/// It ends when it is dropped, as its input closes.
pub struct Peer {
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Peer {
    /// Starts TensorFlow in `folder`, where its log goes too.
    pub fn start(folder: &Path) -> Result<Self> {
        let mut script = peer_script("shapes.py")?;
        script.current_dir(folder).stderr(std::fs::File::create(folder.join("tensorflow.log"))?);
        // oneDNN's kernels give wrong shapes for empty images.
        script.env("TF_ENABLE_ONEDNN_OPTS", "0");
        let child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (questions, answers) = child.stdin.zip(child.stdout).context("there are no pipes")?;
        Ok(Self { questions, answers: BufReader::new(answers) })
    }

    /// The results as inference knows them; `None` if it refuses the use.
    pub fn infer(&mut self, def: &OpDef, case: &Case) -> Result<Option<Vec<Answer>>> {
        self.ask(def, case, false)
    }

    /// The results of the kernel; `None` if it fails, or there is none.
    pub fn run(&mut self, def: &OpDef, case: &Case) -> Result<Option<Vec<Answer>>> {
        self.ask(def, case, true)
    }

    fn ask(&mut self, def: &OpDef, case: &Case, run: bool) -> Result<Option<Vec<Answer>>> {
        let mut attrs = Map::new();
        for (name, value) in case.attrs.iter() {
            attrs.insert(name.into(), proto::to_line(&proto::AttrValue::try_from(value)?).into());
        }
        let groups = def.inputs.iter().zip(case.groups.ranges());
        let operands: Vec<_> = groups
            .flat_map(|(arg, range)| case.operands[range].iter().map(|it| operand(it, arg.is_ref)))
            .collect();
        let results = result_count(def, case);
        let question = json!({
            "op": def.name, "attrs": attrs, "operands": operands, "results": results, "run": run,
        });
        self.questions.write_all(format!("{question}\n").as_bytes())?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        serde_json::from_str(&line).with_context(|| format!("no answer to {question}"))
    }
}

fn operand(fact: &Fact, is_ref: bool) -> Value {
    let ints = fact.ints.as_deref().map(|ints| json!(ints));
    json!({
        "dtype": fact.ty.dtype().map(|dtype| dtype as i32),
        "shape": fact.ty.shape(),
        "elements": ints.or(fact.real.map(|real| json!([real.0]))),
        "is_ref": is_ref,
    })
}

fn result_count(def: &OpDef, case: &Case) -> i64 {
    let size = |name: &str| match case.attrs.get(name) {
        Some(AttrValue::Int(count)) => *count,
        Some(AttrValue::List(dtypes)) => dtypes.len() as i64,
        _ => 0,
    };
    let sizes = def.outputs.iter().map(|output| match (&output.ty, &output.arity) {
        (ArgType::List(name), _) | (_, Arity::Counted(name)) => size(name),
        _ => 1,
    });
    sizes.sum()
}
