version: 1
dialect: demo
ops:
  Gate:
    summary: 'Gates: smoothly.'
    description: |-
      Two lines,
        the second indented.
    rust_name: gated
    traits:
    - stateful
    deprecation:
      version: 9
      explanation: Use Door.
    inputs:
      x: T[..s]
      more:
        type: '[T; N]'
        doc: 'true'
    outputs:
      y:
        type: T[..s]
        full_type: 'type_id: TFT_ANY'
    attrs:
      beta: float = 1e-7
      T: '{Float, i32} = f32'
      N: int >= 2
      edge: '{"wrap", "cut"} = "wrap"'
    where:
    - rank(x) <= 4
    shape_fn: crate::gate
    body: let g = sigmoid(beta * x); x * g
---
version: 1
dialect: lab
ops:
  loop.body:
    inputs:
      0:
        arity: variadic
        constraint:
          summary: index
          predicate:
            not:
              any:
              - cpp: isa<A>($_self)
              - all: []
          exact:
            tensor:
            - f32
            - - null
              - 2
      1:
        type: '[f32]'
        effects:
        - kind: read
          resource: Stack
        arity:
          nested: sizes
    attrs:
      sizes:
        type: '[int]'
        foreign_default:
          foreign: '{kOne, kTwo}'
      count:
        type: int
        derived:
          side: input
          group: 0
          property: count
        constraint:
          summary: 64-bit integer
    cpp_shape_fn: '[](auto* c) {}'
    regions:
    - name: body
      variadic: true
    successors:
    - name: next
    ods_traits:
    - name: AllTypesMatch
      params:
      - a
      - '1'
