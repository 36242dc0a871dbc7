#include "cpu/threads.hpp"

#include <unistd.h>

namespace tegula::cpu {
namespace {

const pid_t loaded_in = getpid();

}  // namespace

// A user's static initialiser may run before ours.
bool is_forked_child() { return loaded_in != 0 && getpid() != loaded_in; }

}  // namespace tegula::cpu
