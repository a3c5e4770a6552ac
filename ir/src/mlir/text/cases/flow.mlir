module attributes {tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 2474 : i32}} {
  func.func @main() {
    tf_executor.graph {
      %0:2, %c0 = tf_executor.NextIteration.Source : tensor<i32> loc(fused["NextIteration.Source:", "next"])
      %1, %c1 = tf_executor.island wraps "tf.Placeholder"() : () -> tensor<i32> loc(fused["Placeholder:", "x"])
      %2, %c2 = tf_executor.Enter %1 frame "w" parallel_iterations 2 constant : tensor<i32> loc(fused["Enter:", "enter"])
      %3:2, %c3 = tf_executor.Merge %2, %0#0, %c1 : tensor<i32> {T = i32} loc(fused["Merge:", "merge"])
      %4, %c4 = tf_executor.island wraps "tf.Placeholder"() : () -> tensor<*xi1> loc(fused["Placeholder:", "p"])
      %5, %c5 = tf_executor.LoopCond %4 : (tensor<*xi1>) -> (tensor<i1>, !tf_executor.control) loc(fused["LoopCond:", "cond"])
      %6:2, %c6 = tf_executor.Switch %3#0, %5 : tensor<i32> loc(fused["Switch:", "switch"])
      %7:2, %c7 = tf_executor._SwitchN %6#1, %1 of 2 (%c4) : tensor<i32> loc(fused["_SwitchN:", "pick"])
      %c8 = tf_executor.ControlTrigger %c6, %c7 loc(fused["ControlTrigger:", "trigger"])
      tf_executor.NextIteration.Sink [%0#1] %7#1, %c8 : tensor<i32> loc(fused["NextIteration.Sink:", "sink"])
      %9, %c9 = tf_executor.Exit %6#0 : tensor<i32> loc(fused["Exit:", "exit"])
      tf_executor.fetch
    }
    func.return
  }
}
