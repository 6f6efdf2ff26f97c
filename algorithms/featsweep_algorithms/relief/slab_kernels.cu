// GPU kernels that read slabs: distances, and sums of differences over lists of neighbours.
// Every sum runs in a fixed order, so results repeat exactly.
//
// The file is compiled once for each kind of slab, with these macros:
//   BITS, FIXED     the slab's form; neither for "exact"
//   STORED, PLANES  the type of a value, and the number of bit planes
//   GAPS, SQUARED   whether values may be missing, and whether differences are squared
//   COUNTING        count the columns that both rows have, in place of their differences
//   WEIGHTED        whether neighbours have weights
//   PANEL, STEPS, GAP as in slabs.py

typedef unsigned int u32;
typedef unsigned long long u64;
#define UNROLL _Pragma("unroll")
#define ALL 0xffffffffu

// A Part holds the sum of 16 differences, and a Total any number of them.
#if BITS
typedef u32 Value, Part, Total;
#elif FIXED
typedef u32 Value, Part;
typedef u64 Total;
#else
typedef double Value, Part, Total;
#endif

// The panels of several slabs of one kind, by address. A row of a panel has `width` values for
// each plane; bits come as 16 words.
struct Panels {
    const STORED* const* data;
    const u32* const* present;
    int width;

    // Layers are the planes, and then the flags of presence.
    __device__ Value at(int panel, int row, int layer, int place) const {
        if (BITS && GAPS && layer == PLANES) return present[panel][row * 16 + place];
        return data[panel][(row * PLANES + layer) * width + place];
    }
};
constexpr int LAYERS = PLANES + (BITS && GAPS);

// Moves a block row's gaps, so that two gaps are far apart too.
__device__ Value as_own(Value value) {
    return FIXED && GAPS && value == GAP ? GAP / 2 : value;
}

#if BITS
__device__ u32 differing(const u32* a, const u32* b) {
    u32 bits = COUNTING ? ALL : 0;
    UNROLL for (int plane = 0; plane < PLANES; plane++) bits |= a[plane] ^ b[plane];
    return GAPS ? bits & a[LAYERS - 1] & b[LAYERS - 1] : bits;
}
__device__ Part add(Part sum, const Value* a, const Value* b, double) {
    return sum + __popc(differing(a, b));
}
#elif FIXED
__device__ Part add(Part sum, const Value* a, const Value* b, double) {
    if (!GAPS) return __usad(*a, *b, sum);
    u32 d = __usad(*a, *b, 0);
    return d <= STEPS ? sum + (COUNTING ? 1 : d) : sum;
}
#else
__device__ Part add(Part sum, const Value* a, const Value* b, double scale) {
    double d = SQUARED ? (*a - *b) * (*a - *b) : fabs(*a - *b);
    if (GAPS && d != d) return sum;
    return COUNTING ? sum + 1 : fma(d, scale, sum);
}
#endif

constexpr int LINES = 128, LANES = 64, DEPTH = PLANES <= 2 ? 16 : 32 / PLANES;

// A block of threads fills one span of lines by 64 lanes, and a thread 8 lines by 4 lanes.
// `unit` scales the totals, and `offset` is added to them.
extern "C" __global__ __launch_bounds__(256, 2) void distances(
    double* strip, int n_lanes, const int* own, const int2* spans, const STORED* const* data,
    const u32* const* present, int n_panels, int width, const double* scales, double unit,
    double offset, int fresh
) {
    __shared__ __align__(16) Value staged[LAYERS][DEPTH][LINES + LANES + 4];
    __shared__ int rows[LINES + LANES];
    const Panels panels = {data, present, width};
    const int2 span = spans[blockIdx.y];
    const int t = threadIdx.x, first_lane = blockIdx.x * LANES;
    const int line = t / 16 * 8, lane = t % 16 * 4;
    if (t < LINES) rows[t] = min(span.x + t, span.y - 1);
    else if (t < LINES + LANES) rows[t] = own[min(first_lane + t - LINES, n_lanes - 1)];

    Total totals[8][4] = {};
    for (int panel = 0; panel < n_panels; panel++) {
        for (int start = 0; start < width; start += DEPTH) {
            __syncthreads();
            UNROLL for (int step = 0; step < (LINES + LANES) * DEPTH; step += 256) {
                const int row = (step + t) / DEPTH, place = t % DEPTH;
                if (DEPTH < 4 && row >= LINES + LANES) break;
                UNROLL for (int layer = 0; layer < LAYERS; layer++) {
                    const Value value = panels.at(panel, rows[row], layer, start + place);
                    staged[layer][place][row] = row < LINES ? value : as_own(value);
                }
            }
            __syncthreads();
            Part parts[8][4] = {};
            UNROLL for (int place = 0; place < DEPTH; place++) {
                Value a[4][LAYERS], b[8][LAYERS];
                UNROLL for (int layer = 0; layer < LAYERS; layer++) {
                    UNROLL for (int i = 0; i < 4; i++) a[i][layer] = staged[layer][place][LINES + lane + i];
                    UNROLL for (int j = 0; j < 8; j++) b[j][layer] = staged[layer][place][line + j];
                }
                const double scale = BITS || FIXED ? 1 : scales[panel * PANEL + start + place];
                UNROLL for (int j = 0; j < 8; j++) UNROLL for (int i = 0; i < 4; i++) {
                    if (FIXED) parts[j][i] = add(parts[j][i], a[i], b[j], scale);
                    else totals[j][i] = add(totals[j][i], a[i], b[j], scale);
                }
            }
            UNROLL for (int j = 0; j < 8 * FIXED; j++) UNROLL for (int i = 0; i < 4; i++) {
                totals[j][i] += parts[j][i];
            }
        }
    }
    if (first_lane + lane >= n_lanes) return;
    UNROLL for (int j = 0; j < 8; j++) {
        if (span.x + line + j >= span.y) return;
        double* out = strip + (u64)(span.x + line + j) * n_lanes + first_lane + lane;
        UNROLL for (int i = 0; i < 4; i++) out[i] = fma((double)totals[j][i], unit, (fresh ? 0 : out[i]) + offset);
    }
}

// In both kernels below a warp takes one list, 32 entries at a time, and its two halves take turns.
// The warps of a block walk the same panel in the same direction, so they share it in cache.
// sums[list] gets the list's weighted differences, not yet scaled.
#define LIST_ARGUMENTS                                                                         \
    double *sums, int n_lists, const int *owners, const long long *starts, const int *rows,    \
        const double *weights, const STORED *const *data, const u32 *const *present, int width

struct __align__(4 * sizeof(STORED) > 16 ? 16 : 4 * sizeof(STORED)) Four {
    STORED values[4];
};

// Each thread has 4 of 64 columns.
extern "C" __global__ __launch_bounds__(1024) void list_sums(LIST_ARGUMENTS) {
    const int list = blockIdx.x * 32 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (list >= n_lists) return;
    const int column = lane % 16 * 4, owner = owners[list];
#if BITS
    const Panels panels = {data, present, width};
    const int panel = blockIdx.y / 8, word = blockIdx.y % 8 * 2 + column / 32;
    Value a[LAYERS], b[LAYERS];
    UNROLL for (int layer = 0; layer < LAYERS; layer++) a[layer] = panels.at(panel, owner, layer, word);
#else
    const STORED* values = data[blockIdx.y] + min(column, width - 4);
    const Four own = *(const Four*)(values + (u64)owner * width);
#endif
    double totals[4] = {};
    const long long stop = starts[list + 1];
    for (long long at = starts[list]; at < stop; at += 32) {
        const int left = min(stop - at, 32ll), mine = lane < left ? rows[at + lane] : owner;
        Part parts[4] = {};
        UNROLL for (int step = 0; step < 32; step += 2) {
            if (WEIGHTED && step >= left) break;
            const int entry = step + lane / 16, row = __shfl_sync(ALL, mine, entry);
            // Past the end of the list the row is the owner, which differs in nothing.
            if ((WEIGHTED || COUNTING) && entry >= left) continue;
#if BITS
            UNROLL for (int layer = 0; layer < LAYERS; layer++) b[layer] = panels.at(panel, row, layer, word);
            const u32 bits = differing(a, b) >> column % 32;
#else
            const Four other = *(const Four*)(values + (u64)row * width);
#endif
            UNROLL for (int f = 0; f < 4; f++) {
#if BITS
                parts[f] = bits >> f & 1;
#else
                const Value a = as_own(own.values[f]), b = other.values[f];
                parts[f] = add(WEIGHTED ? 0 : parts[f], &a, &b, 1);
#endif
                if (WEIGHTED) totals[f] = fma((double)parts[f], weights[at + entry], totals[f]);
            }
        }
        UNROLL for (int f = 0; f < 4 * !WEIGHTED; f++) totals[f] += parts[f];
    }
    UNROLL for (int f = 0; f < 4; f++) {
        totals[f] += __shfl_xor_sync(ALL, totals[f], 16);
        if (lane < 16) sums[((u64)list * gridDim.y + blockIdx.y) * 64 + column + f] = totals[f];
    }
}

#if BITS
// A full adder for 32 columns: adds two bits to one digit, and returns the carries.
__device__ u32 add_two(u32& digit, u32 a, u32 b) {
    const u32 carries = (a & b) | (digit & (a ^ b));
    digit ^= a ^ b;
    return carries;
}

// For lists without weights. Each thread counts 32 of 512 columns in binary, a digit to a register.
// A panel's sums come out by bit and then by word, so that a warp writes in one piece.
extern "C" __global__ __launch_bounds__(1024) void list_counts(LIST_ARGUMENTS) {
    constexpr int DIGITS = 23;
    const int list = blockIdx.x * 32 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (list >= n_lists) return;
    const Panels panels = {data, present, 16};
    const int panel = blockIdx.y, word = lane % 16, owner = owners[list];
    u32 a[LAYERS], b[LAYERS], digits[DIGITS] = {};
    UNROLL for (int layer = 0; layer < LAYERS; layer++) a[layer] = panels.at(panel, owner, layer, word);
    const long long start = starts[list], stop = starts[list + 1];
    for (long long at = start; at < stop; at += 32) {
        const int left = min(stop - at, 32ll), mine = lane < left ? rows[at + lane] : owner;
        // A carry waits at its level until the next one comes to be added with it.
        u32 waiting[4], carry;
        UNROLL for (int step = 0; step < 16; step++) {
            const int entry = 2 * step + lane / 16, row = __shfl_sync(ALL, mine, entry);
            UNROLL for (int layer = 0; layer < LAYERS; layer++) b[layer] = panels.at(panel, row, layer, word);
            carry = COUNTING && entry >= left ? 0 : differing(a, b);
            UNROLL for (int level = 0; level < 4; level++) {
                if (!(step >> level & 1)) {
                    waiting[level] = carry;
                    break;
                }
                carry = add_two(digits[level], waiting[level], carry);
            }
        }
        UNROLL for (int level = 4; level < DIGITS; level++) {
            if (level == 12 && !carry) break;
            carry = add_two(digits[level], carry, 0);
        }
    }
    for (int bit = 0; bit < 32; bit++) {
        u32 count = 0;
        UNROLL for (int level = 0; level < DIGITS; level++) {
            if (level == 12 && stop - start < 1 << 12) break;
            count |= (digits[level] >> bit & 1) << level;
        }
        count += __shfl_xor_sync(ALL, count, 16);
        if (lane < 16) sums[((u64)list * gridDim.y + panel) * 512 + bit * 16 + word] = count;
    }
}
#endif
