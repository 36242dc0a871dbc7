"""The public surface is what the text files here list. After a change that is meant, write them again:

TEGULA_REWRITE_SURFACE=1 PYTHONPATH=build/dev/site build/venv/bin/pytest tests/surface
"""

import difflib
import os
from pathlib import Path

import pytest

from command_names import command_line
from cpp_names import host_api, kernel_api, names_in, public_code
from python_names import python_api


@pytest.mark.parametrize("listing", [python_api, command_line, host_api, kernel_api])
def test_the_surface_is_the_listed_one(listing):
    path = Path(__file__).with_name(f"{listing.__name__}.txt")
    found = "\n".join(listing()).strip() + "\n"
    if os.environ.get("TEGULA_REWRITE_SURFACE") == "1":
        path.write_text(found)
        pytest.skip(f"{path.name} was written again, so there is nothing to compare")
    changes = difflib.unified_diff(path.read_text().splitlines(), found.splitlines(), path.name, "now", lineterm="")
    if report := "\n".join(changes):
        pytest.fail(f"{report}\n\n{__doc__}", pytrace=False)


def test_a_header_is_listed_without_its_bodies_and_private_parts():
    header = """
#define TEGULA_KEPT(x) x
#define TEGULA_LOCAL 1
namespace tegula {
namespace detail {
struct Hidden {};
}
template <class T, Pin pin = Pin{}>
class Shown {
  int hidden_ = 0;

 public:
  explicit Shown(int count = 1) : hidden_{count} { fail("}"); }
  static constexpr int size = 2 * sizeof(T);
  std::optional<int> field{};
  isa::SharedAddress address() const { return 0; }

  /// @internal
  int words;
  void fill() {
    words = 1;

    words = 2;
  }

  int after_a_gap;

 private:
  void helper();
};
enum class Kind : bool { one, other };
void after(const Options& options = {});
}
#undef TEGULA_LOCAL
"""
    assert names_in(public_code(header)) == [
        "#define TEGULA_KEPT(x)",
        "template <class T, Pin pin = Pin{}> class Shown",
        "  explicit Shown(int count = 1)",
        "  static constexpr int size",
        "  std::optional<int> field{}",
        "  int after_a_gap",
        "enum class Kind : bool {one, other}",
        "void after(const Options& options = {})",
    ]
