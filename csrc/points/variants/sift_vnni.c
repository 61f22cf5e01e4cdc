#include "points/codes.h"
#ifdef KTESN_X86
#include "sift_avx512.h"

#define SIFT ktesn_sift_vnni
#define TARGET __attribute__((target("avx512f,avx512vnni")))

#define dot_add(sums, a, b) ((sum_lanes)_mm512_dpbusd_epi32((__m512i)(sums), a, b))

#include "points/sift_body.h"
#endif
