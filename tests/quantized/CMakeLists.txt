target_sources(tegula-tests PRIVATE quantized_test.cpp)
