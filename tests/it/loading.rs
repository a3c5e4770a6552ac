//! SavedModels, and control flow that is spelled with `Switch` and `Merge`.
//!
//! `peers/loading.py` made the files, and the results here are those that TensorFlow 2.22.1 gave.

use crate::{fixture, refusal};
use insta::assert_snapshot;
use opsmith::ir::{AttrValue, BString};
use opsmith::{DType, Dyn, Graph, Registry, Result, Runtime, SavedModel, Tensor, tf};
use opsmith_proto::attr_value::Value;
use opsmith_proto::{GraphDef, NodeDef, parse_text};
use std::{fs, path::Path};

fn registry() -> Registry {
    Registry::of(&[&tf::DIALECT, &tf::CATALOGUE]).unwrap()
}

fn count(graph: &Graph, op: &str) -> usize {
    graph.ops().filter(|it| it.op_name().ends_with(op)).count()
}

fn initial_values(graph: &Graph) -> Vec<Tensor> {
    let values = graph.ops().filter_map(|op| match op.stored_attrs().get("_initial_value")? {
        AttrValue::Tensor(value) => Some(Tensor::clone(value)),
        _ => None,
    });
    values.collect()
}

#[test]
fn a_signature_has_only_the_nodes_and_variables_that_it_needs() -> Result<()> {
    let model = SavedModel::open(fixture("saved/signatures"))?;
    assert!(model.signatures().eq(["count", "others", "serving_default"]));
    let graph = model.load("serving_default", &registry())?;
    graph.verify()?;
    assert!(graph.input_keys().eq(["x"]) && graph.output_keys().eq(["NoOp", "odd key", "x"]));
    assert_ne!(graph.input::<f32>("x")?.id(), graph.output::<f32>("x")?.id());
    assert_eq!(initial_values(&graph), [Tensor::from([3f32, 4.]).into_dyn()]);
    assert_eq!(count(&graph, "RestoreV2") + count(&graph, "SaveV2"), 0);
    assert_snapshot!(refusal(graph.output::<Dyn>("y")), @"there is no `y`; the outputs are NoOp, odd key, x");
    let model = SavedModel::open(fixture("saved/signatures"))?;
    assert!(refusal(model.load("other", &registry())).ends_with("did you mean `others`?"));
    Ok(())
}

#[test]
fn a_variable_is_put_together_from_its_shards_and_survives_writing() -> Result<()> {
    let graph = Graph::read(fixture("saved/shards"), &registry())?;
    let table = [Tensor::from_fn([100, 3, 2], |at| at as f32)?.into_dyn()];
    assert_eq!(initial_values(&graph), table);
    let written = graph.to_graph_def()?;
    assert!(written.node.iter().any(|node| node.op == "AssignVariableOp"));
    let read = Graph::from_graph_def(written, &registry())?;
    assert_eq!((initial_values(&read), count(&read, "AssignVariableOp")), (table.into(), 0));
    Ok(())
}

#[test]
fn a_variable_of_open_shape_gets_its_value_through_a_handle_of_its_own() -> Result<()> {
    let (mut graph, value) = (Graph::new(), Tensor::from([1f32]).into_dyn());
    tf::var_handle_op(DType::F32, [-1]).shared_name("v").build(&mut graph.named("v"))?;
    graph.attrs_mut(graph.op_named("v")?.id())?.set("_initial_value", value.clone());
    let written = graph.to_graph_def()?;
    let assign = written.node.iter().find(|node| node.op == "AssignVariableOp").unwrap();
    let target = written.node.iter().find(|node| node.name == assign.input[0]).unwrap();
    assert_eq!((&*target.op, &*target.input[0]), ("VarHandleOp", "^v/_initializer/unset"));
    let read = Graph::from_graph_def(written, &registry())?;
    assert_eq!((initial_values(&read), read.ops().len()), (vec![value], 1));
    Ok(())
}

#[test]
fn signatures_run_and_share_their_variables() -> Result<()> {
    let graph = SavedModel::open(fixture("saved/signatures"))?.load_all(&registry())?;
    let session = Runtime::new().session(graph);
    let (graph, x) = (session.graph(), Tensor::from([1.5f32, -2.]));
    let call = |signature: &str, key: &str| {
        let input = graph.input::<f32>(&format!("{signature}/x"))?;
        session.feed(input, &x).fetch(graph.output::<f32>(&format!("{signature}/{key}"))?)
    };
    assert_eq!(call("serving_default", "x")?.data(), [4.5, -8.]);
    assert_eq!(call("count", "total")?.data(), [4.5, 2.]);
    assert_eq!(call("serving_default", "x")?.data(), [6.75, -4.]);
    let run = session.feed(graph.input::<f32>("others/x")?, &x);
    let words = run.fetch(graph.output::<BString>("others/v0")?)?;
    assert_eq!(words.data(), ["ab", "", &"c".repeat(200)]);
    Ok(())
}

/// Runs a program on `x = [1.5, -2]` and a count `n`.
fn results<const N: usize>(program: &str, n: i32, fetches: [&str; N]) -> Result<Vec<Vec<f32>>> {
    let session = Runtime::new().session(Graph::read(fixture(program), &registry())?);
    let graph = session.graph();
    let run = session.feed(graph.input::<f32>("x")?, Tensor::from([1.5, -2.]));
    let fetches =
        fetches.iter().map(|name| graph.output::<Dyn>(name)).collect::<Result<Vec<_>>>()?;
    let results = run.feed(graph.input::<i32>("n")?, Tensor::scalar(n)).fetch_all(&fetches)?;
    results.iter().map(|tensor| Ok(tensor.elements()?.to_vec())).collect()
}

#[test]
fn reference_variables_are_read_written_and_looped_over() -> Result<()> {
    let theirs = [0.840_550_1, -1.866_047_9, 0.000_602_655_4, -0.348_970_47];
    let ours = results("saved/session", 2, ["total", "grown"])?.concat();
    assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-6), "{ours:?}");
    Ok(())
}

/// Loads a copy of the signatures' model in which one file is changed.
fn damaged(file: &str, change: impl Fn(&mut Vec<u8>)) -> Result<Graph> {
    let (source, folder) = (fixture("saved/signatures"), tempfile::tempdir().unwrap());
    fs::create_dir(folder.path().join("variables")).unwrap();
    for name in ["saved_model.pb", INDEX, DATA] {
        let mut bytes = fs::read(source.join(name)).unwrap();
        if name == file {
            change(&mut bytes);
        }
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    Graph::read(folder.path(), &registry())
}

const INDEX: &str = "variables/variables.index";
const DATA: &str = "variables/variables.data-00000-of-00001";

#[test]
fn a_damaged_file_is_named() {
    let len = |file| fs::read(fixture("saved/signatures").join(file)).unwrap().len();
    for file in ["saved_model.pb", INDEX, DATA] {
        let name = Path::new(file).file_name().unwrap().to_str().unwrap();
        for kept in [0, len(file) / 2, len(file) - 1] {
            assert!(refusal(damaged(file, |bytes| bytes.truncate(kept))).contains(name));
        }
        // The index ends with a footer, whose padding no checksum covers.
        let checked = if file == "saved_model.pb" { 0 } else { len(file) * 3 / 4 };
        for at in (0..checked).step_by(37) {
            assert!(refusal(damaged(file, |bytes| bytes[at] ^= 4)).contains(name), "{file} {at}");
        }
    }
    assert!(refusal(Graph::read(fixture("saved"), &registry())).contains("no saved_model.pb"));
}

#[test]
fn lowered_control_flow_is_raised() -> Result<()> {
    for (file, fetches) in [
        ("programs/nested_frozen.pb", ["Identity", "Identity_1"]),
        ("programs/nested_session.pb", ["cond_1/Merge", "while_1/Exit_1"]),
    ] {
        let graph = Graph::read(fixture(file), &registry())?;
        graph.verify()?;
        assert_eq!(["While", "Switch", "Merge"].map(|op| count(&graph, op)), [3, 0, 0]);
        for (n, first) in [(0, [6., 7.]), (2, [1.5, -2.]), (5, [7.407_226_6, 12.390_625])] {
            assert_eq!(results(file, n, fetches)?, [first, [3., -4.]]);
        }
    }
    Ok(())
}

/// Nodes of `bool`, each written as its name, its op and its inputs.
fn flags(nodes: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Graph> {
    let mut graph: GraphDef = parse_text(
        r#"node { name: "p" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }"#,
    )?;
    for line in nodes {
        let words: Vec<_> = line.as_ref().split(' ').map(String::from).collect();
        let node = NodeDef::new(&words[0], &words[1], words[2..].to_vec());
        graph.node.push(
            match &*node.op {
                "Enter" => node.with("frame_name", Value::S(b"loop".into())),
                _ => node,
            }
            .with("T", Value::Type(opsmith::DType::Bool as i32)),
        );
    }
    Graph::from_graph_def(graph, &registry())
}

#[test]
fn what_cannot_be_raised_says_why() -> Result<()> {
    let cause = |nodes: &[&str]| {
        let message =
            flags(nodes).map_or_else(|error| error.to_string(), |it| it.warnings().concat());
        message.lines().next().and_then(|it| it.split_once("While: ")).unwrap().1.to_owned()
    };
    assert_snapshot!(cause(&["m Merge p p"]), @"node `m` does not merge one value from each branch of a Switch");
    assert_snapshot!(
        cause(&["s Switch p p", "a Identity s", "m Merge a s:1", "b IdentityN a m", "n Merge b s:1"]),
        @"node `m` lies between two uses of one branch, as in TensorFlow 1's gradient of a conditional"
    );
    assert_snapshot!(
        cause(&["s Switch p p", "a Identity s", "b IdentityN a s:1", "m Merge s b"]),
        @"node `s` is needed outside its branch or loop"
    );
    assert_snapshot!(cause(&["e Enter p", "m Merge e n", "n NextIteration m"]), @"the loop of node `e` has 0 LoopConds");
    Ok(())
}

#[test]
fn deep_nesting_needs_no_stack() -> Result<()> {
    const DEPTH: usize = 3000;
    let level = |at: usize| {
        let outer = if at == 0 { "p".into() } else { format!("s{}:1", at - 1) };
        let inner = if at + 1 == DEPTH { format!("s{at}:1") } else { format!("m{}", at + 1) };
        [format!("s{at} Switch {outer} {outer}"), format!("m{at} Merge s{at} {inner}")]
    };
    assert_eq!(count(&flags((0..DEPTH).flat_map(level))?, "If"), DEPTH);
    Ok(())
}
