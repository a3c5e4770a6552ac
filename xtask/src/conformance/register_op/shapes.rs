//! The rules that stand for TensorFlow's shape functions, against those functions.

use super::Judge;
use crate::tools::{peer_script, root, run};
use anyhow::{Context, Result, ensure};
use opsmith_codegen::cpp;
use opsmith_model::rule::ShapeContext;
use opsmith_model::{AttrValue, DType, Fact, Groups, OpDef, Shape, Type};
use serde::Deserialize;
use std::{collections::BTreeMap, fs};

#[derive(Debug, Deserialize)]
struct Use {
    op: String,
    /// The operands of each input: a shape, and the elements of a constant.
    groups: Vec<Vec<(Shape, Option<Vec<i64>>)>>,
    attrs: BTreeMap<String, Setting>,
    /// The result's shape, or nothing if TensorFlow refuses the use.
    results: Vec<Shape>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Setting {
    Flag(bool),
    Shape(Shape),
}

/// On seeded operands, partly known ones too, both must give the same shape or both refuse.
pub fn check(judge: &Judge) -> Result<()> {
    let file = root().join("peers/register_op/shapes.cc");
    let cases = judge.folder.join("shapes.json");
    run(peer_script("shape_functions.py")?.arg(judge.library(&file)?).arg(&cases))?;
    let uses: Vec<Use> = serde_json::from_slice(&fs::read(cases)?)?;
    let ops = cpp::read(&file, &[], "tf")?;
    let mut same = 0;
    for case in &uses {
        let def = &ops.iter().find(|op| op.def.name == case.op).context("unknown op")?.def;
        match infer(def, case) {
            ours if ours.as_ref() == case.results.first() => same += 1,
            ours => println!("{case:?}: opsmith gives {ours:?}"),
        }
    }
    let (all, refused) = (uses.len(), uses.iter().filter(|it| it.results.is_empty()).count());
    println!("{} shape functions: {same} of {all} uses agree, {refused} as errors", ops.len());
    ensure!(all > 0 && same == all, "some shapes differ");
    Ok(())
}

fn infer(def: &OpDef, case: &Use) -> Option<Shape> {
    let fact = |(shape, ints): &(Shape, Option<Vec<i64>>)| Fact {
        ints: ints.as_ref().map(|ints| ints.iter().copied().map(Some).collect()),
        ..Type::Tensor(if ints.is_some() { DType::I32 } else { DType::F32 }, shape.clone()).into()
    };
    let value = |setting: &Setting| match setting {
        Setting::Flag(flag) => AttrValue::Bool(*flag),
        Setting::Shape(shape) => AttrValue::Shape(shape.clone().into()),
    };
    let attrs: Vec<_> = def.attrs.iter().map(|it| case.attrs.get(&it.name).map(value)).collect();
    let operands: Vec<_> = case.groups.iter().flatten().map(fact).collect();
    let (mut groups, mut result_groups) = (Groups::default(), Groups::default());
    case.groups.iter().for_each(|group| groups.push(group.len()));
    result_groups.push(1);
    let mut results = [fact(&(Shape::UNKNOWN, None))];
    let context = ShapeContext { def, attrs: &attrs, operands: &operands, groups: &groups };
    context.infer(None, &mut results, &result_groups).ok().map(|()| results[0].ty.shape().clone())
}
