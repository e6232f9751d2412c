file(GLOB sources CONFIGURE_DEPENDS *.cc chakra_tools/*.cc commands/*.cc)
etforge_library(cli SOURCES ${sources}
  PUBLIC etforge::api PRIVATE etforge::trace_json cxxopts::cxxopts fmt::fmt)

# Where the compiler sees into operator new, it takes each delete for a mismatch.
set_source_files_properties(programs/allocator.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(program etforge chakra_jsonizer chakra_trace_link et_converter et_generator et_visualizer
                timeline_visualizer)
  add_executable(${program} programs/${program}.cc)
  target_link_libraries(${program} PRIVATE etforge::cli)
  etforge_warnings(${program})
  install(TARGETS ${program})
  add_dependencies(product ${program})
  # Sanitizers bring their own allocator.
  if(mimalloc_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_sources(${program} PRIVATE programs/allocator.cc)
    target_link_libraries(${program} PRIVATE mimalloc)
  endif()
endforeach()

# The names that Chakra's later versions gave its tools.
function(etforge_second_name program name)
  add_custom_command(TARGET ${program} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${program} $<TARGET_FILE_DIR:${program}>/${name})
  install(FILES $<TARGET_FILE_DIR:${program}>/${name} TYPE BIN)
endfunction()
etforge_second_name(et_generator chakra_generator)
etforge_second_name(timeline_visualizer chakra_timeline_visualizer)
etforge_second_name(et_converter chakra_converter)
etforge_second_name(et_visualizer chakra_visualizer)
