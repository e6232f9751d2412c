etforge_library(generator PUBLIC etforge::trace PRIVATE fmt::fmt)
etforge_embed(etforge_generator bundled_workloads ${PROJECT_SOURCE_DIR}/workloads *.workload)
# GCC 12 loses track of a Value's kind, and then takes a small integer for a bad pointer.
target_compile_options(etforge_generator PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>)
