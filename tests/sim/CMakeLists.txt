tegula_add_kernels(tegula-tests SOURCES faults_test.cu TARGETS sm90)
