#include "support/browser.h"

#include <array>
#include <cctype>
#include <chrono>
#include <csignal>
#include <map>
#include <stdexcept>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace etforge::test {

Browser::Browser() {
  start();
  try {
    const Json tab = call("Target.createTarget", Json::object({{"url", "about:blank"}}));
    session_ = call("Target.attachToTarget",
                    Json::object({{"targetId", tab["targetId"]}, {"flatten", true}}))["sessionId"]
                   .text();
    for (const std::string domain : {"Page", "Runtime", "Log", "Network"}) call(domain + ".enable");
  } catch (...) {
    stop();
    throw;
  }
}

Browser::~Browser() { stop(); }

void Browser::start() {
  std::vector<std::string> words = {"chromium",
                                    "--headless",
                                    "--remote-debugging-pipe",
                                    "--disable-gpu",
                                    "--disable-dev-shm-usage",
                                    "--disable-quic",
                                    "--no-first-run",
                                    "--disable-background-networking",
                                    "--disable-component-update",
                                    "--disable-sync",
                                    "--disable-extensions",
                                    "--disable-smooth-scrolling",
                                    "--host-resolver-rules=MAP * ~NOTFOUND",
                                    "--user-data-dir=" + (profile_ / "data")};
  // Chromium has no sandbox for root.
  if (::geteuid() == 0) words.emplace_back("--no-sandbox");
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::runtime_error("cannot make a socket pair");
  socket_ = ends[0];
  // It reads descriptor 3 and writes 4.
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int descriptor : {3, 4}) posix_spawn_file_actions_adddup2(&files, ends[1], descriptor);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (profile_ / "log").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t own_group;
  posix_spawnattr_init(&own_group);
  posix_spawnattr_setflags(&own_group, POSIX_SPAWN_SETPGROUP);
  const int failure =
      ::posix_spawnp(&process_, arguments[0], &files, &own_group, arguments.data(), environ);
  posix_spawnattr_destroy(&own_group);
  posix_spawn_file_actions_destroy(&files);
  ::close(ends[1]);
  if (failure == 0) return;
  ::close(socket_);
  throw std::runtime_error("cannot start chromium");
}

// It ends by itself when the pipe closes, and then clears its temporary files away.
void Browser::stop() const {
  ::close(socket_);
  for (int tenths = 0; tenths < 100; ++tenths) {
    if (::waitpid(process_, nullptr, WNOHANG) != 0) return;
    ::usleep(100'000);
  }
  ::kill(-process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

Json Browser::receive() {
  constexpr int kPatienceMilliseconds = 120'000;
  while (unread_.find('\0') == std::string::npos) {
    pollfd ready{socket_, POLLIN, 0};
    std::array<char, 65536> buffer{};
    const ssize_t count = ::poll(&ready, 1, kPatienceMilliseconds) > 0
                              ? ::read(socket_, buffer.data(), buffer.size())
                              : 0;
    if (count <= 0)
      throw std::runtime_error("chromium does not answer:\n" + slurp(profile_ / "log"));
    unread_.append(buffer.data(), count);
  }
  const std::size_t end = unread_.find('\0');
  Json message = Json::parse(std::string_view(unread_).substr(0, end), "chromium's message");
  unread_.erase(0, end + 1);
  return message;
}

void Browser::take_event(const Json& event) {
  const std::string& method = event["method"].text();
  const Json& details = event["params"];
  if (method == "Page.frameNavigated" && details["frame"]["url"].text() == url_)
    has_navigated_ = true;
  if (method == "Network.requestWillBeSent" && details["request"]["url"].text() != url_)
    requests_.push_back(details["request"]["url"].text());
  if (method == "Runtime.consoleAPICalled" || method == "Runtime.exceptionThrown" ||
      method == "Log.entryAdded")
    complaints_.push_back(details.dump());
}

Json Browser::call(const std::string& method, const Json& parameters) {
  Json request = Json::object({{"id", ++last_id_}, {"method", method}, {"params", parameters}});
  if (!session_.empty()) request.add("sessionId", session_);
  const std::string text = request.dump() + '\0';
  // If this fails, receive() says why.
  ::send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
  for (;;) {
    const Json message = receive();
    if (message["id"].as_unsigned() != last_id_) {
      take_event(message);
    } else if (message["error"].is_null() && message["result"]["exceptionDetails"].is_null()) {
      return message["result"];
    } else {
      throw std::runtime_error(request.dump() + message.dump());
    }
  }
}

void Browser::open(const std::string& file, int width) {
  call("Emulation.setDeviceMetricsOverride",
       Json::object(
           {{"width", width}, {"height", 900}, {"deviceScaleFactor", 1}, {"mobile", false}}));
  url_ = "file://" + file;
  has_navigated_ = false;
  call("Page.navigate", Json::object({{"url", url_}}));
  while (!has_navigated_) take_event(receive());
  if (!becomes_true(
          "document.readyState === 'complete' && !document.querySelector('[aria-busy=true]')"))
    throw std::runtime_error(file + " stays busy\n" + Json::array(complaints_).dump());
}

bool Browser::becomes_true(const std::string& expression) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (evaluate(expression) != "true") {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

std::string Browser::evaluate(const std::string& expression) {
  const std::string script =
      "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))).then(() "
      "=> (" +
      expression + ")).then(String)";
  return call("Runtime.evaluate",
              Json::object({{"expression", script}, {"awaitPromise", true}}))["result"]["value"]
      .text();
}

std::string Browser::text_of(const std::string& selector) {
  return evaluate("document.querySelector(" + json_quote(selector) + ").innerText");
}

Browser::Point Browser::point_in(const std::string& element, double across, double down) {
  evaluate(element + ".scrollIntoView({block: 'center'})");
  const Json box =
      Json::parse(evaluate("JSON.stringify(" + element + ".getBoundingClientRect())"), "a box");
  return {*box["x"].as_double() + across * *box["width"].as_double(),
          *box["y"].as_double() + down * *box["height"].as_double()};
}

void Browser::mouse(const char* type, Point point, int buttons) {
  const bool hovers = buttons == 0 && std::string_view(type) == "mouseMoved";
  call("Input.dispatchMouseEvent", Json::object({{"type", type},
                                                 {"x", point.x},
                                                 {"y", point.y},
                                                 {"button", hovers ? "none" : "left"},
                                                 {"buttons", buttons},
                                                 {"clickCount", hovers ? 0 : 1}}));
}

void Browser::move_to(Point point) { mouse("mouseMoved", point, 0); }

void Browser::wheel(Point point, double pixels) {
  move_to(point);
  call("Input.dispatchMouseEvent", Json::object({{"type", "mouseWheel"},
                                                 {"x", point.x},
                                                 {"y", point.y},
                                                 {"deltaX", 0},
                                                 {"deltaY", pixels}}));
}

void Browser::drag(Point from, Point to) {
  move_to(from);
  mouse("mousePressed", from, 1);
  mouse("mouseMoved", to, 1);
  mouse("mouseReleased", to, 0);
}

void Browser::click(Point point) { drag(point, point); }

void Browser::click_button(const std::string& label) {
  click(point_in("[...document.querySelectorAll('button')].find((b) => b.textContent.startsWith(" +
                     json_quote(label) + "))",
                 0.5, 0.5));
}

void Browser::type(const std::string& text) {
  call("Input.insertText", Json::object({{"text", text}}));
}

void Browser::press(const std::string& key, bool with_shift) {
  // The browser's own actions, such as moving the focus, go by these codes.
  const std::map<std::string, int> codes = {{"Tab", 9},         {"Enter", 13},     {"Escape", 27},
                                            {"PageUp", 33},     {"PageDown", 34},  {"End", 35},
                                            {"Home", 36},       {"ArrowLeft", 37}, {"ArrowUp", 38},
                                            {"ArrowRight", 39}, {"ArrowDown", 40}};
  constexpr int kShift = 8;
  const bool is_character = key.size() == 1;
  const auto letter = static_cast<unsigned char>(key.at(0));
  int code = std::isalnum(letter) != 0 || letter == ' ' ? std::toupper(letter) : 0;
  if (!is_character) code = codes.at(key);
  Json event = Json::object({{"type", "keyDown"},
                             {"key", key},
                             {"windowsVirtualKeyCode", code},
                             {"modifiers", with_shift ? kShift : 0}});
  if (is_character || key == "Enter") event.add("text", is_character ? key : "\r");
  call("Input.dispatchKeyEvent", event);
  event.set("type", "keyUp");
  call("Input.dispatchKeyEvent", event);
}

std::string Browser::clipboard() {
  call("Browser.setPermission",
       Json::object(
           {{"permission", Json::object({{"name", "clipboard-read"}})}, {"setting", "granted"}}));
  return evaluate("navigator.clipboard.readText()");
}

}  // namespace etforge::test
