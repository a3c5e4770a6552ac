//! GraphDefs, in and out.

use crate::{fixture, refusal};
use insta::assert_snapshot;
use opsmith::ir::{Definition, Severity};
use opsmith::model::OpDef;
use opsmith::{Dyn, Graph, Registry, Result, Runtime, Tensor, of, tf};
use std::fs;

fn registry() -> Registry {
    Registry::of(&[&tf::DIALECT]).unwrap()
}

fn read(name: &str, contents: impl AsRef<[u8]>) -> Result<Graph> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), contents).unwrap();
    Graph::read(folder.path().join(name), &registry())
}

const X: &str =
    r#"node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }"#;

#[test]
fn derived_attrs_are_written_and_everything_comes_back() -> Result<()> {
    let g = &mut Graph::new();
    let x = tf::placeholder(of::<f32>()).build(&mut g.named("x"))?;
    let gate = tf::no_op().build(g)?;
    let (n, _) = tf::mlir_passthrough_op((x,), "module {}", of::<(i32, bool)>()).build(g)?;
    tf::identity_n((n, x)).build(&mut g.named("both").on("/cpu:0").after(gate))?;
    assert_snapshot!(opsmith_proto::to_text(&g.to_graph_def()?));
    assert_eq!(read("graph.pb", g.to_bytes()?)?.to_graph_def()?, g.to_graph_def()?);
    Ok(())
}

#[test]
fn short_constants_repeat_their_last_value() -> Result<()> {
    let session =
        Runtime::new().session(Graph::read(fixture("programs/const.pbtxt"), &registry())?);
    let graph = session.graph();
    let wanted =
        (graph.value::<i32>("tail")?, graph.value::<f32>("blank")?, graph.value::<bool>("flags")?);
    let (tail, blank, flags) = session.run().fetch_all(wanted)?;
    assert_eq!(
        (tail.data(), blank.data(), flags.data()),
        (&[9, -4, -4, -4, -4][..], &[0.0; 3][..], &[true; 2][..])
    );
    Ok(())
}

#[test]
fn nodes_may_be_out_of_order_and_lack_defaults() -> Result<()> {
    let text = fs::read_to_string(fixture("programs/attrs.pbtxt")).unwrap();
    for (text, warnings) in [(text.clone(), 0), (text.replace("_note", "note"), 1)] {
        let graph = read("graph.pbtxt", text)?;
        let findings = graph.findings();
        assert_eq!(
            findings.iter().map(|it| it.severity).collect::<Vec<_>>(),
            vec![Severity::Warning; warnings]
        );
        let (x, y) = (graph.value::<f32>("x")?, graph.value::<f32>("y:0")?);
        let product =
            Runtime::new().session(graph).feed(x, Tensor::from([[1., 2.], [0., 3.]])).fetch(y)?;
        assert_eq!(product, Tensor::from([[1., 8.], [0., 9.]]));
    }
    Ok(())
}

#[test]
fn every_fault_is_reported_at_once() -> Result<()> {
    let nodes = r#"
        node { name: "a" op: "Rleu" input: "x" }
        node { name: "b" op: "Neg" input: "x" attr { key: "T" value { type: DT_INT32 } } }
        node { name: "c" op: "Mul" input: "x" }
        node { name: "all" op: "AddN" input: "a" input: "b" input: "c" }
        node { name: "fine" op: "Neg" input: "x" }"#;
    let graph = read("graph.pbtxt", X.to_owned() + nodes)?;
    let faults = refusal(graph.verify());
    assert_snapshot!(faults);

    let (x, all, fine) =
        (graph.value::<f32>("x")?, graph.value::<Dyn>("all")?, graph.value::<f32>("fine")?);
    let session = Runtime::new().session(graph);
    assert_eq!(refusal(session.feed(x, Tensor::scalar(1.)).fetch(all)), faults);
    assert_eq!(session.feed(x, Tensor::scalar(1.)).fetch(fine)?.data(), [-1.]);
    Ok(())
}

#[test]
fn broken_structure_is_refused() {
    let broken = [
        (r#"node { name: "y" op: "Neg" input: "z" }"#, "node `y`: there is no input `z`"),
        (r#"node { name: "y" op: "Neg" input: "x:1" }"#, "`x` has 1 result"),
        (r#"node { name: "y" op: "Neg" input: "y" }"#, "depends on itself"),
        (X, "two nodes are called `x`"),
    ];
    for (node, message) in broken {
        let refused = refusal(read("graph.pbtxt", X.to_owned() + node));
        assert!(refused.contains(message), "{refused}");
    }
    assert!(refusal(read("graph.pb", b"\x0a\x7f")).contains("graph.pb: not a valid GraphDef"));
}

#[test]
fn a_name_that_two_dialects_have_is_refused() -> Result<()> {
    let mut registry = registry();
    for (dialect, name) in [("demo", "Neg"), ("demo", "Blur"), ("lab", "Blur")] {
        registry.define(Definition::new(OpDef::new(dialect, name), None)?)?;
    }
    assert!(refusal(registry.resolve("Blur")).contains("demo.Blur or lab.Blur"));
    assert_eq!(registry.resolve("demo.Blur")?.dialect, "demo");
    assert_eq!(registry.resolve("Neg")?.dialect, "tf", "TensorFlow's names are its own");
    Ok(())
}

#[test]
fn a_large_file_reads_alike_in_order_and_reversed() {
    let mut graph = Graph::new();
    let mut x = tf::placeholder(of::<f32>()).build(&mut graph).unwrap();
    for _ in 0..5000 {
        let before = graph.producer(x).unwrap().id();
        x = tf::add_v2(x, x).build(&mut graph.place().after(before)).unwrap();
    }
    let (bytes, mut reversed) = (graph.to_bytes().unwrap(), graph.to_graph_def().unwrap());
    reversed.node.reverse();
    let (folder, registry) = (tempfile::tempdir().unwrap(), Registry::of(&[&tf::DIALECT]).unwrap());
    let path = folder.path().join("chain.pb");
    for content in [&bytes, &opsmith_proto::encode(&reversed)] {
        fs::write(&path, content).unwrap();
        assert!(Graph::read(&path, &registry).unwrap().to_bytes().unwrap() == bytes);
    }
}
