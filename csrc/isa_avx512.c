#include "ordsurv.h"

#ifdef __x86_64__
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512dq"))),                 \
                             apply_to = function)
#else
#pragma GCC target("avx2,fma,avx512f,avx512dq")
#endif

#undef ORDSURV_PORTABLE_LANES
#define LANES 8
#define KERNELS os_avx512
#define KERNELS_NAME "avx512"
#include "kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
