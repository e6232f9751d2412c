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

# The program writes its own completions, so one for another processor has none to install.
if(NOT CMAKE_CROSSCOMPILING)
  set(scripts ${CMAKE_CURRENT_BINARY_DIR}/completions)
  file(MAKE_DIRECTORY ${scripts})
  add_custom_command(TARGET etforge POST_BUILD
    COMMAND $<TARGET_FILE:etforge> completions bash > ${scripts}/etforge
    COMMAND $<TARGET_FILE:etforge> completions zsh > ${scripts}/_etforge)
  install(FILES ${scripts}/etforge DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  # Under /usr, Debian's zsh looks only in the second folder.
  foreach(folder site-functions vendor-completions)
    install(FILES ${scripts}/_etforge DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
  endforeach()
endif()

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
