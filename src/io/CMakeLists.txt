# Apart from libtegula, which depends on no third party.
add_library(tegula_io STATIC
  disk.cpp
  files.cpp
  messages.cpp
  sparse_matrix.cpp
  binary/npy.cpp
  binary/npy_header.cpp
  binary/safetensors.cpp
  binary/safetensors_header.cpp
  checkpoint/boxes.cpp
  checkpoint/checkpoint.cpp
  text/csv_layout.cpp
  text/csv_read.cpp
  text/csv_rows.cpp
  text/csv_write.cpp
  text/matrix_market.cpp
  text/number.cpp
  text/shape.cpp
  text/text.cpp)
target_link_libraries(tegula_io PUBLIC tegula_internal PRIVATE nlohmann_json::nlohmann_json FastFloat::fast_float)
