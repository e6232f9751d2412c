etforge_library(search PUBLIC etforge::analysis PRIVATE fmt::fmt)
