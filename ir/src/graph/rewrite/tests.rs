use super::*;
use crate::{Builtin, Registry};

const FORMS: &str = include_str!("../../mlir/text/cases/forms.mlir");

const CALLS: &str = r#"
func.func @twice(%x: i32) -> i32 {
  %0 = "lab.add"(%x, %x) : (i32, i32) -> i32 loc("sum")
  return %0 : i32
}
func.func @main(%x: i32, %y: i32) -> i32 {
  %0 = call @twice(%x) : (i32) -> i32
  %1 = "lab.hold"() ({
    %2 = "lab.add"(%0, %y) : (i32, i32) -> i32
    "lab.yield"(%2) : (i32) -> ()
  }) : () -> i32
  return %1 : i32
}"#;

fn read(text: &str) -> Graph {
    Graph::from_mlir(text, &Registry::default()).unwrap()
}

#[test]
fn a_copy_prints_as_its_source() {
    for text in [FORMS, CALLS] {
        let graph = read(text);
        let copy = Rewriter::new(&graph).run(&mut Verbatim).unwrap();
        assert_eq!(copy.to_mlir(), graph.to_mlir());
        assert_eq!(copy.findings().len(), graph.findings().len());
    }
}

#[test]
fn bodies_move_into_and_out_of_functions() {
    fn visit<'a>(rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        if op.builtin() == Some(Builtin::Call) {
            let body = op.look_up("twice").and_then(Op::body).unwrap();
            rewriter.replace(op, |it, operands| it.inline(body, operands, &mut Verbatim))?;
        } else if op.full_name() == "lab.hold" {
            let (name, captures) = (rewriter.free_symbol(op, "twice"), op.reads());
            let results: Vec<_> = op.results().map(Value::id).collect();
            rewriter.outline(&name, [op], (&captures, &results), &mut Verbatim)?;
            let arguments = rewriter.values(captures)?;
            rewriter.replace(op, |it, _| it.graph().call(&name, &arguments))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }
    let graph = Rewriter::new(&read(CALLS)).run(&mut visit).unwrap();
    graph.verify().unwrap();
    insta::assert_snapshot!(graph.to_mlir().unwrap());
}
