//! Putting the ops of a file into an order in which they can be added.

#[derive(Clone, Copy)]
enum State {
    Unseen,
    Waiting,
    Placed,
}

/// The numbers below `len`, each after its inputs and otherwise rising. The error is on a cycle.
pub(crate) fn dependency_order<I: Iterator<Item = usize>>(
    len: usize,
    inputs: impl Fn(usize) -> I,
) -> Result<Vec<usize>, usize> {
    let mut states = vec![State::Unseen; len];
    let mut order = Vec::with_capacity(len);
    let mut waiting = Vec::new();
    for root in 0..len {
        let mut next = Some(root);
        loop {
            match next.map(|node| (node, states[node])) {
                Some((node, State::Unseen)) => {
                    states[node] = State::Waiting;
                    waiting.push((node, inputs(node)));
                }
                Some((node, State::Waiting)) => return Err(node),
                Some((_, State::Placed)) | None => {}
            }
            let Some((node, inputs)) = waiting.last_mut() else { break };
            next = inputs.next();
            if next.is_none() {
                states[*node] = State::Placed;
                order.push(*node);
                waiting.pop();
            }
        }
    }
    Ok(order)
}
