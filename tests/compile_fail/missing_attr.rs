use opsmith::{Tensor, op};

op! {
    dialect cards;

    REGISTER_OP("Deal").Input("deck: T").Output("hands: players * T").Output("rest: T")
        .Attr("players: int >= 1").Attr("T: type");
}

fn main() {
    let _ = cards::deal(Tensor::from([1, 2, 3]));
}
