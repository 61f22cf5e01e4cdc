/* Transposing by perfect shuffles, for a set that can interleave the halves of two vectors. */
TARGET static inline void transpose(lanes square[WIDTH]) {
    EACH(round, (WIDTH >= 2) + (WIDTH >= 4) + (WIDTH >= 8) + (WIDTH >= 16)) {
        lanes zipped[WIDTH];
        EACH(i, WIDTH / 2) {
            zipped[2 * i] = zip_first(square[i], square[i + WIDTH / 2]);
            zipped[2 * i + 1] = zip_last(square[i], square[i + WIDTH / 2]);
        }
        EACH(i, WIDTH) square[i] = zipped[i];
    }
}
