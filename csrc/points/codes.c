/* Rounding points to their codes, a panel at a time so that the compiler can use vectors. */
#include <string.h>

#include "block.h"
#include "simd/loops.h"

#if defined(KTESN_ARM) && defined(__linux__)
#include <sys/auxv.h>
#endif

#define MIDDLE 64 /* the code of the grid's centre */

static inline double clamped(double steps) {
    steps = steps > -MIDDLE ? steps : -MIDDLE;
    return steps < MIDDLE - 1 ? steps : MIDDLE - 1;
}

static int allocate(codes *c, int64_t dims, int64_t n_panels, double step) {
    *c = (codes){.n_words = (dims + 2 * WORD - 1) / (2 * WORD) * 2, .step = step};
    const int64_t n_words = c->n_words * n_panels * PANEL;
    c->words = new_lines(n_words + n_panels * PANEL, sizeof(uint32_t));
    if (!c->words) return -1;
    c->halves = (int32_t *)c->words + n_words;
    return 0;
}

/* `steps` holds f(x) for the panel's points. */
CLONED static void round_panel(codes *c, int64_t panel, const double *restrict steps,
                               int64_t dims) {
    uint32_t *restrict words = c->words + panel * c->n_words * PANEL;
    double errors[PANEL] = {0}, squares[PANEL] = {0};
    memset(words, 0, (size_t)c->n_words * PANEL * sizeof(uint32_t));
    for (int64_t d = 0; d < dims; d++) {
        ACROSS(lane, PANEL) {
            const double exact = steps[d * PANEL + lane] + MIDDLE;
            const int32_t code = (int32_t)(exact + 0.5);
            errors[lane] += (code - exact) * (code - exact);
            squares[lane] += (double)code * code;
            words[d / WORD * PANEL + lane] |= (uint32_t)code << d % WORD * 8;
        }
    }
    for (int lane = 0; lane < PANEL; lane++) {
        c->halves[panel * PANEL + lane] = (int32_t)(squares[lane] / 2);
        c->error = fmax(c->error, sqrt(errors[lane]));
    }
}

/* From a row a point to panel layout. */
CLONED static void place_on_grid(const ktesn_grid *grid, const double *restrict points,
                                 int64_t dims, double *restrict steps) {
    const double per_step = 1 / grid->step;
    for (int lane = 0; lane < PANEL; lane++)
        for (int64_t d = 0; d < dims; d++)
            steps[d * PANEL + lane] = points[lane * row_pitch(dims) + d] - grid->centre[d];
    for (int64_t at = 0; at < dims * PANEL; at++) steps[at] = clamped(steps[at] * per_step);
}

CLONED static void project_on_axes(const ktesn_grid *grid, const double *restrict steps,
                                   int64_t dims, double *restrict sketched) {
    const double gain = grid->step / grid->sketch_step;
    for (int64_t axis = 0; axis < grid->n_axes; axis++) {
        double along[PANEL] = {0};
        for (int64_t d = 0; d < dims; d++) {
            const double weight = grid->axes[axis * dims + d];
            ACROSS(lane, PANEL) along[lane] += steps[d * PANEL + lane] * weight;
        }
        for (int lane = 0; lane < PANEL; lane++)
            sketched[axis * PANEL + lane] = clamped(along[lane] * gain);
    }
}

static double *copy_as_rows(const ktesn_block *block) {
    const int64_t dims = block->dims, pitch = row_pitch(dims), n_places = block->n_panels * PANEL;
    double *rows = new_lines(n_places * pitch, sizeof(double));
    for (int64_t place = 0; rows && place < n_places; place++)
        for (int64_t d = 0; d < pitch; d++)
            rows[place * pitch + d] =
                d < dims ? block->points[in_panels(place, dims) + d * PANEL] : 0;
    return rows;
}

int ktesn_code_points(coded_points *coded, const ktesn_grid *grid, const ktesn_block *block) {
    const int64_t dims = block->dims, n_panels = block->n_panels;
    *coded = (coded_points){.grid = grid, .points = block->points};
    if (block->path != KTESN_CODES && !(coded->points = coded->copy = copy_as_rows(block)))
        return -1;
    if (allocate(&coded->full, dims, n_panels, grid->step) ||
        allocate(&coded->sketch, grid->n_axes, n_panels, grid->sketch_step))
        return -1;
    double *steps = new_lines((dims + grid->n_axes) * PANEL, sizeof(double));
    if (!steps) return -1;
    double *sketched = steps + dims * PANEL;

    for (int64_t panel = 0; panel < n_panels; panel++) {
        place_on_grid(grid, coded->points + panel * PANEL * row_pitch(dims), dims, steps);
        round_panel(&coded->full, panel, steps, dims);
        project_on_axes(grid, steps, dims, sketched);
        round_panel(&coded->sketch, panel, sketched, grid->n_axes);
    }
    free_lines(steps);
    return 0;
}

void ktesn_free_codes(coded_points *coded) {
    free_lines(coded->sketch.words);
    free_lines(coded->full.words);
    free_lines(coded->copy);
}

code_filter *ktesn_best_filter(size_t vector_bytes) {
#if defined(KTESN_X86)
    if (vector_bytes == 64 && CPU_HAS("avx512vnni")) return ktesn_sift_vnni;
    if (vector_bytes == 64 && CPU_HAS("avx512bw")) return ktesn_sift_avx512;
    if (vector_bytes >= 32) return ktesn_sift_avx2;
#elif defined(__ARM_FEATURE_DOTPROD)
    if (vector_bytes == 16) return ktesn_sift_neon;
#elif defined(KTESN_ARM_DOT)
    if (vector_bytes == 16 && getauxval(AT_HWCAP) & HWCAP_ASIMDDP) return ktesn_sift_neon;
#endif
    (void)vector_bytes;
    return ktesn_sift_portable;
}
