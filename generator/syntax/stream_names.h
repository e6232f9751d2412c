#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "etforge/generator/syntax/syntax.h"

namespace etforge::language {

// Warns of a wait() for a stream that no async block names. A rank may validly wait for a stream
// that it never opened, so only the text of the whole program can reveal a typo.
class StreamNames {
 public:
  // `source` must outlive this.
  void note(const Source& source, const Syntax& syntax);
  Diagnostics warnings() const;

 private:
  void note_wait(const Source& source, const Syntax& argument);

  std::set<std::string> opened_;
  bool has_computed_names_ = false;
  std::map<std::string, std::pair<const Source*, Span>> awaited_;  // Each name's first wait().
};

}  // namespace etforge::language
