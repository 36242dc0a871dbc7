# Where long double has 113 bits, FFTW has no other library for them.
find_library(TEGULA_FFTW_QUAD NAMES fftw3q fftw3l REQUIRED)
find_library(TEGULA_FFTW_DOUBLE fftw3 REQUIRED)
target_sources(tegula-tests PRIVATE accuracy_test.cpp arguments_test.cpp arithmetic_test.cpp transform_test.cpp)
target_link_libraries(tegula-tests PRIVATE ${TEGULA_FFTW_QUAD} ${TEGULA_FFTW_DOUBLE})
