etforge_library(cli
  SOURCES arguments.cc command.cc console.cc generate.cc list.cc old_generators.cc programs.cc
          shared_flags.cc stats.cc table.cc
          verify.cc
  PRIVATE etforge::analysis cxxopts::cxxopts fmt::fmt)

add_executable(etforge etforge.cc)
add_executable(et_generator et_generator.cc)
foreach(program etforge et_generator)
  target_link_libraries(${program} PRIVATE etforge::cli)
  etforge_warnings(${program})
  # Sanitizers bring their own allocator.
  if(mimalloc_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_sources(${program} PRIVATE allocator.cc)
    target_link_libraries(${program} PRIVATE mimalloc)
  endif()
endforeach()
add_custom_command(TARGET et_generator POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink et_generator $<TARGET_FILE_DIR:et_generator>/chakra_generator)
