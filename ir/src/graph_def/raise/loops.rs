//! Raising loops to `While`.

use super::Site;
use super::net::{Needs, Net, Port, Role, dtype_list};
use super::outline::{Outline, beside};
use super::scopes::Scope;
use opsmith_model::words::count;
use opsmith_model::{Result, bail, ensure};
use opsmith_proto::{NodeDef, attr_value::Value};
use rustc_hash::FxHashSet;

pub(super) fn raise(net: &mut Net<'_>, mut site: Site<'_>) -> Result<()> {
    let (enters, tests) = (site.nodes(net, Role::Enter), site.nodes(net, Role::LoopCond));
    let [test] = tests[..] else {
        bail!("the loop of node `{}` has {}", net.name(enters[0]), count(tests.len(), "LoopCond"));
    };
    let (mut test_end, mut body_end) = (net.nodes[test].needs.clone(), Needs::default());
    let (mut outline, mut starts) = (Outline::default(), FxHashSet::default());

    // Each variable is an `Enter` and a `NextIteration`, merged and then switched.
    for merge in site.nodes(net, Role::Merge) {
        let node = &net.nodes[merge];
        let input = |role| node.needs.inputs.iter().find(|it| net.nodes[it.node].role == role);
        let (Some(enter), Some(next), 2, false) = (
            input(Role::Enter),
            input(Role::NextIteration),
            node.needs.inputs.len(),
            node.tells_index,
        ) else {
            bail!("node `{}` does more than merge an Enter with a NextIteration", node.def.name);
        };
        let (start, next) = (&net.nodes[enter.node].needs, &net.nodes[next.node].needs);
        let variable = outline.add_operand(start.inputs[0], net.dtype(Port::first(merge))?);
        outline.arguments.insert(Port::first(merge), variable);
        outline.wait_for(start.controls.iter().copied());
        starts.insert(enter.node);
        body_end.inputs.push(next.inputs[0]);
        body_end.controls.extend(&next.controls);
        test_end.controls.extend(&node.needs.controls);
    }
    for enter in enters.iter().filter(|enter| !starts.contains(enter)) {
        let is_constant = net.nodes[*enter].def.get("is_constant") == Some(&Value::B(true));
        ensure!(is_constant, "node `{}` enters only the first iteration", net.name(*enter));
    }
    let mut ended = Vec::new();
    for switch in site.nodes(net, Role::Switch) {
        let needs = &net.nodes[switch].needs;
        if let Some(&variable) = outline.arguments.get(&needs.inputs[0]) {
            outline.arguments.insert(Port { node: switch, index: Scope::BODY }, variable);
            test_end.controls.extend(&needs.controls);
        }
    }
    for exit in site.nodes(net, Role::Exit) {
        let needs = &net.nodes[exit].needs;
        let Port { node, index } = needs.inputs[0];
        let switched = outline.arguments.get(&Port { node, index: Scope::BODY });
        let Some(&variable) = switched.filter(|_| index == 0) else {
            bail!("node `{}` does not give the last value of a loop variable", net.name(exit));
        };
        test_end.controls.extend(&needs.controls);
        ended.push((exit, variable));
    }

    let variables = outline.dtypes.len();
    outline.gather(net, &site, site.scope(Scope::HEADER), &test_end)?;
    outline.gather(net, &site, site.scope(Scope::BODY), &body_end)?;
    body_end.inputs.extend(outline.unchanged(variables));
    let name = beside(net.name(test), "While");
    let (cond, done) = outline.function(
        net,
        &mut site,
        &format!("{name}_cond"),
        &test_end,
        &FxHashSet::default(),
    )?;
    let done = done.into_iter().collect();
    let (body, _) = outline.function(net, &mut site, &format!("{name}_body"), &body_end, &done)?;

    let mut call = NodeDef::new(name, &outline.op("While"), [])
        .with("T", dtype_list(&outline.dtypes))
        .with("cond", Value::Func(Box::new(cond)))
        .with("body", Value::Func(Box::new(body)));
    let overlap = net.nodes[enters[0]].def.attr.get_key_value("parallel_iterations");
    call.attr.extend(overlap.map(|(name, value)| (name.clone(), value.clone())));
    let node = net.add(call, outline.call, site.construct().parent);
    for (exit, index) in ended {
        net.make_identity(exit, &[Port { node, index }], &[outline.dtypes[index]], Vec::new());
    }
    Ok(())
}
