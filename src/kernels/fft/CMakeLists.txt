tegula_add_kernels(tegula SOURCES device/fixed.cu device/int8_residues.cu TARGETS sm80)
tegula_add_kernels(tegula SOURCES device/fp8_residues.cu TARGETS sm90)
target_sources(tegula PRIVATE host/launches.cpp host/lengths.cpp rows.cpp)
