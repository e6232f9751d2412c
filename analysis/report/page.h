#pragma once

#include <span>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"
#include "etforge/base/embedded_file.h"
#include "etforge/base/json.h"

// Self-contained HTML pages. A view is a folder of scripts under page/, one of which defines
// `showView(data)`; it may use all that page/shared/ defines.
namespace etforge {

// `data` reaches the view unchanged, and no string in it or in `title` can become markup.
std::string page_of(std::string_view view, std::string_view title, const Json& data);

// Throws Error unless a browser would open a file of this name as a page.
void check_page_name(std::string_view file);

// Returns `bulk` deflated and in base64, for the page's `unpack()`.
Json packed(const Json& bulk);

// Formats the findings for the page's `findingsCard()`.
Json findings_for_page(const Diagnostics& findings);

std::span<const EmbeddedFile> page_files();

}  // namespace etforge
