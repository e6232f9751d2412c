etforge_library(cost PUBLIC etforge::system PRIVATE fmt::fmt)
