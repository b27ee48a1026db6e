#include "ordsurv.h"

#ifdef __x86_64__
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#undef ORDSURV_PORTABLE_LANES
#define LANES 4
#define KERNELS os_avx2
#define KERNELS_NAME "avx2"
#include "kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
