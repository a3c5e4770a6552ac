//! Raising conditionals to `If` and `Case`.

use super::Site;
use super::net::{Needs, Net, Port, Role, dtype_list};
use super::outline::{Outline, beside};
use super::scopes::Scope;
use opsmith_model::{DType, Result, Tensor, ensure};
use opsmith_proto::NodeDef;
use opsmith_proto::attr_value::{ListValue, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

pub(super) fn raise(net: &mut Net<'_>, mut site: Site<'_>, count: usize) -> Result<()> {
    let (switches, merges) = (site.nodes(net, Role::Switch), site.nodes(net, Role::Merge));
    // In another construct, what leads to no `Merge` can never be fetched.
    let is_joined = !merges.is_empty() || site.construct().parent != Scope::ROOT;
    ensure!(is_joined, "no Merge joins the branches of node `{}`", net.name(switches[0]));
    for merges in conditionals(net, &site, &merges) {
        raise_one(net, &mut site, count, switches[0], &merges)?;
    }
    // Only a control edge can still lead to one of these.
    for at in switches {
        let (dtype, needs) = (net.dtype(Port::first(at))?, net.nodes[at].needs.clone());
        net.make_identity(at, &needs.inputs[..1], &[dtype], needs.controls);
        net.nodes[at].is_spare = true;
    }
    Ok(())
}

/// Groups the `Merge` nodes whose branches share a node. One predicate may steer many conditionals,
/// each of which reads the results of the last.
fn conditionals(net: &Net<'_>, site: &Site<'_>, merges: &[usize]) -> Vec<Vec<usize>> {
    fn leader(links: &mut [usize], mut at: usize) -> usize {
        while links[at] != at {
            links[at] = links[links[at]];
            at = links[at];
        }
        at
    }
    let (mut links, mut owners) = (Vec::from_iter(0..merges.len()), FxHashMap::default());
    for (own, &merge) in merges.iter().enumerate() {
        let mut waiting = vec![merge];
        while let Some(at) = waiting.pop() {
            for source in net.nodes[at].needs.sources().filter(|&it| site.holds(net, it)) {
                match owners.insert(source, own) {
                    Some(other) => {
                        let other = leader(&mut links, other);
                        links[other] = own;
                    }
                    None => waiting.push(source),
                }
            }
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (own, &merge) in merges.iter().enumerate() {
        groups.entry(leader(&mut links, own)).or_default().push(merge);
    }
    groups.into_values().collect()
}

fn raise_one(
    net: &mut Net<'_>,
    site: &mut Site<'_>,
    count: usize,
    switch: usize,
    merges: &[usize],
) -> Result<()> {
    let is_if = net.nodes[switch].def.op == "Switch";
    let op = if is_if { "If" } else { "Case" };
    let name = beside(net.name(merges[0]), op);
    let (mut outline, mut ends) = (Outline::default(), vec![Needs::default(); count]);
    let mut results = Vec::new();
    for &merge in merges {
        let Needs { inputs, controls } = net.nodes[merge].needs.clone();
        let mut dtypes = vec![net.dtype(Port::first(merge))?];
        let tells_index = net.nodes[merge].tells_index;
        for (position, &port) in (0..).zip(&inputs) {
            let scope = net.scope_of(port);
            ends[scope.branch].inputs.push(port);
            if tells_index {
                let index = net.add(constant(&name, position), Needs::default(), scope);
                ends[scope.branch].inputs.push(Port::first(index));
            }
        }
        dtypes.extend(tells_index.then_some(DType::I32 as i32));
        results.push(dtypes);
        for control in controls {
            match net.nodes[control].scope {
                Scope { construct, branch } if construct == site.id && branch < count => {
                    ends[branch].controls.push(control);
                }
                _ => outline.wait_for([control]),
            }
        }
    }
    for (branch, end) in ends.iter().enumerate() {
        outline.gather(net, site, site.scope(branch), end)?;
    }
    let mut functions = Vec::new();
    for (branch, end) in ends.iter().enumerate() {
        let name = match is_if {
            true => format!("{name}_{}", branch == 1),
            false => format!("{name}_{branch}"),
        };
        functions.push(outline.function(net, site, &name, end, &FxHashSet::default())?.0);
    }

    let call = NodeDef::new(name, &outline.op(op), [])
        .with("Tin", dtype_list(&outline.dtypes))
        .with("Tout", dtype_list(&results.concat()));
    let call = match <[_; 2]>::try_from(functions) {
        Ok([otherwise, then]) if is_if => call
            .with("Tcond", Value::Type(DType::Bool as i32))
            .with("then_branch", Value::Func(Box::new(then)))
            .with("else_branch", Value::Func(Box::new(otherwise))),
        functions => {
            let func = functions.map_or_else(|all| all, Vec::from);
            call.with("branches", Value::List(Box::new(ListValue { func, ..ListValue::default() })))
        }
    };
    outline.call.inputs.insert(0, outline.chooser.unwrap_or(net.nodes[switch].needs.inputs[1]));
    let node = net.add(call, outline.call, site.construct().parent);
    let mut ports = (0..).map(|index| Port { node, index });
    for (&merge, dtypes) in merges.iter().zip(results) {
        let ports: Vec<_> = ports.by_ref().take(dtypes.len()).collect();
        net.make_identity(merge, &ports, &dtypes, Vec::new());
    }
    Ok(())
}

fn constant(scope: &str, value: i32) -> NodeDef {
    let value = Value::Tensor(Box::new(Tensor::scalar(value).as_dyn().into()));
    let node = NodeDef::new(format!("{scope}/value_index"), "Const", []);
    node.with("dtype", Value::Type(DType::I32 as i32)).with("value", value)
}
