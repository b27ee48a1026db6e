#include "ordsurv.h"

/* -DORDSURV_PORTABLE_LANES=8 runs the widest vectors' logic on a CPU that lacks them. */
#ifdef ORDSURV_PORTABLE_LANES
#define LANES ORDSURV_PORTABLE_LANES
#else
#define LANES 2
#endif
#define KERNELS os_baseline
#define KERNELS_NAME "baseline"
#include "kernels.h"
