//! One `OpDef` message, to and from the model.

use opsmith_model::words::hint;
use opsmith_model::{
    ArgDef, ArgType, Arity, AttrDef, AttrKind, AttrValue, Deprecation, Error, OpDef, Result, Trait,
    bail, ensure,
};
use opsmith_proto::{self as proto, op_def};

/// Each trait that TensorFlow has, with its field.
fn flags(op: &mut proto::OpDef) -> [(Trait, &mut bool); 5] {
    [
        (Trait::Commutative, &mut op.is_commutative),
        (Trait::Aggregate, &mut op.is_aggregate),
        (Trait::Stateful, &mut op.is_stateful),
        (Trait::AllowsUninitializedInput, &mut op.allows_uninitialized_input),
        (Trait::DistributedCommunication, &mut op.is_distributed_communication),
    ]
}

fn in_tensorflow(kind: &AttrKind) -> bool {
    !matches!(kind, AttrKind::Double | AttrKind::Any)
}

/// Converts each part of an op, and names the one that fails.
fn each<A, B>(parts: &[A], name: fn(&A) -> &str, convert: fn(&A) -> Result<B>) -> Result<Vec<B>> {
    let named = |part| convert(part).map_err(|it| it.within(format_args!("`{}`", name(part))));
    parts.iter().map(named).collect()
}

/// The definition that a message holds. Nothing is dropped: what the model lacks is an error.
pub fn from_message(op: &proto::OpDef, dialect: &str) -> Result<OpDef> {
    ensure!(!op.name.is_empty(), "an op has no name");
    ensure!(op.control_output.is_empty(), "only a function's signature has control outputs");
    let traits = flags(&mut op.clone()).map(|(name, set)| set.then_some(name));
    Ok(OpDef {
        summary: op.summary.clone(),
        description: op.description.clone(),
        inputs: each(&op.input_arg, |it| &it.name, read_arg)?,
        outputs: each(&op.output_arg, |it| &it.name, read_arg)?,
        attrs: each(&op.attr, |it| &it.name, read_attr)?,
        traits: traits.into_iter().flatten().collect(),
        deprecation: (op.deprecation.clone())
            .map(|it| Deprecation { version: it.version, explanation: it.explanation }),
        ..OpDef::new(dialect, &op.name)
    })
}

fn read_arg(arg: &op_def::ArgDef) -> Result<ArgDef> {
    ensure!(arg.handle_data.is_empty(), "only a function's signature has handle data");
    let ty = match (arg.r#type, &*arg.type_attr, &*arg.type_list_attr) {
        (number @ 1.., "", "") => ArgType::Fixed(proto::dtype(number)?),
        (0, name, "") if !name.is_empty() => ArgType::Attr(name.into()),
        (0, "", name) if !name.is_empty() => ArgType::List(name.into()),
        _ => bail!("set exactly one of `type`, `type_attr` and `type_list_attr`"),
    };
    if let ArgType::Fixed(dtype) = ty {
        ensure!(dtype as i32 == arg.r#type, "a reference is written `is_ref: true`");
    }
    Ok(ArgDef {
        doc: arg.description.clone(),
        arity: match &*arg.number_attr {
            "" => Arity::One,
            name => Arity::Counted(name.into()),
        },
        is_ref: arg.is_ref,
        full_type: arg.experimental_full_type.as_ref().map(proto::to_line),
        ..ArgDef::new(&arg.name, ty)
    })
}

fn read_attr(attr: &op_def::AttrDef) -> Result<AttrDef> {
    let item = attr.r#type.strip_prefix("list(").and_then(|rest| rest.strip_suffix(')'));
    let name = item.unwrap_or(&attr.r#type);
    let kinds = AttrKind::ALL.into_iter().filter(in_tensorflow);
    let Some(kind) = kinds.clone().find(|kind| kind.name() == name) else {
        bail!("unknown attr type `{name}`{}", hint(name, kinds.map(AttrKind::name)));
    };
    let mut def = AttrDef {
        doc: attr.description.clone(),
        list: item.is_some(),
        default: attr.default_value.as_ref().map(AttrValue::try_from).transpose()?,
        minimum: attr.has_minimum.then_some(attr.minimum),
        ..AttrDef::new(&attr.name, kind)
    };
    let allowed = match attr.allowed_values.as_ref().map(AttrValue::try_from).transpose()? {
        None => Vec::new(),
        Some(AttrValue::List(items)) if !items.is_empty() => items,
        Some(other) => bail!("`allowed_values` must list some values, but is {other}"),
    };
    for value in allowed {
        match (kind, value) {
            (AttrKind::Type, AttrValue::Type(dtype)) => def.dtypes.push(dtype),
            (AttrKind::String, AttrValue::String(text)) => {
                def.choices.push(text.try_into().map_err(Error::invalid)?);
            }
            (_, value) => bail!("an attr of type `{name}` cannot allow {value}"),
        }
    }
    Ok(def)
}

/// The message for a definition's signature and prose. Fails if TensorFlow cannot state the type
/// of one of its arguments or attrs.
pub fn to_message(def: &OpDef) -> Result<proto::OpDef> {
    let mut op = proto::OpDef {
        name: def.name.clone(),
        summary: def.summary.clone(),
        description: def.description.clone(),
        input_arg: each(&def.inputs, |it| &it.name, write_arg)?,
        output_arg: each(&def.outputs, |it| &it.name, write_arg)?,
        attr: each(&def.attrs, |it| &it.name, write_attr)?,
        deprecation: (def.deprecation.clone())
            .map(|it| proto::OpDeprecation { version: it.version, explanation: it.explanation }),
        ..Default::default()
    };
    for (name, set) in flags(&mut op) {
        *set = def.has(name);
    }
    Ok(op)
}

fn write_arg(arg: &ArgDef) -> Result<op_def::ArgDef> {
    let mut message = op_def::ArgDef {
        name: arg.name.clone(),
        description: arg.doc.clone(),
        is_ref: arg.is_ref,
        experimental_full_type: arg.full_type.as_deref().map(proto::parse_text).transpose()?,
        ..Default::default()
    };
    match &arg.ty {
        ArgType::Fixed(dtype) => message.r#type = *dtype as i32,
        ArgType::Attr(name) => message.type_attr = name.clone(),
        ArgType::List(name) => message.type_list_attr = name.clone(),
        ArgType::Constraint(constraint) => {
            bail!("TensorFlow has no type for {}", constraint.summary)
        }
    }
    match &arg.arity {
        Arity::One => {}
        Arity::Counted(name) => message.number_attr = name.clone(),
        _ => bail!("TensorFlow has no group whose size no attr gives"),
    }
    Ok(message)
}

fn write_attr(attr: &AttrDef) -> Result<op_def::AttrDef> {
    ensure!(in_tensorflow(&attr.kind), "TensorFlow has no attr of type `{}`", attr.type_name());
    let dtypes = attr.dtypes.iter().map(|&dtype| AttrValue::Type(dtype));
    let choices = attr.choices.iter().map(|choice| AttrValue::String(choice.as_str().into()));
    let allowed: Vec<_> = dtypes.chain(choices).collect();
    let allowed = (!allowed.is_empty()).then_some(AttrValue::List(allowed));
    Ok(op_def::AttrDef {
        name: attr.name.clone(),
        r#type: attr.type_name(),
        default_value: attr.default.as_ref().map(TryInto::try_into).transpose()?,
        description: attr.doc.clone(),
        has_minimum: attr.minimum.is_some(),
        minimum: attr.minimum.unwrap_or(0),
        allowed_values: allowed.as_ref().map(TryInto::try_into).transpose()?,
    })
}
