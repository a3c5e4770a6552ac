//! Tensors by position, in a tree whose nodes its clones share.
//!
//! Cloning is free, and a change copies only the path to one leaf, or nothing where no clone is
//! left. So a loop stays linear even if it reads a list again after it has changed it.

use opsmith_model::Tensor;
use std::sync::Arc;

const BITS: u32 = 4;
const WIDTH: usize = 1 << BITS;

#[derive(Clone, Default)]
pub(super) struct Sparse {
    root: Option<Node>,
    /// The number of branches above each leaf.
    height: u32,
    count: usize,
}

#[derive(Clone)]
enum Node {
    Leaf(Arc<[Option<Tensor>; WIDTH]>),
    Branch(Arc<[Option<Node>; WIDTH]>),
}

fn digit(position: usize, level: u32) -> usize {
    (position >> (level * BITS)) % WIDTH
}

impl Sparse {
    /// How many positions hold a tensor.
    pub fn count(&self) -> usize {
        self.count
    }

    fn reaches(&self, position: usize) -> bool {
        position >> (self.height * BITS) < WIDTH
    }

    pub fn get(&self, position: usize) -> Option<&Tensor> {
        let mut node = self.root.as_ref().filter(|_| self.reaches(position))?;
        for level in (0..=self.height).rev() {
            match node {
                Node::Branch(children) => node = children[digit(position, level)].as_ref()?,
                Node::Leaf(items) => return items[digit(position, 0)].as_ref(),
            }
        }
        None
    }

    /// Puts a tensor, or none, at a position, and gives what was there.
    pub fn replace(&mut self, position: usize, item: Option<Tensor>) -> Option<Tensor> {
        while !self.reaches(position) {
            let mut children: [_; WIDTH] = Default::default();
            children[0] = self.root.take();
            (self.root, self.height) = (Some(Node::Branch(children.into())), self.height + 1);
        }
        let (mut slot, mut level) = (&mut self.root, self.height);
        loop {
            let empty = || match level {
                0 => Node::Leaf(Arc::default()),
                _ => Node::Branch(Arc::default()),
            };
            match slot.get_or_insert_with(empty) {
                Node::Branch(children) => {
                    slot = &mut Arc::make_mut(children)[digit(position, level)];
                    level -= 1;
                }
                Node::Leaf(items) => {
                    self.count += usize::from(item.is_some());
                    let old =
                        std::mem::replace(&mut Arc::make_mut(items)[digit(position, 0)], item);
                    self.count -= usize::from(old.is_some());
                    return old;
                }
            }
        }
    }

    /// Each tensor with its position, in order.
    pub fn entries(&self) -> Vec<(usize, &Tensor)> {
        fn gather<'a>(node: &'a Option<Node>, prefix: usize, all: &mut Vec<(usize, &'a Tensor)>) {
            let positions = prefix * WIDTH..;
            match node {
                Some(Node::Branch(children)) => {
                    positions.zip(children.iter()).for_each(|(at, child)| gather(child, at, all));
                }
                Some(Node::Leaf(items)) => {
                    let items = positions.zip(items.iter());
                    all.extend(items.filter_map(|(at, item)| Some((at, item.as_ref()?))));
                }
                None => {}
            }
        }
        let mut all = Vec::with_capacity(self.count);
        gather(&self.root, 0, &mut all);
        all
    }
}

#[test]
fn clones_behave_like_maps_of_their_own() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut versions = vec![(Sparse::default(), std::collections::BTreeMap::new())];
    for step in 0..2000 {
        let chosen = random.usize(..versions.len());
        if step % 100 == 0 {
            versions.push(versions[chosen].clone());
        }
        let (sparse, map) = &mut versions[chosen];
        let bits = random.u32(1..32);
        let position = random.usize(..1 << bits);
        assert_eq!(sparse.get(position), map.get(&position));
        let item = (random.u8(..4) > 0).then(|| Tensor::scalar(step).into_dyn());
        let old = item.clone().and_then(|it| map.insert(position, it));
        let old = if item.is_some() { old } else { map.remove(&position) };
        assert_eq!(sparse.replace(position, item), old);
    }
    for (sparse, map) in &versions {
        assert_eq!(sparse.count(), map.len());
        assert!(sparse.entries().into_iter().eq(map.iter().map(|(&at, item)| (at, item))));
    }
}
