/* Putting rows in order and in groups. Nothing here gains from vector instructions. */
#include "../ordsurv.h"

/* Keeps the first of each run of tied values, and returns how many that leaves. A value is tied
 * to the first of its run, never to its neighbour, so that small gaps do not chain. */
ptrdiff_t os_merge_ties(double *sorted, ptrdiff_t count, double tolerance) {
    ptrdiff_t kept = count > 0;
    for (ptrdiff_t i = 1; i < count; i++)
        if (sorted[i] - tolerance * fabs(sorted[i]) > sorted[kept - 1]) sorted[kept++] = sorted[i];
    return kept;
}

/* Where each of these sorted, untied values begins. A value tied with two goes to the first. */
void os_tie_grid(const double *sorted, ptrdiff_t count, double tolerance, double *grid) {
    double taken = -INFINITY;
    for (ptrdiff_t i = 0; i < count; i++) {
        double value = sorted[i], margin = tolerance * fabs(value);
        double start = value - margin > taken ? value - margin : taken;
        grid[i] = start < value ? start : value;
        taken = value + margin;
    }
}

/* A stable sort by keys below `keys`: row i goes to place[i], or to -1 if its key is negative.
 * `starts` comes as keys + 2 zeros, and key k then has the places starts[k] .. starts[k + 1].
 * `order` is the inverse: the row at each place. One of the two is NULL. */
void os_counting_sort(const int32_t *key, ptrdiff_t count, int32_t *restrict starts, ptrdiff_t keys,
                      int32_t *place, int32_t *order) {
    for (ptrdiff_t i = 0; i < count; i++)
        if (key[i] >= 0) starts[key[i] + 2]++;
    for (ptrdiff_t k = 2; k < keys + 2; k++) starts[k] += starts[k - 1];
    for (ptrdiff_t i = 0; i < count; i++) {
        int32_t to = key[i] < 0 ? -1 : starts[key[i] + 1]++;
        if (place)
            place[i] = to;
        else if (to >= 0)
            order[to] = (int32_t)i;
    }
}

/* Adds row i, times its weight if given, to row unit[i] - begin of `sums`, which has the same
 * columns, for the units in [begin, end). */
void os_sum_rows(os_matrix x, const double *weight, const int32_t *unit, int32_t begin, int32_t end,
                 double *sums) {
    enum { BATCH = 256, AHEAD = 8 };
    for (ptrdiff_t start = 0; start < x.rows; start += BATCH) {
        ptrdiff_t mine[BATCH], count = 0; /* listed first, since a test by row would mispredict */
        for (ptrdiff_t i = start; i < start + BATCH && i < x.rows; i++) {
            mine[count] = i;
            count += (unit[i] >= begin) & (unit[i] < end);
        }
        for (ptrdiff_t k = 0; k < count; k++) {
            if (k + AHEAD < count)
                __builtin_prefetch(sums + (unit[mine[k + AHEAD]] - begin) * x.columns, 1);
            double factor = weight ? weight[mine[k]] : 1;
            double *restrict to = sums + (unit[mine[k]] - begin) * x.columns;
            for (ptrdiff_t j = 0; j < x.columns; j++)
                to[j] += factor * x.values[mine[k] * x.columns + j];
        }
    }
}

static inline double amount(const double *weight, const uint8_t *chosen, ptrdiff_t i) {
    return (chosen ? chosen[i] : 1) * (weight ? weight[i] : 1);
}

/* Adds each chosen row's weight to sums[key]. A NULL weight is 1, and a NULL choice is all. */
void os_tally(const int32_t *key, const double *weight, const uint8_t *chosen, ptrdiff_t count,
              ptrdiff_t keys, double *restrict sums) {
    enum { FEW = 512, WAYS = 4 }; /* rows of one key take turns, or each would wait for the last */
    ptrdiff_t i = 0;
    if (keys <= FEW && count > 1024 + 16 * keys) {
        double parts[WAYS][FEW + 8] = {{0}}; /* 4 kB apart, stores would hold up the loads */
        for (; i + WAYS <= count; i += WAYS)
            for (int k = 0; k < WAYS; k++) parts[k][key[i + k]] += amount(weight, chosen, i + k);
        for (int k = 0; k < WAYS; k++)
            for (ptrdiff_t j = 0; j < keys; j++) sums[j] += parts[k][j];
    }
    for (; i < count; i++) sums[key[i]] += amount(weight, chosen, i);
}

/* Each entry's sum with the earlier ones of its key or, `backwards`, minus the later ones' sum.
 * `order` may be NULL, and so may `key` for a single one. `sums` comes as a zero for each key. */
void os_running_sums(const double *values, const int32_t *key, const int32_t *order,
                     ptrdiff_t count, bool backwards, double *restrict sums, double *restrict out) {
    for (ptrdiff_t turn = 0; turn < count; turn++) {
        ptrdiff_t i = backwards ? count - 1 - turn : turn;
        if (order) i = order[i];
        double *sum = sums + (key ? key[i] : 0), before = *sum;
        *sum += values[i];
        out[i] = backwards ? -before : *sum;
    }
}

/* Copies entry i, of 4 or 8 bytes, to place[i] unless that is negative. */
void os_move(const void *values, ptrdiff_t size, const int32_t *place, ptrdiff_t count,
             void *moved) {
    for (ptrdiff_t i = 0; i < count; i++) {
        if (place[i] < 0) continue;
        if (size == 4)
            ((int32_t *)moved)[place[i]] = ((const int32_t *)values)[i];
        else
            ((double *)moved)[place[i]] = ((const double *)values)[i];
    }
}

/* A negative code takes the table's last entry. */
void os_look_up(const int32_t *table, ptrdiff_t size, const int32_t *codes, ptrdiff_t count,
                int32_t *found) {
    uint32_t last = (uint32_t)size - 1;
    for (ptrdiff_t i = 0; i < count; i++)
        found[i] = table[(uint32_t)codes[i] < last ? (uint32_t)codes[i] : last];
}

/* Renumbers codes in the order of their first rows; -1 stays. `table` comes as zeros. */
void os_number_by_appearance(int32_t *codes, ptrdiff_t count, int32_t *table) {
    int32_t found = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        if (codes[i] < 0) continue;
        if (!table[codes[i]]) table[codes[i]] = ++found;
        codes[i] = table[codes[i]] - 1;
    }
}
