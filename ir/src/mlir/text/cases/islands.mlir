func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> attributes {tf.entry_function = {inputs = "x:0", outputs = "y"}} {
  %result = tf_executor.graph {
    %a, %first = tf_executor.island {
      %0 = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32> loc("a")
      %1 = "tf.Neg"(%0) {device = "/cpu:0"} : (tensor<2xf32>) -> tensor<2xf32> loc("x")
      tf_executor.yield %1 : tensor<2xf32>
    }
    %b:2 = tf_executor.island(%first) wraps "tf.Neg"(%a) : (tensor<2xf32>) -> tensor<2xf32> loc("b")
    tf_executor.fetch %b#0 : tensor<2xf32>
  }
  return %result : tensor<2xf32>
}
