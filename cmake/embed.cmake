# Writes OUTPUT, a C++ file whose FUNCTION returns FILES, each named by its path below ROOT less
# the suffix. Run by etforge_embed().

set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(REGEX REPLACE "\\.[a-z]+$" "" name ${name})
  file(READ ${path} text)
  string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"etforge/base/embedded_file.h\"
namespace etforge {
std::span<const EmbeddedFile> ${FUNCTION}() {
  static const EmbeddedFile files[] = {\n${entries}  };
  return files;
}
}
")
