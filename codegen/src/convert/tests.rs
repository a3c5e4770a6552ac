use super::*;
use opsmith_syntax::Source;

fn yaml_defs(text: &str) -> Vec<OpDef> {
    let (ops, _) = yaml::read(&Source::new("test.yaml", text), "tf").unwrap();
    ops.into_iter().map(|op| op.def).collect()
}

fn losses(converted: &Converted) -> Vec<String> {
    converted.losses.iter().map(Loss::to_string).collect()
}

#[test]
fn a_form_says_what_it_cannot_hold() {
    let defs = yaml_defs(
        "
ops:
  Scale:
    summary: Scales.
    inputs: {x: 'T[..s]'}
    outputs: {y: {type: 'T[..s]', full_type: 'type_id: TFT_ANY'}}
    attrs: {factor: float = 2, T: Float}
    body: x * factor
",
    );
    let lost = |form| losses(&convert(&defs, form).unwrap());
    assert_eq!(lost(Form::Yaml), [""; 0]);
    assert_eq!(lost(Form::Op), ["full-type annotations: tf.Scale"]);
    assert_eq!(lost(Form::RegisterOp), ["bodies: tf.Scale", "full-type annotations: tf.Scale"]);
    assert_eq!(lost(Form::OpList), ["bodies: tf.Scale", "shape rules: tf.Scale"]);
    assert_eq!(lost(Form::Pbtxt), lost(Form::OpList));
}

#[test]
fn ods_ops_become_the_nearest_that_a_form_can_state() {
    let defs = yaml_defs(
        "
dialect: lab
ops:
  mix.all:
    inputs:
      0: {constraint: {tensor_of: [f32]}, arity: optional}
      extraParts: {constraint: {tensor_of: [f32, i8]}, arity: variadic}
    outputs:
      0: {constraint: {tensor_of: []}}
    attrs: {rate: double = 0.1, note: Option<any>}
    regions: [{name: body}]
  jump:
    inputs:
      to: {constraint: {summary: index}}
",
    );
    let shown = [Form::Op, Form::Pbtxt].map(|form| {
        let converted = convert(&defs, form).unwrap();
        let held: Vec<_> = read_back(&converted.bytes, form).unwrap().into_values().collect();
        format!("{}\n{}", op::print(&held), losses(&converted).join("\n"))
    });
    insta::assert_snapshot!(shown.join("\n\n"));
}
