"""Prints the flags that build C++ against the installed TensorFlow, one to a line."""

import tensorflow as tf

if __name__ == "__main__":
    paths = tf.sysconfig
    flags = [*paths.get_compile_flags(), *paths.get_link_flags()]
    print(*flags, f"-Wl,-rpath,{paths.get_lib()}", sep="\n")
