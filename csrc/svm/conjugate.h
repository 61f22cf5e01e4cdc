/* Conjugate-direction steps, for a large cost on a matrix that is nearly singular.
 *
 * There ordinary steps zigzag along a narrow valley, and their number grows with the cost. A
 * conjugate step starts from the same pair of examples, but its direction is made conjugate to
 * the earlier ones, so that it undoes none of them and follows
 * the valley to its lowest point or to a bound. */
#include "steps.h"

#define MOST_MEMBERS 256

/* Directions in the weights of a few examples, orthonormal under the kernel. */
typedef struct {
    int n_members, n_directions;
    int32_t members[MOST_MEMBERS];
    double directions[MOST_MEMBERS][MOST_MEMBERS];
} subspace;

TARGET static double dot(const double *a, const double *b, int n) {
    double parts[WIDTH], sum = 0;
    lanes sums = splat(0);
    int k = 0;
    for (; k + WIDTH <= n; k += WIDTH) sums = mul_add(load(a + k), load(b + k), sums);
    for (; k < n; k++) sum += a[k] * b[k];
    store(parts, sums);
    for (k = 0; k < WIDTH; k++) sum += parts[k];
    return sum;
}

/* The example's place among the members, which it joins if need be. */
static int place_of(subspace *space, int64_t example) {
    for (int k = 0; k < space->n_members; k++)
        if (space->members[k] == example) return k;
    for (int d = 0; d < space->n_directions; d++) space->directions[d][space->n_members] = 0;
    space->members[space->n_members] = (int32_t)example;
    return space->n_members++;
}

/* Rotates the directions until only the last one moves this member, and drops both. */
TARGET static void drop_member(subspace *space, int place) {
    const int n = --space->n_members;
    space->members[place] = space->members[n];
    if (!space->n_directions) return;
    double *last = space->directions[--space->n_directions];
    for (int d = 0; d < space->n_directions; d++) {
        double *other = space->directions[d];
        const double length = sqrt(other[place] * other[place] + last[place] * last[place]);
        const double sine = length ? other[place] / length : 0;
        const double cosine = length ? last[place] / length : 1;
        for (int k = 0; k <= n; k++) {
            const double rotated = cosine * other[k] - sine * last[k];
            last[k] = sine * other[k] + cosine * last[k];
            other[k] = rotated;
        }
        other[place] = other[n];
    }
}

/* Raises i and lowers j. Returns 0 if it cannot, as the subspace is full or spoilt by rounding. */
TARGET static int conjugate_step(solver *s, subspace *space, int64_t i, int64_t j) {
    if (space->n_members + 2 > MOST_MEMBERS || space->n_directions > space->n_members) return 0;
    const int rising = place_of(space, i), falling = place_of(space, j), n = space->n_members;
    const float *row_i = row_of(s, i, i), *row_j = row_of(s, j, i);
    double *direction = space->directions[space->n_directions], change[MOST_MEMBERS];
    for (int k = 0; k < n; k++) {
        change[k] = (double)row_i[space->members[k]] - row_j[space->members[k]];
        direction[k] = 0;
    }
    direction[rising] = 1, direction[falling] = -1;
    for (int d = 0; d < space->n_directions; d++) {
        const double *earlier = space->directions[d], overlap = dot(earlier, change, n);
        for (int k = 0; k < n; k++) direction[k] -= overlap * earlier[k];
    }

    double slope = 0, sum = 0;
    for (int k = 0; k < n; k++) {
        slope += direction[k] * (s->residuals[space->members[k]] - s->residuals[i]);
        sum += direction[k];
    }
    direction[rising] -= sum; /* the weights must keep their sum, whatever the rounding */
    const double expected = s->residuals[i] - s->residuals[j];
    if (!(fabs(slope - expected) < expected / 2)) return 0;

    const double curvature = dot(direction, change, n);
    double step = curvature > 0 ? slope * s->scale / curvature : INFINITY;
    int blocked = -1;
    for (int k = 0; k < n; k++) {
        const int32_t t = space->members[k];
        const double room = (direction[k] > 0 ? s->highs[t] : s->lows[t]) - s->weights[t];
        if (fabs(room) < step * fabs(direction[k])) step = room / direction[k], blocked = k;
    }
    for (int k = 0; k < n; k++) {
        const int32_t t = space->members[k];
        const double weight = s->weights[t] + direction[k] * (k == blocked ? INFINITY : step);
        set_weight(s, t, greater(lesser(weight, s->highs[t]), s->lows[t]));
    }

    if (blocked >= 0) {
        drop_member(space, blocked);
    } else {
        for (int k = 0; k < n; k++) direction[k] /= sqrt(curvature);
        space->n_directions++;
    }
    return 1;
}

/* Takes at most `most` conjugate steps, for about as long as `work` ordinary steps take, and
 * returns how many. */
TARGET static int64_t run_conjugate_steps(solver *s, subspace *space, int64_t work, int64_t most) {
    int64_t taken = 0;
    space->n_members = space->n_directions = 0;
    for (; taken < most && work > 0 && !*s->job->stop; taken++) {
        const extremes now = find_extremes(s);
        if (!now.open) break;
        rough_lanes slopes;
        const int64_t i = copy_and_choose_rising(s, now.top, now.top - now.bottom);
        const int64_t j = i < s->n ? choose_falling(s, i, row_of(s, i, i), &slopes) : s->n;
        if (j >= s->n || !conjugate_step(s, space, i, j)) break;
        settle(s);
        work -= 8 + space->n_members / 2;
    }
    return taken;
}
