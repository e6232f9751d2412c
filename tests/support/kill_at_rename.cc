// A library for LD_PRELOAD that kills the program just before its $KILL_AT_RENAME-th rename.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <fcntl.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
extern "C" int rename(const char* from, const char* to) noexcept {
  static std::atomic<long> count = 0;
  const char* last = std::getenv("KILL_AT_RENAME");
  if (last && ++count == std::strtol(last, nullptr, 10)) std::raise(SIGKILL);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
