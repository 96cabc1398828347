/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 59052569702866, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,opt@22.1.6,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: opt=-O3
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: invalid-output in llc: Illegal number of components (N) for TypeVector
!*/

int f240(   int x220) {
  
  float a237[8] ;
  a237[x220 ] = 1.0f;
  
  x220 = x220  + (a237[3] < -2.5f) ;
  x220 = x220  + (a237[2] < 65535.996f) ;
  x220 = x220  + (a237[6] < -3.4028235e+38f) ;
  x220 = x220  + (a237[7] < 65535.996f ? 1u : 2u);
  return  x220;
}

 void test() {
  
  
   f240(  0x6084e730u);
  
}
