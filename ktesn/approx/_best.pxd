from libc.stdint cimport int64_t


cdef void offer_one(
    double *scores, int64_t *indices, Py_ssize_t k, double score, const int64_t *members,
    int64_t n_members,
) noexcept nogil
