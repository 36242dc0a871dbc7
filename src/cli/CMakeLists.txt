add_executable(tegula_cli
  arguments.cpp
  array_commands.cpp
  check.cpp
  checkpoint/convert.cpp
  child.cpp
  default_device.cpp
  json_report.cpp
  main.cpp
  matmul.cpp
  model/arguments.cpp
  model/drawings.cpp
  model/fp64.cpp
  model/grid.cpp
  model/pipeline.cpp
  model/tune.cpp
  operands.cpp
  text_report.cpp
  tuning_file.cpp)
set_target_properties(tegula_cli PROPERTIES OUTPUT_NAME tegula)
# Only headers of the dependencies are used, so the program runs on a machine that has none of them.
target_link_libraries(tegula_cli
  PRIVATE tegula_io tegula_conformance tegula_timing CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt-header-only)
