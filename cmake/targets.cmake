# Helpers that every folder's CMakeLists.txt uses.

# All that `cmake --install` delivers: the programs and the libraries, without tests and benchmarks.
add_custom_target(product)

# Adds a source folder, whose headers are then included as "etforge/<folder>/<name>.h". Each folder
# has an include path of its own, so a library can include only the folders that it links.
function(etforge_add_folder folder)
  set(ETFORGE_FOLDER_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${ETFORGE_FOLDER_INCLUDE_DIR}/etforge)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${ETFORGE_FOLDER_INCLUDE_DIR}/etforge/${folder} SYMBOLIC)
  add_subdirectory(${folder})
endfunction()

function(etforge_warnings target)
  # Designated initializers leave members at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  # GCC 12 reports false overlaps inside std::string's operator+ (GCC bug 105651).
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  if(ETFORGE_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# Defines the static library etforge::<name>. Without SOURCES, it takes all source files in and below
# this folder that no earlier library here has taken.
function(etforge_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
    list(REMOVE_ITEM ARG_SOURCES ${taken_sources})
  endif()
  set(taken_sources ${taken_sources} ${ARG_SOURCES} PARENT_SCOPE)
  add_library(etforge_${name} STATIC ${ARG_SOURCES})
  add_library(etforge::${name} ALIAS etforge_${name})
  target_include_directories(etforge_${name} PUBLIC $<BUILD_INTERFACE:${ETFORGE_FOLDER_INCLUDE_DIR}>)
  target_link_libraries(etforge_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  # Fused multiply-adds would make times differ between processors.
  target_compile_options(etforge_${name} PRIVATE -ffp-contract=off)
  # Shared libraries, such as the Python module, link these. Without interposition that costs no speed.
  set_target_properties(etforge_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(etforge_${name} PRIVATE -fno-semantic-interposition)
  etforge_warnings(etforge_${name})
endfunction()

# Compiles the files under `root` that match `pattern` into `target`, as the function
# `std::span<const EmbeddedFile> etforge::<function>()`.
function(etforge_embed target function root pattern)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${root}/${pattern})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DROOT=${root} "-DFILES=${files}"
            -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
