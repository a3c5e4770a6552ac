sources: [audio_ops.cc]
dialect: audio
output: src/ops
