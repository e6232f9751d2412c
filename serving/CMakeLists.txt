etforge_library(serving PUBLIC etforge::input PRIVATE fmt::fmt)
