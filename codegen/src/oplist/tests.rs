use super::*;

const DEAL: &str = r#"op {
  name: "Deal"
  input_arg { name: "deck" description: "Cards." type_attr: "T" is_ref: true }
  input_arg { name: "rules" type_list_attr: "L" }
  output_arg {
    name: "hands" type: DT_INT32 number_attr: "players"
    experimental_full_type { type_id: TFT_ARRAY args { type_id: TFT_VAR s: "T" } }
  }
  attr { name: "T" type: "type" allowed_values { list { type: [DT_INT64, DT_FLOAT, DT_INT64] } } }
  attr { name: "L" type: "list(type)" default_value { list {} } has_minimum: true }
  attr { name: "players" type: "int" has_minimum: true minimum: 2 }
  attr { name: "cut" type: "string" default_value { s: "" } allowed_values { list { s: ["", "é"] } } }
  summary: "Deals."
  deprecation { version: 7 explanation: "Use Shuffle." }
  is_stateful: true
  is_commutative: true
}"#;

#[test]
fn a_definition_comes_back_exactly_from_both_formats() {
    let list: OpList = proto::parse_text(DEAL).unwrap();
    let from_text = read_text(&Source::new("deal.pbtxt", DEAL), "tf").unwrap();
    let from_binary = read_binary("deal.pb", proto::encode(&list).into(), "tf").unwrap();
    assert_eq!(from_text[0].def, from_binary[0].def);
    assert_eq!(to_message(&from_text[0].def).unwrap(), list.op[0]);
    assert_eq!(from_text[0].span.text(), "Deal");
}

#[test]
fn each_bad_op_is_reported_at_its_name() {
    let text = "op { name: 'A' attr { name: 'n' type: 'list(itn)' } }\n\
                op { name: 'B' }\n\
                op { name: 'C' input_arg { name: 'x' } }";
    let errors = read_text(&Source::new("bad.pbtxt", text), "tf").unwrap_err().0;
    let found: Vec<_> =
        errors.iter().map(|it| (it.span.as_ref().unwrap().line(), &*it.message)).collect();
    assert_eq!(
        found,
        [
            (1, "`n`: unknown attr type `itn`; did you mean `int`?"),
            (3, "`x`: set exactly one of `type`, `type_attr` and `type_list_attr`"),
        ]
    );
}
