#include "cli/child.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "tegula/core/error.hpp"

namespace tegula::cli {
namespace {

[[noreturn]] void fail_to(std::string_view what) {
  detail::fail(Error::Kind::device, "cannot ", what, ": ", std::generic_category().message(errno));
}

[[noreturn]] void serve(const std::function<void(const LineSink&)>& work, int pipe, double seconds) noexcept {
  // If the parent is killed, nobody else would end a hang.
  alarm(static_cast<unsigned>(std::ceil(seconds)) + 5);
  work([pipe](const std::string& line) {
    const std::string text = line + '\n';
    for (std::size_t sent = 0; sent < text.size();) {
      const ssize_t count = write(pipe, text.data() + sent, text.size() - sent);
      if (count < 0 && errno != EINTR) std::_Exit(1);
      sent += std::max<ssize_t>(count, 0);
    }
  });
  std::_Exit(0);
}

/// A running child and the pipe from it. Unless it was waited for, it is killed.
class Child {
 public:
  Child(pid_t id, int pipe) : id_(id), pipe_(pipe) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    close(pipe_);
    // One that is stuck in a driver may take long to die, so it is not waited for.
    if (id_ > 0) kill(id_, SIGKILL);
  }

  /// Gives its status, once it has ended.
  int wait() {
    int status = 0;
    while (waitpid(id_, &status, 0) < 0) {
      if (errno != EINTR) fail_to("wait for the child process");
    }
    id_ = 0;
    return status;
  }

 private:
  pid_t id_;
  int pipe_;
};

}  // namespace

std::optional<std::string> run_in_child(const std::function<void(const LineSink&)>& work, const LineSink& on_line,
                                        std::chrono::duration<double> limit) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + limit;
  // A program can inherit an order to ignore its children, which would lose their statuses.
  std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) fail_to("make a pipe");
  const pid_t id = fork();
  if (id == 0) {
    close(ends[0]);
    serve(work, ends[1], limit.count());
  }
  Child child(id, ends[0]);
  if (id < 0) fail_to("start a child process");
  close(ends[1]);

  std::string text;
  for (ssize_t count = -1; count != 0;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return detail::concat("did not finish within ", limit.count(), " s");
    pollfd from{.fd = ends[0], .events = POLLIN, .revents = 0};
    if (poll(&from, 1, static_cast<int>(left.count())) <= 0) continue;
    std::array<char, 4096> buffer{};
    count = read(ends[0], buffer.data(), buffer.size());
    text.append(buffer.data(), std::max<ssize_t>(count, 0));
    for (auto end = text.find('\n'); end != std::string::npos; end = text.find('\n')) {
      on_line(text.substr(0, end));
      text.erase(0, end + 1);
    }
  }
  const int status = child.wait();
  if (WIFSIGNALED(status)) return detail::concat("was ended by signal ", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return detail::concat("ended with status ", WEXITSTATUS(status));
  return std::nullopt;
}

}  // namespace tegula::cli
