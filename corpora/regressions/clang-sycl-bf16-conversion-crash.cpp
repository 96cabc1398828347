/*!
[config]
# spvfuzz: origin: generated: sycl, seed 269829986923029: __bf16 in plain sight, used only by the host
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7
# spvfuzz: flags: clang=-O1
# spvfuzz: finding: crash in clang: SIGSEGV at llvm::APFloatBase::semanticsPrecision < clang::Sema::CheckImplicitConversion
!*/

long work() {
  __bf16 v;
  return (long)(v * v / 0);
}
