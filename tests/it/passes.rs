//! The passes: what each does, that programs keep their values, and a pass of a user's own.

mod limits;
mod seeded;

use crate::generated::{self, lab};
use crate::{fixture, refusal};
use insta::assert_snapshot;
use opsmith::ir::{DeclaredPass, Op, Rewriter, Severity};
use opsmith::passes::{Body, FunctionPass, PassContext, PassRegistry};
use opsmith::{Graph, Registry, Result, Runtime, tf, tf_executor};

const TO_ISLAND: &str = "tf-functional-to-executor-conversion";
const TO_REGIONS: &str = "tf-functional-control-flow-to-regions";

fn registry() -> Registry {
    Registry::of(&[&tf::DIALECT, &tf_executor::DIALECT]).unwrap()
}

fn parse(text: &str) -> Graph {
    Graph::from_mlir(text, &registry()).unwrap()
}

fn read(name: &str) -> Graph {
    Graph::read(fixture(&format!("passes/{name}.mlir")), &registry()).unwrap()
}

fn optimized(graph: Graph, pipeline: &str, fetches: &[&str]) -> Result<Graph> {
    let (registry, evaluator) = (registry(), Runtime::new().evaluator());
    let fetches: Vec<_> = fetches.iter().map(|&name| name.into()).collect();
    let context =
        PassContext { registry: &registry, fetches: &fetches, evaluator: Some(&evaluator) };
    PassRegistry::new().pipeline(pipeline)?.run(graph, &context)
}

#[test]
fn each_pass_has_its_effect() {
    let cases = [
        ("cse", "redundant", "cse"),
        ("folding", "redundant", "canonicalize"),
        ("folding_keeps_order", "nodes", "canonicalize"),
        ("passing_through", "regions", "canonicalize"),
        ("lifting", "regions", "tf-resource-op-lifting"),
        ("to_functions", "regions", "tf-region-control-flow-to-functional"),
        ("to_regions", "functional", TO_REGIONS),
        ("inline", "functional", &format!("{TO_REGIONS},inline")),
        ("shapes", "functional", "tf-shape-inference"),
        ("devices", "nodes", "func.func(tf-simple-device-assignment{default-device=/gpu:1})"),
        ("to_executor", "variables", TO_ISLAND),
        ("break_up", "variables", &format!("{TO_ISLAND},tf-executor-break-up-islands")),
        ("split", "variables", &format!("{TO_ISLAND},tf-executor-split-into-island-per-op")),
        ("pruning", "nodes", "tf-executor-graph-pruning"),
        ("from_executor", "nodes", "tf-executor-to-functional-conversion"),
    ];
    for (name, program, pipeline) in cases {
        let text = optimized(read(program), pipeline, &["y"]).unwrap().to_mlir().unwrap();
        assert_eq!(parse(&text).findings(), [], "{name}");
        assert_snapshot!(name, text, &format!("{pipeline} on {program}.mlir"));
    }
}

#[test]
fn regions_that_only_call_give_their_functions_back() {
    let pipeline = format!("{TO_REGIONS},tf-region-control-flow-to-functional");
    let graph = optimized(read("functional"), &pipeline, &[]).unwrap();
    assert!(graph.functions().filter_map(Op::symbol).eq(["main", "negate", "same"]));
}

#[test]
fn unknown_ops_are_left_as_they_are() {
    let original = read("foreign").to_mlir().unwrap();
    for pass in PassRegistry::new().passes().filter(|pass| pass.name != TO_ISLAND) {
        let graph = optimized(read("foreign"), pass.name, &[]).unwrap();
        assert_eq!(graph.to_mlir().unwrap(), original, "{}", pass.name);
    }
}

#[test]
fn a_variable_that_may_be_another_or_unset_is_not_lifted() {
    let text = std::fs::read_to_string(fixture("passes/regions.mlir")).unwrap();
    let handle = r#"  %v = "tf.VarHandleOp"() {shared_name = "v", dtype = f32, shape = #tf_type.shape<>} : () -> tensor<!tf_type.resource>"#;
    let unset = text
        .replace(", %v: tensor<!tf_type.resource>", "")
        .replace("  %two =", &format!("{handle}\n  %two ="));
    let shared = text
        .replace("@main(", "@main(%w: tensor<!tf_type.resource>, ")
        .replace(r#"ReadVariableOp"(%v)"#, r#"ReadVariableOp"(%w)"#);
    let shared = format!(r#"{shared} "any.use"() {{of = @main}} : () -> ()"#);
    for text in [unset, shared] {
        let lifted = optimized(parse(&text), "tf-resource-op-lifting", &[]).unwrap();
        assert_eq!(lifted.to_mlir(), parse(&text).to_mlir());
    }
}

#[test]
fn a_lifted_write_waits_for_the_lifted_read() {
    let (lift, to_nodes) = ("tf-resource-op-lifting", [TO_ISLAND, "tf-executor-break-up-islands"]);
    for pipeline in [[lift, to_nodes[0], to_nodes[1]], [to_nodes[0], to_nodes[1], lift]] {
        let graph = optimized(read("regions"), &pipeline.join(","), &[]).unwrap();
        let find = |def| graph.ops().find(|op| op.is(def)).unwrap();
        let (read, write) =
            (find(tf::ReadVariableOpView::DEF), find(tf::AssignVariableOpView::DEF));
        assert_eq!(write.controls(), [read.id()], "{pipeline:?}");
    }
}

#[test]
fn regions_must_agree_with_their_ops() {
    let text = std::fs::read_to_string(fixture("passes/regions.mlir")).unwrap();
    let short = text
        .replace("(%a, %limit) : (tensor<f32>, tensor<f32>) -> ()", "(%a) : (tensor<f32>) -> ()");
    let findings = parse(&short).findings();
    assert!(findings.iter().map(|it| it.severity).eq([Severity::Error]));
    assert_eq!(
        findings[0].message,
        "line 9: tf.IfRegion: a region gives (f32[]), not (f32[], f32[])"
    );
}

#[test]
fn a_loops_condition_cannot_change_its_values() {
    let text = std::fs::read_to_string(fixture("passes/regions.mlir")).unwrap();
    let giving = |values| {
        let types = "tensor<i1>, tensor<f32>, tensor<f32>";
        parse(&text.replace("(%more) : (tensor<i1>)", &format!("(%more, {values}) : ({types})")))
    };
    assert_eq!(giving("%a, %limit").verify(), Ok(()));
    assert!(refusal(giving("%limit, %a").verify()).contains("must give its own arguments"));
}

#[test]
fn a_branch_that_becomes_a_call_has_its_effects_as_control_outputs() {
    let outputs = |pipeline| {
        let graph = optimized(read("branch"), pipeline, &["y"]).unwrap();
        let function = graph.to_graph_def().unwrap().library.unwrap().function.remove(0);
        Vec::from_iter(function.control_ret.into_keys())
    };
    assert_eq!(outputs("cse"), [""; 0]);
    assert_eq!(outputs("canonicalize"), ["assign"]);
}

#[test]
fn faults_in_a_pipeline_are_explained() {
    let faults = [
        "cannonicalize",
        "canonicalize{max-iteration=1}",
        "canonicalize{max-iterations=many}",
        "canonicalize{max-iterations=1",
        "func.func(inline)",
        "gpu.module(cse)",
        "func.func(cse",
        "cse)",
    ];
    let explain = |text| format!("{text}\n  {}\n", refusal(PassRegistry::new().pipeline(text)));
    assert_snapshot!(faults.map(explain).concat());
    let unknown = optimized(read("nodes"), "cse", &["yy"]);
    assert_eq!(refusal(unknown), "there is no node `yy`; did you mean `y`?");
}

impl FunctionPass for generated::passes::TagOps {
    fn run_on<'a>(&self, body: Body<'a>, rewriter: &mut Rewriter<'a>) -> Result<()> {
        for op in body.ops() {
            let copy = rewriter.copy(op)?;
            if self.op_names.iter().any(|name| name == op.full_name()) {
                rewriter.graph().attrs_mut(copy)?.set("_tag", self.tag);
            }
        }
        Ok(())
    }
}

#[test]
fn a_users_pass_is_registered_with_its_options_and_help() {
    assert_snapshot!(format!("{:#}", generated::passes::TagOps::INFO));
    let mut passes = PassRegistry::new();
    generated::passes::register(&mut passes).unwrap();
    assert!(refusal(passes.pipeline("tag-ops{order=left}")).contains("must be up or down"));

    let manager = passes.pipeline("cse,func.func(tag-ops{tag=7 ops=tf.Neg,tf.Abs})").unwrap();
    let mut registry = registry();
    let lacking = manager.run(read("variables"), &PassContext::new(&registry));
    assert_eq!(refusal(lacking), "pass `tag-ops` needs the dialect `lab`; load its ops");
    registry.add(&lab::DIALECT).unwrap();
    let graph = manager.run(read("variables"), &PassContext::new(&registry)).unwrap();
    let tagged = graph.ops().filter(|op| op.stored_attrs().get("_tag") == Some(&7.into()));
    assert!(tagged.map(Op::full_name).eq(["tf.Neg"]));
}
