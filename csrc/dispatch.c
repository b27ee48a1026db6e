/* One-time set-up: the Gauss-Legendre rules, and the choice of instruction set. */
#include "ordsurv.h"

extern const os_kernels os_baseline, os_avx2, os_avx512;

os_rule os_gauss[OS_MAX_GAUSS + 1];

/* Newton's method on the Legendre polynomial, by its three-term recurrence. */
static void find_rule(int n, os_rule *rule) {
    for (int i = 0; i < n; i++) {
        long double x = cos(3.141592653589793 * (i + 0.75) / (n + 0.5)), slope = 0;
        for (int iteration = 0; iteration < 6; iteration++) {
            long double previous = 1, value = x;
            for (int k = 2; k <= n; k++) {
                long double next = ((2 * k - 1) * x * value - (k - 1) * previous) / k;
                previous = value;
                value = next;
            }
            slope = n * (x * value - previous) / (x * x - 1);
            x -= value / slope;
        }
        rule->node[i] = (double)x;
        rule->weight[i] = (double)(2 / ((1 - x * x) * slope * slope));
    }
}

const os_kernels *os_select(int cap) {
    for (int n = 1; n <= OS_MAX_GAUSS; n++) find_rule(n, &os_gauss[n]);
#ifdef __x86_64__
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    if (cap >= 8 && avx512) return &os_avx512;
    if (cap >= 4 && avx2) return &os_avx2;
#endif
    (void)cap;
    return &os_baseline;
}
