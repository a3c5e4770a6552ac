//! TensorFlow's protocol buffers, to and from the opsmith model.
