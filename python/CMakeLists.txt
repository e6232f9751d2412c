find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(etforge_python NO_EXTRAS binding.cc)
target_link_libraries(etforge_python PRIVATE etforge::api)
# Only the module's entry point is exported, so that no symbol clashes with another module's.
target_link_options(etforge_python PRIVATE LINKER:--exclude-libs,ALL)
etforge_warnings(etforge_python)

# With this build folder on PYTHONPATH, the package works without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/etforge)
set_target_properties(etforge_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS etforge/*.py etforge/*.pyi etforge/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS etforge_python DESTINATION etforge COMPONENT python)
  install(TARGETS etforge DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
