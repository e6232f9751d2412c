// What the tests of pages share.
#pragma once

#include "support/browser.h"

namespace etforge::test {

// Runs `etforge COMMAND -o page.html` in the folder, requires its exit status, and opens the page.
void open_page_of(const std::string& command, Browser& browser, const Scratch& scratch,
                  int status = 0);
// Checks that no page has complained or made a request.
void check_quiet(const Browser& browser);

// The text of the tooltip, or nothing if it is hidden.
std::string tooltip_text(Browser& browser);
std::string hover(Browser& browser, Browser::Point point);
// Presses Tab until the focus is on an element that matches the selector, and requires that it is.
void tab_to(Browser& browser, const std::string& selector);
// Whether all of the first such element is drawn inside the window.
bool is_in_view(Browser& browser, const std::string& selector);

}  // namespace etforge::test
