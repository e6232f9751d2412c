etforge_library(search PUBLIC etforge::analysis etforge::serving PRIVATE fmt::fmt)
