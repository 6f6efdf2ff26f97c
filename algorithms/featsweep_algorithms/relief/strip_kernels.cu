// GPU kernels that read a strip of distances, as those of neighbours.py do on the CPU.
// The only atomics are on integers, and nothing depends on their order.

typedef unsigned long long u64;

// A block of threads takes 16 lanes, and deals the lines out to 64 threads for each.
__device__ double lane_sum(double value) {
    __shared__ double parts[64][16];
    __syncthreads();
    parts[threadIdx.x / 16][threadIdx.x % 16] = value;
    __syncthreads();
    double sum = 0;
    for (int part = 0; part < 64; part++) sum += parts[part][threadIdx.x % 16];
    return sum;
}

extern "C" __global__ __launch_bounds__(1024) void moments(
    double* out, const double* strip, int n_rows, int n_lanes
) {
    const int lane = blockIdx.x * 16 + threadIdx.x % 16;
    double count = 0, sum = 0, squares = 0;
#pragma unroll 8
    for (int j = threadIdx.x / 16; j < n_rows; j += 64) {
        const double d = strip[(u64)j * n_lanes + lane];
        if (d == d) count += 1, sum += d;
    }
    count = lane_sum(count);
    const double mean = lane_sum(sum) / fmax(count, 1.0);
#pragma unroll 8
    for (int j = threadIdx.x / 16; j < n_rows; j += 64) {
        const double d = strip[(u64)j * n_lanes + lane] - mean;
        if (d == d) squares += d * d;
    }
    squares = lane_sum(squares);
    if (threadIdx.x < 16) out[lane] = count, out[n_lanes + lane] = mean, out[2 * n_lanes + lane] = squares;
}

// In the other kernels a thread takes one lane of one word: 64 lines.
#define LANE_AND_WORD                                                \
    const u64 thread = (u64)blockIdx.x * blockDim.x + threadIdx.x;   \
    const int lane = thread % n_lanes, word = thread / n_lanes;      \
    if (64 * word >= n_rows) return;
#define EACH_LINE _Pragma("unroll 8") for (int j = 64 * word; j < min(64 * word + 64, n_rows); j++)

extern "C" __global__ void mark(
    int n_rows, int n_lanes, u64* marks, double* margins, const double* __restrict__ strip,
    const double* radii, double sign, const double* y, const double* own_y, double reach
) {
    LANE_AND_WORD
    u64 inside = 0, hits = 0;
    double margin = margins[thread];
    EACH_LINE {
        const double past = (strip[(u64)j * n_lanes + lane] - radii[lane]) * sign;
        inside |= (u64)(past > 0) << j % 64;
        hits |= (u64)(fabs(own_y[lane] - y[j]) < reach) << j % 64;
        margin = fmin(margin, fabs(past));
    }
    marks[2ull * word * n_lanes + lane] = inside & hits;
    marks[(2ull * word + 1) * n_lanes + lane] = inside & ~hits;
    margins[thread] = margin;
}

// `counts`, `ends` and `totals` are by lane, side and word: the order of the lists.
extern "C" __global__ void count_marks(int n_rows, int n_lanes, long long* counts, const u64* marks) {
    LANE_AND_WORD
    for (int side = 0; side < 2; side++) {
        const u64 place = (2ull * lane + side) * ((n_rows + 63) / 64) + word;
        counts[place] = __popcll(marks[(2ull * word + side) * n_lanes + lane]);
    }
}

// With no `matrix` of weights, `weights` is left alone and `totals` are counts.
extern "C" __global__ void list_marks(
    int n_rows, int n_lanes, int* rows, double* weights, double* totals, const long long* ends,
    const u64* marks, const double* matrix
) {
    LANE_AND_WORD
    for (int side = 0; side < 2; side++) {
        const u64 place = (2ull * lane + side) * ((n_rows + 63) / 64) + word;
        u64 bits = marks[(2ull * word + side) * n_lanes + lane];
        double total = 0;
        for (long long e = ends[place] - __popcll(bits); bits; bits &= bits - 1, e++) {
            const int j = rows[e] = 64 * word + __ffsll(bits) - 1;
            total += matrix ? weights[e] = matrix[(u64)j * n_lanes + lane] : 1;
        }
        totals[place] = total;
    }
}

// Distances are not negative, so their bits are in the same order as they are.
extern "C" __global__ void lower_minima(
    int n_rows, int n_lanes, double* minima, const double* __restrict__ strip, const long long* slots
) {
    LANE_AND_WORD
    EACH_LINE {
        const double d = strip[(u64)j * n_lanes + lane];
        double* least = minima + slots[j] * n_lanes + lane;
        if (d < *least) atomicMin((u64*)least, __double_as_longlong(d));
    }
}

// Counts the rows within their group's bound, and notes the first `room` as list << 32 | row.
extern "C" __global__ void find_within(
    int n_rows, int n_lanes, long long* found, u64* count, long long room,
    const double* __restrict__ strip, const long long* __restrict__ groups, int n_groups,
    const double* __restrict__ bounds
) {
    LANE_AND_WORD
    EACH_LINE {
        if (strip[(u64)j * n_lanes + lane] <= bounds[groups[j] * n_lanes + lane]) {
            const u64 e = atomicAdd(count, 1ull);
            if (e < room) found[e] = ((long long)lane * n_groups + groups[j]) << 32 | j;
        }
    }
}
