// A library for LD_PRELOAD that kills the program just before its $KILL_AT_RENAME-th rename.
#include <csignal>
#include <cstdlib>

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int renameat2(int from_folder, const char* from, int to_folder, const char* to,
                         unsigned flags) noexcept {
  static long count = 0;  // Only one thread renames.
  const char* last = std::getenv("KILL_AT_RENAME");
  if (last && ++count == std::strtol(last, nullptr, 10)) std::raise(SIGKILL);
  return static_cast<int>(syscall(SYS_renameat2, from_folder, from, to_folder, to, flags));
}

extern "C" int rename(const char* from, const char* to) noexcept {
  return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}
