#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "etforge/generator/syntax/syntax.h"

namespace etforge::language {

// Finds a wait() for a stream that no block names. A rank may well wait for one that it has not
// opened, so only the text of the whole program tells a slip.
class StreamNames {
 public:
  // `source` must outlive this.
  void note(const Source& source, const Syntax& syntax);
  Diagnostics warnings() const;

 private:
  void note_wait(const Source& source, const Syntax& argument);

  std::set<std::string> opened_;
  bool has_computed_names_ = false;
  std::map<std::string, std::pair<const Source*, Span>> awaited_;  // Each at its first place.
};

}  // namespace etforge::language
