#include "etforge/generator/syntax/source.h"

#include "etforge/base/diagnostic_text.h"

namespace etforge {

Source Source::read(const Path& path, const Limits& limits) {
  return {path.string(), read_text(path, limits), path};
}

std::optional<Source> Source::bundled(std::string_view name) {
  const EmbeddedFile* file = find_embedded(bundled_workloads(), name);
  if (!file) return std::nullopt;
  return Source{std::string(name) + ".workload", std::string(file->text), {}, false};
}

}  // namespace etforge

namespace etforge::language {

TextLocation locate(const Source& source, Span span) {
  return etforge::locate(source.name, source.text, span.start, span.end - span.start);
}

void fail_at(const Source& source, Span span, std::string_view code, std::string message,
             std::string hint) {
  throw Error({.code = code,
               .message = std::move(message),
               .hint = std::move(hint),
               .location = locate(source, span)});
}

}  // namespace etforge::language
