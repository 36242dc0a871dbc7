#include <array>
#include <iostream>
#include <tegula/tegula.hpp>

int main() {
  const std::array<float, 4> a{1, 2, 3, 4};
  const std::array<float, 4> b{5, 6, 7, 8};
  std::array<float, 4> out{};

  constexpr auto type = tegula::DType::float32;
  tegula::matmul({a.data(), type, {2, 2}}, {b.data(), type, {2, 2}}, {out.data(), type, {2, 2}});
  std::cout << out[0] << ' ' << out[1] << ' ' << out[2] << ' ' << out[3] << '\n';
}
