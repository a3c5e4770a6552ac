opsmith::op! {
    dialect demo;

    Set<T: Flaot>(x: T) -> (y: T);

    Dimension<T>(x: T[rows, n]) -> (y: T[rowz]);

    Function<T: Float>(x: T) -> (y: T) { sigmod(x) }

    Mixed<T: Float>(x: T, n: i32) -> (y: T) { x * n }

    #[shape_fn(missing)]
    Hook<T>(x: T) -> (y: T);

    REGISTER_OP("Oops").Input("rows: widths").Attr("widths: list(int)");
}

opsmith::op! {
    dialect twice;

    RowSum();
    row_sum();
}

fn main() {}
