use crate::{Builtin, Context, Definition, Graph, MAX_NESTING, Registry, Severity};
use opsmith_model::ods::{SuccessorDef, TypeConstraint};
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, AttrKind, DType, OpDef, Shape, Trait, Type};
use opsmith_proto::{GraphDef, parse_text};

const FLOW: &str = include_str!("cases/flow.mlir");

fn registry() -> Registry {
    let typed = |name, attr: &str| vec![ArgDef::new(name, ArgType::Attr(attr.into()))];
    let listed = |name, attr: &str| vec![ArgDef::new(name, ArgType::List(attr.into()))];
    let dtype = |name| AttrDef::new(name, AttrKind::Type);
    let dtypes = |name| AttrDef { list: true, ..dtype(name) };
    let any = |(name, arity)| ArgDef {
        arity,
        ..ArgDef::new(name, ArgType::Constraint(TypeConstraint::default().into()))
    };
    let groups = [
        ("base", Arity::One),
        ("parts", Arity::Variadic),
        ("gain", Arity::Optional),
        ("tags", Arity::Variadic),
    ];
    let tf =
        |name, inputs, outputs, attrs| OpDef { inputs, outputs, attrs, ..OpDef::new("tf", name) };
    let call = vec![dtypes("Tin"), dtypes("Tout"), AttrDef::new("f", AttrKind::Func)];
    let defs = [
        tf("NoOp", vec![], vec![], vec![]),
        tf("Placeholder", vec![], typed("output", "dtype"), vec![dtype("dtype")]),
        tf("Neg", typed("x", "T"), typed("y", "T"), vec![dtype("T")]),
        tf("StatefulPartitionedCall", listed("args", "Tin"), listed("output", "Tout"), call),
        OpDef {
            inputs: groups.map(any).into(),
            traits: vec![Trait::AttrSizedOperandSegments],
            ..OpDef::new("lab", "mix")
        },
    ];
    let mut registry = Registry::default();
    defs.into_iter().for_each(|def| registry.define(Definition::new(def, None).unwrap()).unwrap());
    registry
}

fn read(text: &str) -> Graph {
    Graph::from_mlir(text, &registry()).unwrap()
}

fn lines_with(severity: Severity, graph: &Graph) -> Vec<u32> {
    let findings = graph.findings().into_iter().filter(|it| it.severity == severity);
    findings.filter_map(|it| it.line).collect()
}

#[test]
fn every_form_is_read_and_printed() {
    let graph = read(include_str!("cases/forms.mlir"));
    let printed = graph.to_mlir().unwrap();
    assert_eq!(printed, include_str!("cases/forms.printed.mlir"));
    assert_eq!(read(&printed).to_mlir().unwrap(), printed);
    assert_eq!(lines_with(Severity::Unchecked, &graph), [5, 6, 9, 13, 15, 21]);
    assert_eq!(graph.verify(), Ok(()));
}

#[test]
fn the_forms_of_tensorflow_1_are_read_and_printed() {
    assert_eq!(read(FLOW).to_mlir().unwrap(), FLOW);
    let nodes = read(FLOW).to_graph_def().unwrap().node;
    let next = nodes.iter().find(|node| node.op == "NextIteration").unwrap();
    assert_eq!(next.input, ["pick:1", "^trigger"]);
}

#[test]
fn each_split_is_judged_alone() {
    let graph = read(include_str!("cases/segments.mlir"));
    assert_eq!(lines_with(Severity::Error, &graph), [7, 12]);
    assert!(graph.to_mlir().unwrap().contains("<{operandSegmentSizes = array<i32: 1, 2, 0, 1>}>"));

    let part = "!t = f32\nfunc.func private @same(!t)\n";
    let graph = read(&[part, part].join("// -----\n"));
    assert!(graph.top_level().map(|op| op.builtin()).eq([Some(Builtin::Module); 2]));
    assert_eq!(graph.findings(), []);
}

#[test]
fn an_unknown_op_is_an_error_only_in_a_loaded_dialect() {
    let graph = read("\"any.op\"() : () -> ()\n\"lab.mx\"() : () -> ()");
    assert_eq!(lines_with(Severity::Unchecked, &graph), [1]);
    assert!(graph.verify().unwrap_err().to_string().starts_with("line 2: unknown op `lab.mx`"));
}

#[test]
fn errors_give_place_and_cause() {
    let cases = [
        (r#""a.b"(%x) : (f32) -> ()"#, "column 7: `%x` is not defined"),
        (r#"%x = "a.b"(%x) : (f32) -> f32"#, "column 1: this op depends on itself"),
        (r#"%x:2 = "a.b"() : () -> f32"#, "column 1: the op has 1 result, but names 2"),
        (r#"%x, %x = "a.b"() : () -> (f32, f32)"#, "column 5: `%x` is defined twice"),
        (r#""a.b"() : (f32) -> ()"#, "column 11: 0 operands cannot have 1 type"),
        (r#""a.b"()[^gone] : () -> ()"#, "column 9: this region has no block `^gone`"),
        (r#""a.b"() <{k}> {k} : () -> ()"#, "column 1: `k` is given twice"),
        ("func.func @f(%x: f32) { return %x : i32 }", "column 32: `%x` is f32, but is used as i32"),
        ("func.func @f(%x: f32) { return %x#1 : f32 }", "column 32: there is no `%x#1`"),
        ("module {", "column 8: this `{` is not closed"),
        ("%x = arith.constant 1", "column 6: `arith.constant` is not in the generic form"),
    ];
    for (text, wanted) in cases {
        let error = Graph::from_mlir(text, &registry()).err().expect(text).to_string();
        assert!(error.starts_with(&format!("line 1, {wanted}")), "{text}: {error}");
    }
}

#[test]
fn cut_text_never_panics() {
    let registry = registry();
    for text in [include_str!("cases/forms.mlir"), include_str!("cases/islands.mlir"), FLOW] {
        for (at, gone) in text.char_indices() {
            for cut in
                [text[..at].to_owned(), [&text[..at], &text[at + gone.len_utf8()..]].concat()]
            {
                match Graph::from_mlir(&cut, &registry) {
                    Ok(graph) => drop((graph.findings(), graph.to_mlir(), graph.to_graph_def())),
                    Err(error) => assert!(error.to_string().starts_with("line "), "{error}"),
                }
            }
        }
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| "\"a.b\"() ({".repeat(depth) + &"}) : () -> ()".repeat(depth);
    let printed = read(&nested(MAX_NESTING)).to_mlir().unwrap();
    assert_eq!(read(&printed).ops().len(), MAX_NESTING);
    for depth in [MAX_NESTING + 1, 100_000] {
        let error = Graph::from_mlir(&nested(depth), &registry()).err().unwrap();
        assert!(error.to_string().contains("past the limit"), "{error}");
    }
}

#[test]
fn a_graph_def_survives_mlir_text() {
    let mut original: GraphDef = parse_text(include_str!("cases/call.pbtxt")).unwrap();
    let extras = r#"
        node { name: "direct" op: "swap" input: "x" input: "n" input: "^call" device: "/cpu:0"
          attr { key: "_note" value { list { f: 0.1 } } } }
        library {
          function { signature { name: "outer" is_stateful: true control_output: "inner"
              input_arg { name: "a" type: DT_FLOAT } input_arg { name: "b" type: DT_INT32 }
              output_arg { name: "r" type: DT_FLOAT } }
            attr { key: "_noinline" value { b: true } }
            arg_attr { key: 1 value { attr { key: "_name" value { s: "n" } } } }
            resource_arg_unique_id { key: 0 value: 4 }
            node_def { name: "inner" op: "swap" input: "a" input: "b" }
            ret { key: "r" value: "inner:q:0" } control_ret { key: "inner" value: "inner" } }
          function { signature { name: "template" attr { name: "T" type: "type" } } }
          gradient { function_name: "outer" gradient_func: "swap" } }"#;
    let extras: GraphDef = parse_text(extras).unwrap();
    original.node.extend(extras.node);
    let mut library = extras.library.unwrap();
    library.function.reverse();
    library.function.extend(original.library.unwrap().function);
    original.library = Some(library);

    let graph = Graph::from_graph_def(original.clone(), &registry()).unwrap();
    assert_eq!(graph.findings(), []);
    assert_eq!(graph.function_named("swap").unwrap().signature().unwrap().inputs.len(), 2);
    assert_eq!(read(&graph.to_mlir().unwrap()).to_graph_def().unwrap(), original);
}

#[test]
fn an_entry_function_becomes_the_nodes() {
    let nodes = read(include_str!("cases/islands.mlir")).to_graph_def().unwrap().node;
    let nodes = nodes
        .iter()
        .map(|it| format!("{} = {}({}){}", it.name, it.op, it.input.join(" "), it.device));
    let wanted = [
        "x = Placeholder()",
        "a = Neg(x)",
        "x/1 = Neg(a)/cpu:0",
        "b = Neg(x/1 ^x/1)",
        "y = Identity(b)",
    ];
    assert_eq!(nodes.collect::<Vec<_>>(), wanted);
}

#[test]
fn seeded_graphs_survive_mlir_text() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..20 {
        let mut nodes = vec![
            r#"name: "n0" op: "Placeholder" attr { key: "dtype" value { type: DT_HALF } }"#
                .to_owned(),
        ];
        for at in 1..random.usize(2..30) {
            let (input, control, note) = (random.usize(..at), random.usize(..at), random.u8(..));
            nodes.push(format!(
                r#"name: "n{at}" op: "Neg" input: "n{input}" input: "^n{control}" device: "/gpu:{input}"
                attr {{ key: "T" value {{ type: DT_HALF }} }} attr {{ key: "_a" value {{ s: "\{note:03o}" }} }}"#
            ));
        }
        random.shuffle(&mut nodes);
        let text: String = nodes.iter().map(|node| format!("node {{ {node} }}")).collect();
        let mut original: GraphDef = parse_text(&text).unwrap();
        let graph = Graph::from_graph_def(original.clone(), &registry()).unwrap();
        let mut back = read(&graph.to_mlir().unwrap()).to_graph_def().unwrap();
        for nodes in [&mut original.node, &mut back.node] {
            nodes.sort_by_key(|node| node.name.clone());
        }
        assert_eq!(back.node, original.node);
    }
}

#[test]
fn blocks_are_built_and_branched_to() {
    let target = SuccessorDef { name: "target".into(), variadic: false };
    let jump = OpDef { successors: vec![target], ..OpDef::new("lab", "jump") };
    let (jump, mut graph) = (Definition::new(jump, None).unwrap(), Graph::new());
    let body = |graph: &mut Graph, _: &[_]| {
        let exit = graph.block(&[Type::Foreign("i1".into())])?;
        assert!(graph.apply(jump.call()).is_err());
        graph.apply(jump.call().successors(&[exit]))?;
        graph.enter(exit)
    };
    graph.function("f", &[], body).unwrap();
    let wanted = "\"lab.jump\"()[^bb1] : () -> ()\n  ^bb1(%arg0: i1):\n    func.return %arg0 : i1";
    assert!(graph.to_mlir().unwrap().contains(wanted));
    assert!(graph.block(&[]).is_err());
}

#[test]
fn functions_are_built_and_called() {
    let (mut graph, ty) = (Graph::new(), [Type::Tensor(DType::F32, Shape::scalar())]);
    graph.function("same", &ty, |_, arguments| Ok(arguments.into())).unwrap();
    graph.function("caller", &ty, |graph, arguments| graph.call("same", arguments)).unwrap();
    assert_eq!(graph.findings(), []);
    let call = "%0 = func.call @same(%arg0) : (tensor<f32>) -> tensor<f32>";
    assert!(graph.to_mlir().unwrap().contains(call));
    assert_eq!(
        graph.to_graph_def().unwrap().library.unwrap().function[1].ret["result0"],
        "call:result0:0"
    );
    assert!(
        graph.call("same", &[]).is_err() && graph.function("same", &[], |_, _| Ok(vec![])).is_err()
    );
}
