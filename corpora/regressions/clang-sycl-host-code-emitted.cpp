/*!
[config]
# spvfuzz: origin: generated: sycl, seed 8323839089923: a vector of 5 in a macro, used only by the host
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O0
# spvfuzz: finding: late-diagnostic in clang: compiles host code for the device
!*/

typedef int a __attribute__((ext_vector_type(5)));
void b(a) {}
template<class, class c> __attribute__((sycl_kernel)) void d(c) {}
void e() {
  d<class K> (0);
}
