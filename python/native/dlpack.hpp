// DLPack's tensors, as the library's views. The layouts are those of its version 1.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <string>

#include "tegula/tegula.hpp"

namespace tegula::python {

namespace nb = nanobind;
using DlTensor = nb::dlpack::dltensor;

/// A framework's `__dlpack_c_exchange_api__`. Its functions give 0, or else set a Python error.
struct ExchangeApi {
  std::uint32_t major;
  std::uint32_t minor;
  const ExchangeApi* older;
  void* allocate;
  void* to_managed;
  void* from_managed;
  /// The tensor borrows from the array, and nothing is synchronised. This function may be null.
  int (*describe)(void* array, DlTensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);

  /// Null for None, and for a table that we cannot use.
  static const ExchangeApi* in(nb::handle capsule);
};

/// What `__dlpack__` gave. It lasts as long as the capsule.
struct Opened {
  const DlTensor* tensor;
  bool read_only;
};

Opened open_capsule(nb::handle capsule);

/// `dtype`, if given, is the true type of a tensor that came as integers. It throws a clause such as "is int32; …".
MutableTensorView view_of(const DlTensor& tensor, const std::optional<std::string>& dtype = {});

}  // namespace tegula::python
