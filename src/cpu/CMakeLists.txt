target_sources(tegula PRIVATE convert.cpp matmul.cpp)
