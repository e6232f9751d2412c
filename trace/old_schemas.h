#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

// Chakra's schemas of 2023: the first one, 0.0.2, and 0.0.3 before and after it gained unsigned
// attributes. Files do not say which they use, so it is worked out from the fields that occur.
// Everything here throws wire::Malformed.
namespace etforge {

// Whether a file's first message is today's header, or that of 0.0.3. Otherwise it is a node.
bool is_header(std::string_view message);
bool is_old_header(std::string_view message);

// Examines all the nodes of a file, and then translates each into today's schema.
class SchemaDetective {
 public:
  std::string translate_header(std::string_view header);
  void examine(std::string_view node);

  bool is_old() const { return has_old_attributes_ || is_first_schema(); }
  std::string translate_node(std::string_view node) const;

 private:
  bool is_first_schema() const;
  void examine_attribute(std::string_view attribute);
  std::size_t variant() const;

  bool has_old_attributes_ = false;  // Fields that only 0.0.2 and 0.0.3 have.
  bool has_current_fields_ = false;
  bool has_first_schema_marks_ = false;
  std::array<bool, 3> variant_possible_{true, true, true};
};

}  // namespace etforge
