#include "blas/gemm.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "ops/matmul_choice.hpp"
#include "runtime/settings.hpp"

namespace tegula::blas {
namespace {

/// In one write, so that the lines of several threads or ranks stay whole.
template <class... Parts>
void say(const Parts&... parts) {
  static_cast<void>(std::fputs(detail::concat("tegula: ", parts..., '\n').c_str(), stderr));
}

template <class... Parts>
void say_of(const Gemm& gemm, const Parts&... parts) {
  say(gemm.name, ' ', gemm.entries == 1 ? "" : detail::concat(gemm.entries, " of "), gemm.m, 'x', gemm.n, 'x', gemm.k,
      ": ", parts...);
}

struct Call {
  Call(const Gemm& gemm, Method method, Device device) {
    // With an alpha of 0, a and b may point anywhere.
    const std::int64_t k = gemm.alpha == 0.0 ? 0 : gemm.k;
    const auto view = [&](const Matrix& matrix, std::int64_t rows, std::int64_t cols) {
      const bool is_turned = matrix.turn != Turn::none;
      // NOLINTNEXTLINE(*-const-cast): only c is written
      MutableTensorView result(const_cast<void*>(matrix.data), gemm.dtype, {gemm.entries, rows, cols},
                               {matrix.batch_stride, is_turned ? matrix.leading : 1, is_turned ? 1 : matrix.leading},
                               gemm.home);
      result.conjugated = matrix.turn == Turn::adjoint;
      return result;
    };
    a = view(gemm.a, gemm.m, k);
    b = view(gemm.b, k, gemm.n);
    c = view(gemm.c, gemm.m, gemm.n);
    options = {.alpha = gemm.alpha, .beta = gemm.beta, .method = method, .device = device, .stream = gemm.stream};
    if (gemm.bias != nullptr) options.bias.emplace(gemm.bias, gemm.dtype, Extents{gemm.m, 1}, gemm.home);
  }

  TensorView a;
  TensorView b;
  MutableTensorView c;
  MatmulOptions options;
};

}  // namespace

const Wishes& wishes() {
  static const Wishes all = [] {
    Wishes found;
    const auto read = [&](const char* variable, const auto& take) {
      const char* const text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): the library never sets one
      try {
        if (text != nullptr && *text != '\0') take(text);
      } catch (const Error& error) {
        say(variable, ": ", error.what(), "; every call goes to the real library");
        found.are_sound = false;
      }
    };
    read("TEGULA_METHOD", [&](const char* text) { found.method = parse_method(text); });
    read("TEGULA_DEVICE",
         [&](const char* text) { found.device = runtime::backend_of(Device::parse(text)).info().device; });
    read("TEGULA_LOG", [&](const char* /*text*/) { found.logs = runtime::number_in("TEGULA_LOG", 0) != 0; });
    return found;
  }();
  return all;
}

int Gemm::bad_argument() const {
  const auto is_short = [](const Matrix& matrix, std::int64_t rows, std::int64_t cols) {
    return matrix.leading < std::max<std::int64_t>(matrix.turn == Turn::none ? rows : cols, 1);
  };
  const std::array<std::pair<bool, int>, 9> checks{{{a.turn == Turn::unknown, 1},
                                                    {b.turn == Turn::unknown, 2},
                                                    {m < 0, 3},
                                                    {n < 0, 4},
                                                    {k < 0, 5},
                                                    {is_short(a, m, k), 8},
                                                    {is_short(b, k, n), 10},
                                                    {is_short(c, m, n), 13},
                                                    {entries < 0, 14}}};
  const auto* const first = std::ranges::find(checks, true, &std::pair<bool, int>::first);
  return first != checks.end() ? first->second : 0;
}

bool Gemm::is_small() const { return std::min({m, n, k}) < 256; }

double Gemm::seconds(Method method, Device device) const {
  const Call call(*this, method, device);
  const plan::MatmulProblem problem = ops::planned_matmul(call.a, call.b, call.c, call.options);
  return ops::matmul_chooser().choose(name, problem, runtime::backend_of(device), {}).seconds;
}

void Gemm::run(Device device) const {
  const Call call(*this, wishes().method, device);
  matmul(call.a, call.b, call.c, call.options);
  if (!wishes().logs) return;
  const plan::MatmulProblem problem = ops::planned_matmul(call.a, call.b, call.c, call.options);
  say_of(*this, "taken, by ",
         ops::matmul_chooser().choose(name, problem, runtime::backend_of(device), {}).candidate->name, " on ", device);
}

bool Gemm::pass_on(std::string_view why) const {
  if (wishes().logs) say_of(*this, "passed on, as ", why);
  return false;
}

void Gemm::leave(std::string_view why) const {
  if (wishes().logs || wishes().method != Method::automatic) say_of(*this, "passed on, as ", why);
}

void Gemm::warn(std::string_view what) const { say_of(*this, what); }

std::complex<double> scalar_at(const void* address, DType dtype) {
  std::array<double, 2> parts{};
  std::memcpy(parts.data(), address, size_of(dtype));
  return {parts[0], parts[1]};
}

}  // namespace tegula::blas
