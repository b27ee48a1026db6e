/* Arrow columns, read where they lie: the layouts are those of Arrow's C data interface.
 *
 * Labels are numbered by hashing. A key is two words, as in Arrow's string view: the length and up
 * to 12 bytes, or for a longer text the length, 4 bytes and a hash. */
#include "../ordsurv.h"

enum { INLINE_BYTES = 12, FIRST_SLOTS = 1024, SMALL = 1024 };

typedef struct {
    uint64_t head, tail;
    const char *text; /* if it is too long for the key */
    int32_t code;     /* -1 for a gap; a free slot has a zero head */
} slot;

typedef struct {
    slot *slots;
    uint64_t mask;
    int32_t found, *firsts;
} numbering;

static const uint64_t TAKEN = UINT64_C(1) << 31, GAP = ~UINT64_C(0); /* in a head */

static inline uint64_t mix(uint64_t a, uint64_t b) {
    uint64_t hash = (a ^ (a >> 29)) * UINT64_C(0x9e3779b97f4a7c15) + b;
    return (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
}

static inline uint64_t word_at(const void *bytes, size_t size) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static inline slot *find(const numbering *n, slot key) {
    for (uint64_t at = mix(key.head, key.tail) >> 32;; at++) {
        slot *s = n->slots + (at & n->mask);
        if (s->head == key.head && s->tail == key.tail &&
            (!s->text || !memcmp(s->text, key.text, (uint32_t)key.head - TAKEN)))
            return s;
        if (!s->head) return s;
    }
}

/* The table stays sparse while it is small, since each clash costs a mispredicted branch. */
static bool make_room(numbering *n) {
    uint64_t size = n->slots ? n->mask + 1 : 0;
    if ((uint64_t)n->found * (size < 8 * FIRST_SLOTS ? 16 : 2) < size) return true;
    numbering old = *n;
    n->mask = (size ? 2 * size : FIRST_SLOTS) - 1;
    n->slots = calloc(n->mask + 1, sizeof(slot));
    for (uint64_t i = 0; n->slots && i < size; i++)
        if (old.slots[i].head) *find(n, old.slots[i]) = old.slots[i];
    free(old.slots);
    return n->slots;
}

static inline slot long_key(const char *text, uint64_t length) {
    uint64_t hash = word_at(text + length - 8, 8);
    for (uint64_t i = 4; i + 8 < length; i += 8) hash = mix(hash, word_at(text + i, 8));
    return (slot){length | TAKEN | word_at(text, 4) << 32, hash, text, 0};
}

/* Whole words are read wherever the buffer, which ends at `limit`, has room for them. */
static inline slot text_key(const char *data, int64_t begin, int64_t end, int64_t limit) {
    uint64_t length = (uint64_t)(end - begin);
    if (length > INLINE_BYTES) return long_key(data + begin, length);
    static const unsigned char ones[2 * INLINE_BYTES] = {255, 255, 255, 255, 255, 255,
                                                         255, 255, 255, 255, 255, 255};
    const unsigned char *mask = ones + INLINE_BYTES - length;
    char padded[INLINE_BYTES] = {0};
    const char *text = padded;
    if (begin + INLINE_BYTES <= limit)
        text = data + begin;
    else if (length)
        memcpy(padded, data + begin, length);
    return (slot){length | TAKEN | (word_at(text, 4) & word_at(mask, 4)) << 32,
                  word_at(text + 4, 8) & word_at(mask + 4, 8), NULL, 0};
}

/* A gap's entry may hold anything, so it is never followed. */
static inline slot key_at(const os_arrow_array *a, char format, int64_t i, bool is_valid) {
    const void *values = a->buffers[1];
    int64_t end = a->offset + a->length;
    if (format == 'v') {
        const char *view = (const char *)values + 16 * i;
        uint64_t length = word_at(view, 4), tail = word_at(view + 8, 8);
        if (length > INLINE_BYTES && is_valid)
            return long_key((const char *)a->buffers[2 + (uint32_t)tail] + (tail >> 32), length);
        return (slot){word_at(view, 8) | TAKEN, tail, NULL, 0};
    }
    const int32_t *narrow = values;
    const int64_t *wide = values;
    if (format == 'u') return text_key(a->buffers[2], narrow[i], narrow[i + 1], narrow[end]);
    if (format == 'U') return text_key(a->buffers[2], wide[i], wide[i + 1], wide[end]);
    size_t size = format == 'C' ? 1 : format == 'S' ? 2 : 4;
    return (slot){TAKEN, word_at((const char *)values + size * i, size), NULL, 0};
}

static inline __attribute__((always_inline)) bool number_chunk(numbering *shared,
                                                               const os_arrow_array *chunk,
                                                               char format, int32_t first,
                                                               int32_t *restrict codes) {
    const os_arrow_array a = *chunk; /* no store can alias a local */
    const uint8_t *valid = a.null_count ? a.buffers[0] : NULL;
    numbering n = *shared;
    bool are_codes = format == 'C' || format == 'S' || format == 'I';
    int32_t small[SMALL + 1] = {
        0}; /* by value + 1, after a gap: 2 + the code, once that is known */
    for (int64_t i = a.offset; i < a.offset + a.length; i++) {
        bool is_valid = !valid || valid[i >> 3] >> (i & 7) & 1;
        slot key = key_at(&a, format, i, is_valid);
        key.head |= (uint64_t)is_valid - 1; /* with no branch, both words of a gap become GAP */
        key.tail |= (uint64_t)is_valid - 1;
        int32_t row = first + (int32_t)(i - a.offset);
        int32_t *known = are_codes && key.tail + 1 <= SMALL ? small + (key.tail + 1) : NULL;
        if (known && *known) {
            codes[row] = *known - 2;
            continue;
        }
        slot *s = find(&n, key);
        if (s->head) {
            codes[row] = s->code;
            if (known) *known = s->code + 2;
            continue;
        }
        *s = key;
        if (key.head == GAP) {
            *s = (slot){GAP, GAP, NULL, codes[row] = -1};
            continue;
        }
        s->code = codes[row] = shared->found++;
        shared->firsts[s->code] = row;
        if (!make_room(shared)) return false;
        n = *shared;
    }
    return true;
}

/* `format` is the first letter of Arrow's: v, u or U for text, and C, S or I for codes. Sets codes
 * in the order of appearance, with -1 for a gap, and the first row of each. Returns how many there
 * are, or -1 if memory runs out. */
int32_t os_number_arrow(const os_arrow_array *chunks, ptrdiff_t count, char format, int32_t *codes,
                        int32_t *firsts) {
    numbering n = {.firsts = firsts};
    bool is_sound = make_room(&n);
    int32_t row = 0;
    for (const os_arrow_array *a = chunks; is_sound && a < chunks + count;
         row += (int32_t)a++->length) {
        switch (format) { /* a copy of the loop for each */
        case 'v': is_sound = number_chunk(&n, a, 'v', row, codes); break;
        case 'U': is_sound = number_chunk(&n, a, 'U', row, codes); break;
        case 'I': is_sound = number_chunk(&n, a, 'I', row, codes); break;
        default: is_sound = number_chunk(&n, a, format, row, codes);
        }
    }
    free(n.slots);
    return is_sound ? n.found : -1;
}

void os_arrow_floats(const os_arrow_array *chunks, ptrdiff_t count, double *restrict out) {
    for (const os_arrow_array *a = chunks; a < chunks + count; out += a++->length) {
        const uint8_t *valid = a->null_count ? a->buffers[0] : NULL;
        for (int64_t i = a->offset, end = i + a->length, stop; i < end; i = stop) {
            int64_t start = i / 64 * 64; /* a word of the bitmap at a time */
            stop = start + 64 < end ? start + 64 : end;
            memcpy(out + (i - a->offset), (const double *)a->buffers[1] + i,
                   (size_t)(stop - i) * 8);
            if (!valid) continue;
            uint64_t gaps = ~word_at(valid + start / 8, (size_t)(stop - start + 7) / 8);
            gaps &= ~UINT64_C(0) << (i - start) & ~UINT64_C(0) >> (start + 64 - stop);
            for (; gaps; gaps &= gaps - 1) out[start + __builtin_ctzll(gaps) - a->offset] = NAN;
        }
    }
}
