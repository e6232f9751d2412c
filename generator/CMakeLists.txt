etforge_library(generator
  SOURCES algorithm_source.cc attribute_values.cc budget.cc builtins.cc builtins_lists.cc
          builtins_mesh.cc builtins_numbers.cc builtins_operations.cc compile_code.cc
          compile_file.cc compile_names.cc emitter.cc lexer.cc machine.cc machine_calls.cc mesh.cc
          number.cc operators.cc parse_expression.cc parse_number.cc parser.cc rank_view.cc settings.cc source.cc spellings.cc stream_names.cc
          value.cc workload.cc
          tensor/axis_set.cc tensor/backward.cc tensor/builtins_tape.cc tensor/builtins_tensor.cc
          tensor/dataflow.cc tensor/placement.cc tensor/recording.cc tensor/replay.cc
          tensor/tensor.cc
  PUBLIC etforge::trace
  PRIVATE fmt::fmt)
etforge_embed(etforge_generator bundled_workloads ${PROJECT_SOURCE_DIR}/workloads *.workload)
# GCC 12 loses track of a Value's kind, and then takes a small integer for a bad pointer.
target_compile_options(etforge_generator PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>)
