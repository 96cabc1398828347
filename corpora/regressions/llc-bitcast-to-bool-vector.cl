/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 30188831971487
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID = G_BITCAST ID
!*/

typedef struct {
  long m0;
  struct {
  uchar m0;
  long m1;
} m1;
  struct {
  long m0;
  uchar3 m1;
  struct {
  long m0;
  long m1;
} m2;
} m2;
  struct {
  int m0;
  
} m3;
} S47;

typedef struct {
  int m0;
} S51;

S51 f54(S47 x48, S47 x49, int x50) {
  
  int v52 = 1u;
  v52 += x48.m0;
  v52 += x48.m2.m1.z;
  v52 += x48.m1.m0;
  v52 += x49.m2.m2.m1;
  v52 += x49 .m0;
  v52 += x49.m2.m2.m0;
  v52 += (int)x49.m2.m0;
  v52 += (int)x49.m1.m1;
  v52 += x50;
  v52 += (isordered((int)(0.0f), (half2)(0.0f)).x != 0) ? 1u : 2u;
  return ((v52 & 1u) == 0u) ? (S51){0} : (S51){x48.m3.m0};
}

 void test() {
  
  
  
   f54((S47){0}, (S47){0}, 0);
  
}
